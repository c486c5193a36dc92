package receiver

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver"

	"github.com/otel-rdma/rdmareceiver/internal/health"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/nixl"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

// eventWriter turns changes of health, and NIXL's transfers, into log records.
// It is for one goroutine at a time.
type eventWriter struct {
	resources *resources
	limiter   *workload.Limiter
	lb        *metadata.LogsBuilder
}

func newEventWriter(cfg *Config, set receiver.Settings, resources *resources, limiter *workload.Limiter) *eventWriter {
	lb := metadata.NewLogsBuilder(metadata.LogsBuilderConfig{Events: cfg.Events, ResourceAttributes: cfg.ResourceAttributes}, set)
	return &eventWriter{resources: resources, limiter: limiter, lb: lb}
}

var severities = map[health.EventKind]plog.SeverityNumber{
	health.PortDown:         plog.SeverityNumberError,
	health.PortFlapping:     plog.SeverityNumberWarn,
	health.PortDegraded:     plog.SeverityNumberWarn,
	health.CounterSaturated: plog.SeverityNumberWarn,
	health.DeviceRemoved:    plog.SeverityNumberWarn,
	health.PortUp:           plog.SeverityNumberInfo,
	health.PortRecovered:    plog.SeverityNumberInfo,
	health.DeviceAdded:      plog.SeverityNumberInfo,
}

func (w *eventWriter) health(ctx context.Context, at time.Time, events []health.Event) plog.Logs {
	out := plog.NewLogs()
	for _, e := range events {
		labels := make([]string, len(e.Workloads))
		for i, id := range e.Workloads {
			labels[i] = w.resources.label(id)
		}
		w.recordHealth(ctx, pcommon.NewTimestampFromTime(at), e, labels)
		w.emit(out, e.Owner, e.Device, func(_ int, record plog.LogRecord) {
			describe(record, severities[e.Kind], e.Detail+mention(labels))
		})
	}
	return out
}

func (w *eventWriter) recordHealth(ctx context.Context, at pcommon.Timestamp, e health.Event, labels []string) {
	workloads, port := make([]any, len(labels)), int64(e.Port)
	for i, label := range labels {
		workloads[i] = label
	}
	switch e.Kind {
	case health.PortDown:
		w.lb.RecordRdmaPortDownEvent(ctx, at, e.Device, port, workloads)
	case health.PortUp:
		w.lb.RecordRdmaPortUpEvent(ctx, at, e.Device, port, workloads)
	case health.PortFlapping:
		w.lb.RecordRdmaPortFlappingEvent(ctx, at, e.Device, port, workloads)
	case health.PortDegraded:
		w.lb.RecordRdmaPortDegradedEvent(ctx, at, e.Device, port, workloads)
	case health.PortRecovered:
		w.lb.RecordRdmaPortRecoveredEvent(ctx, at, e.Device, port, metadata.MapAttributeRdmaPortCondition[string(e.Condition)], workloads)
	case health.CounterSaturated:
		w.lb.RecordRdmaCounterSaturatedEvent(ctx, at, e.Device, port, e.Counter, workloads)
	case health.DeviceAdded:
		w.lb.RecordRdmaDeviceAddedEvent(ctx, at, e.Device, workloads)
	case health.DeviceRemoved:
		w.lb.RecordRdmaDeviceRemovedEvent(ctx, at, e.Device, workloads)
	}
}

// mention names the first few workloads in a body. The attribute has them all.
func mention(labels []string) string {
	const most = 5
	switch {
	case len(labels) == 0:
		return ""
	case len(labels) > most:
		return fmt.Sprintf(". Used by %s and %d more", strings.Join(labels[:most], ", "), len(labels)-most)
	default:
		return ". Used by " + strings.Join(labels, ", ")
	}
}

func (w *eventWriter) transfers(ctx context.Context, transfers []nixl.Transfer) plog.Logs {
	var order []workload.ID
	groups := map[workload.ID][]*nixl.Transfer{}
	for i := range transfers {
		id := w.limiter.Admit(transfers[i].Workload)
		if groups[id] == nil {
			order = append(order, id)
		}
		groups[id] = append(groups[id], &transfers[i])
	}

	out := plog.NewLogs()
	for _, id := range order {
		for _, t := range groups[id] {
			w.recordTransfer(ctx, t)
		}
		w.emit(out, id, "", func(i int, record plog.LogRecord) {
			t := groups[id][i]
			record.SetObservedTimestamp(pcommon.NewTimestampFromTime(t.Observed))
			describe(record, plog.SeverityNumberInfo,
				fmt.Sprintf("NIXL agent %s took %v to %v %d bytes", t.Agent, t.Duration, t.Operation, t.Bytes))
		})
	}
	return out
}

// recordTransfer dates a transfer by its start where the format has one, and
// otherwise by when it was read.
func (w *eventWriter) recordTransfer(ctx context.Context, t *nixl.Transfer) {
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

// emit moves what has been recorded to out, on the owner's resource. It lets
// finish add to each record what mdatagen's events lack.
func (w *eventWriter) emit(out plog.Logs, owner workload.ID, device string, finish func(i int, record plog.LogRecord)) {
	res := w.resources.of(owner)
	written := w.lb.Emit(metadata.WithLogsResource(res.Resource)).ResourceLogs()
	if written.Len() == 0 { // The event is disabled, or the resource filtered out.
		return
	}
	pointTags := res.pointTags(device)
	for i, record := range written.At(0).ScopeLogs().At(0).LogRecords().All() {
		record.SetObservedTimestamp(record.Timestamp())
		addMissing(pointTags, record.Attributes())
		finish(i, record)
	}
	written.MoveAndAppendTo(out.ResourceLogs())
}

func describe(record plog.LogRecord, severity plog.SeverityNumber, body string) {
	record.SetSeverityNumber(severity)
	record.SetSeverityText(strings.ToUpper(severity.String()))
	record.Body().SetStr(oneLine(body))
}

// oneLine escapes the characters with which a tenant's name for a process or an
// agent could forge another line, or drive a terminal.
func oneLine(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
