package emit

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver"

	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// EventWriter turns events into log records. It is for one goroutine at a time.
type EventWriter struct {
	resources
	lb         *metadata.LogsBuilder
	conditions map[model.EventName]conditionRecorder
}

// NewEventWriter returns an EventWriter.
func NewEventWriter(options *Options, set receiver.Settings) *EventWriter {
	lb := metadata.NewLogsBuilder(metadata.LogsBuilderConfig{Events: options.Events, ResourceAttributes: options.ResourceAttributes}, set)
	return &EventWriter{resources: newResources(options), lb: lb, conditions: conditionRecorders(lb)}
}

var severities = [...]plog.SeverityNumber{
	model.SeverityInfo: plog.SeverityNumberInfo, model.SeverityWarn: plog.SeverityNumberWarn, model.SeverityError: plog.SeverityNumberError,
}

// Write returns a record for each event that is enabled, in order.
func (w *EventWriter) Write(ctx context.Context, events []model.Event) plog.Logs {
	out := plog.NewLogs()
	for len(events) > 0 {
		// Neighbours that differ only in their own attributes share a resource.
		first := &events[0]
		n := slices.IndexFunc(events, func(e model.Event) bool {
			return e.Name != first.Name || e.Owner != first.Owner || e.Device != first.Device
		})
		if n < 0 {
			n = len(events)
		}
		w.writeAlike(ctx, out, events[:n])
		events = events[n:]
	}
	return out
}

// writeAlike adds to each record what mdatagen's events lack: a body, a severity and tags.
func (w *EventWriter) writeAlike(ctx context.Context, out plog.Logs, events []model.Event) {
	for i := range events {
		w.record(ctx, &events[i])
	}
	res := w.of(events[0].Owner, events[0].Pods, events[0].Account)
	written := w.lb.Emit(metadata.WithLogsResource(res.Resource)).ResourceLogs()
	if written.Len() == 0 { // The event is disabled, or the resource filtered out.
		return
	}
	pointTags := res.pointTags(events[0].Device)
	for i, record := range written.At(0).ScopeLogs().At(0).LogRecords().All() {
		e := &events[i]
		record.SetObservedTimestamp(pcommon.NewTimestampFromTime(e.Time))
		record.SetSeverityNumber(severities[e.Severity()])
		record.SetSeverityText(strings.ToUpper(record.SeverityNumber().String()))
		record.Body().SetStr(body(e))
		addMissing(pointTags, record.Attributes())
	}
	written.MoveAndAppendTo(out.ResourceLogs())
}

// conditionRecorder records the beginning or the end of a condition.
type conditionRecorder = func(context.Context, pcommon.Timestamp, string, int64, string, metadata.AttributeRdmaFaultScope, []any, ...metadata.EventAttributeOption)

// conditionRecorders finds the method that mdatagen has made for the event of each
// condition, so that conditions need no list here.
func conditionRecorders(lb *metadata.LogsBuilder) map[model.EventName]conditionRecorder {
	recorders := map[model.EventName]conditionRecorder{model.PortUp: lb.RecordRdmaPortUpEvent}
	for _, c := range model.Conditions {
		name := "RecordRdmaPort" + strings.ToUpper(string(c[:1])) + string(c[1:]) + "Event"
		recorders[c.Event()] = reflect.ValueOf(lb).MethodByName(name).Interface().(conditionRecorder)
	}
	return recorders
}

