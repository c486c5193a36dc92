package receiver

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// telemetry tells the Collector how the receiver is doing, through the Collector's
// own telemetry and the component's status.
type telemetry struct {
	builder *metadata.TelemetryBuilder

	mu sync.Mutex
	// hosts has one entry for each pipeline, with the problems that it was last told of.
	hosts []statusHost
}

type statusHost struct {
	component.Host
	told string
}

func (t *telemetry) addHost(host component.Host) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hosts = append(t.hosts, statusHost{Host: host})
}

func (t *telemetry) update(ctx context.Context, id component.ID, snap *model.Snapshot) {
	for _, run := range snap.Runs {
		about := metric.WithAttributes(attribute.String("receiver", id.String()), attribute.String("source", run.Source))
		t.builder.RdmaSourceDuration.Record(ctx, run.Duration.Seconds(), about)
		var failures int64
		if run.Failed {
			failures = 1
		}
		t.builder.RdmaSourceFailures.Add(ctx, failures, about)
	}

	var messages []string
	for _, p := range snap.Problems {
		if p.IsFault() && !slices.Contains(messages, p.Message) {
			messages = append(messages, p.Message)
		}
	}
	t.report(strings.Join(messages, ". "))
}

func (t *telemetry) report(problems string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range t.hosts {
		switch host := &t.hosts[i]; problems {
		case host.told:
		case "":
			componentstatus.ReportStatus(host.Host, componentstatus.NewEvent(componentstatus.StatusOK))
		default:
			componentstatus.ReportStatus(host.Host, componentstatus.NewRecoverableErrorEvent(errors.New(problems)))
		}
		t.hosts[i].told = problems
	}
}
