package receiver

import (
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receiverhelper"
	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/health"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/nixl"
	"github.com/otel-rdma/rdmareceiver/internal/problem"
)

const (
	// maxWaitingScrapes is how many scrapes' events wait for a slow pipeline.
	maxWaitingScrapes = 64
	transferInterval  = time.Second
	// maxTransferBatch keeps a request well under gRPC's default limit of 4 MB.
	maxTransferBatch = 4096
	// drainTimeout bounds the wait at shutdown for a pipeline that is stuck.
	drainTimeout = 5 * time.Second
)

// eventSender delivers events on a goroutine of its own, so that a slow logs
// pipeline never delays a scrape.
type eventSender struct {
	log    *zap.Logger
	next   consumer.Logs
	report *receiverhelper.ObsReport
	writer *eventWriter
	nixl   *nixl.Reader

	waiting chan healthEvents
	cancel  context.CancelFunc
	done    chan struct{}

	full, refused problem.Problem
}

type healthEvents struct {
	at     time.Time
	events []health.Event
}

func startEventSender(set receiver.Settings, next consumer.Logs, writer *eventWriter, rings *nixl.Reader) (*eventSender, error) {
	report, err := receiverhelper.NewObsReport(receiverhelper.ObsReportSettings{ReceiverID: set.ID, ReceiverCreateSettings: set})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &eventSender{
		log: set.Logger, next: next, report: report, writer: writer, nixl: rings,
		waiting: make(chan healthEvents, maxWaitingScrapes), cancel: cancel, done: make(chan struct{}),
	}
	go s.run(ctx)
	return s, nil
}

func (s *eventSender) queue(at time.Time, events []health.Event) {
	select {
	case s.waiting <- healthEvents{at, events}:
		s.full.Clear(s.log)
	default:
		s.full.Warn(s.log, "The logs pipeline is not taking events, so new ones are dropped",
			"give its exporters a sending_queue; rdma.port.status still shows the verdicts")
	}
}

// stop delivers what waits. Nothing may be queued after it.
func (s *eventSender) stop(ctx context.Context) {
	close(s.waiting)
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	select {
	case <-s.done:
	case <-ctx.Done():
	}
	s.cancel()
}

func (s *eventSender) run(ctx context.Context) {
	defer close(s.done)
	var tick <-chan time.Time
	if s.nixl != nil {
		ticker := time.NewTicker(transferInterval)
		defer ticker.Stop()
		tick = ticker.C
		defer s.sendTransfers(ctx)
	}
	for {
		select {
		case scrape, open := <-s.waiting:
			if !open {
				return
			}
			s.send(ctx, s.writer.health(ctx, scrape.at, scrape.events))
		case <-tick:
			s.sendTransfers(ctx)
		}
	}
}

func (s *eventSender) sendTransfers(ctx context.Context) {
	for batch := range slices.Chunk(s.nixl.TakeTransfers(), maxTransferBatch) {
		s.send(ctx, s.writer.transfers(ctx, batch))
	}
}

func (s *eventSender) send(ctx context.Context, logs plog.Logs) {
	count := logs.LogRecordCount()
	if count == 0 || ctx.Err() != nil {
		return
	}
	ctx = s.report.StartLogsOp(ctx)
	err := s.next.ConsumeLogs(ctx, logs)
	s.report.EndLogsOp(ctx, metadata.Type.String(), count, err)
	if err != nil {
		s.refused.Warn(s.log, "The logs pipeline refuses events, which are lost", "see the exporter's or processor's own error", zap.Error(err))
	} else {
		s.refused.Clear(s.log)
	}
}