func (w *EventWriter) record(ctx context.Context, e *model.Event) {
	at, port := pcommon.NewTimestampFromTime(e.Time), int64(e.Port)
	workloads := list(e.Workloads)
	var optional []metadata.EventAttributeOption
	if accounts := accountsOf(e); accounts != nil {
		optional = append(optional, metadata.WithRdmaWorkloadAccountsEventAttribute(accounts))
	}
	if e.Peers != nil {
		optional = append(optional, metadata.WithRdmaPeersEventAttribute(list(peersOf(e))))
	}
	switch e.Name {
	case model.NIXLTransfer:
		w.recordTransfer(ctx, e.Transfer)
	case model.PortBounced:
		w.lb.RecordRdmaPortBouncedEvent(ctx, at, e.Device, port, workloads, optional...)
	case model.PortRecovered:
		w.lb.RecordRdmaPortRecoveredEvent(ctx, at, e.Device, port, metadata.MapAttributeRdmaPortCondition[string(e.Condition)], string(e.Reason), scopeOf(e.Scope), workloads, optional...)
	case model.CounterSaturated:
		w.lb.RecordRdmaCounterSaturatedEvent(ctx, at, e.Device, port, e.Counter, workloads, optional...)
	case model.ModuleReplaced:
		w.lb.RecordRdmaModuleReplacedEvent(ctx, at, e.Device, port, workloads, optional...)
	case model.DeviceFault:
		w.lb.RecordRdmaDeviceFaultEvent(ctx, at, e.Device, string(e.Reason), workloads, optional...)
	case model.DeviceAdded:
		w.lb.RecordRdmaDeviceAddedEvent(ctx, at, e.Device, workloads, optional...)
	case model.DeviceRemoved:
		w.lb.RecordRdmaDeviceRemovedEvent(ctx, at, e.Device, workloads, optional...)
	default:
		w.conditions[e.Name](ctx, at, e.Device, port, string(e.Reason), scopeOf(e.Scope), workloads, optional...)
	}
}

func scopeOf(scope model.Scope) metadata.AttributeRdmaFaultScope {
	return metadata.MapAttributeRdmaFaultScope[string(scope)]
}

// list returns the value of a slice attribute.
func list(texts []string) []any {
	values := make([]any, len(texts))
	for i, text := range texts {
		values[i] = text
	}
	return values
}

func peersOf(e *model.Event) (peers []string) {
	for _, address := range e.Peers {
		peers = append(peers, address.String())
	}
	return peers
}

func accountsOf(e *model.Event) (accounts []any) {
	for _, label := range e.Workloads {
		account, known := e.Accounts[label]
		if !known {
			continue
		}
		entry := map[string]any{"rdma.workload": label}
		for _, attribute := range accountAttributes {
			if value := attribute.value(account); value != "" {
				entry[attribute.key] = value
			}
		}
		accounts = append(accounts, entry)
	}
	return accounts
}

func body(e *model.Event) string {
	if t := e.Transfer; t != nil {
		return fmt.Sprintf("NIXL agent %s took %v to %v %d bytes", model.OneLine(t.Agent), t.Duration, t.Operation, t.Bytes)
	}
	text := model.OneLine(e.Detail)
	if len(e.Workloads) > 0 {
		text += ". Used by " + mention(e.Accounts.Describe(e.Workloads))
	}
	if len(e.Peers) > 0 {
		text += ". Connected to " + mention(peersOf(e))
	}
	return text
}

// mention names the first few of some workloads, as text for one line of a message.
func mention(labels []string) string {
	const most = 5
	text := model.OneLine(strings.Join(labels[:min(most, len(labels))], ", "))
	if len(labels) > most {
		return fmt.Sprintf("%s and %d more", text, len(labels)-most)
	}
	return text
}

// recordTransfer dates a transfer by its start where the format has one, and
// otherwise by when it was read.
func (w *EventWriter) recordTransfer(ctx context.Context, t *model.Transfer) {
	at := t.Observed
	var optional []metadata.EventAttributeOption
	if t.HasPostDuration {
		optional = append(optional, metadata.WithNixlTransferPostDurationEventAttribute(t.PostDuration.Seconds()))
	}
	if !t.Start.IsZero() {
		at = t.Start
		optional = append(optional, metadata.WithNixlTransferStartTimeEventAttribute(t.Start.UTC().Format(time.RFC3339Nano)))
	}
	w.lb.RecordNixlTransferEvent(ctx, pcommon.NewTimestampFromTime(at), t.Agent, operations[t.Operation], t.Bytes, t.Duration.Seconds(), optional...)
}
