package direct

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/capture"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/machine"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/scrape"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/optics"
	"github.com/otel-rdma/rdmareceiver/internal/sources"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// host is the child's way to read a machine.
type host struct {
	machine    *machine.Machine
	name       string
	scraper    *scrape.Scraper
	devices    *inventory.Source
	readModule optics.ReadModule
	// logRead says that the kernel's log is searched for fatal faults.
	logRead bool
	// recording is nil unless the machine is a capture.
	recording *capture.Recording

	tracker *status.Tracker
	// first is the time of the first status.
	first time.Time
	// replayed has the events of a capture, which a new tracker would forget.
	replayed []status.Event
}

func openHost(root string, ignore glob.PortList) (*host, error) {
	m, err := machine.Open(machine.Options{Root: root, Netlink: true, Ethtool: true, Workloads: true})
	if err != nil {
		return nil, fmt.Errorf("--root: %w", err)
	}
	if !m.Tree.Exists(".") {
		return nil, fmt.Errorf("no sys directory in %s", root)
	}
	h := &host{machine: m, name: machine.Hostname(root), readModule: m.ReadModule, logRead: canReadLog(m), replayed: []status.Event{}}
	h.tracker = status.NewTracker(h.name, status.FromHost)
	h.recording, err = capture.Replay(m)
	if err != nil {
		return nil, fmt.Errorf("--root: %w", err)
	}
	// These sources work between scrapes, so they would have nothing to show in time.
	m.ReadModule, m.ListenLLDP, m.ListenLinks = nil, nil, nil
	if !h.logRead { // The source's remedy for that is about the collector.
		m.OpenLog = nil
	}
	config, sections := health.DefaultConfig(), sources.DefaultSections()
	config.Ignore = ignore
	monitor := health.NewMonitor(config, health.Host{Name: h.name, Boot: m.Boot})
	stages := sources.Stages(m, sources.Options{History: monitor.History(), Sections: sections})
	h.devices, _ = stages[0][0].(*inventory.Source) // Every other source needs its list, so it is the first.
	if h.recording != nil {
		stages = append(stages, []source.Source{h.recording})
		h.logRead = h.recording.LogRead()
	}
	h.scraper, err = scrape.Start(scrape.Options{
		Stages:        stages,
		Enabled:       source.Enabled{Status: true},
		Health:        monitor,
		WorkloadLimit: sections.Workloads.Limit, Boot: m.Boot, Log: zap.NewNop(),
	})
	return h, err
}

func canReadLog(m *machine.Machine) bool {
	if m.OpenLog == nil {
		return false
	}
	log, err := m.OpenLog()
	return err == nil && log.Close() == nil
}

func (h *host) scrape(ctx context.Context) (snap *model.Snapshot, late bool) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout(h.machine.Root))
	defer cancel()
	snap, _ = h.scraper.Scrape(ctx)
	return snap, ctx.Err() != nil
}

func (h *host) statusOf(snap *model.Snapshot) *status.Status {
	s := h.tracker.Observe(snap)
	h.first = cmp.Or(h.first, s.Time)
	forgetAges(s.Faults, h.first)
	forgetAges(s.Suspicions, h.first)
	if h.recording != nil {
		h.freeze(s)
	}
	return s
}

// freeze gives a status the time of the capture. That is one moment, so the next
// status must have no rates either, and no job is known to be idle.
func (h *host) freeze(s *status.Status) {
	h.tracker = status.NewTracker(h.name, status.FromHost)
	s.Time = h.recording.Time()
	for _, event := range s.Events {
		event.Time = s.Time
		h.replayed = append(h.replayed, event)
	}
	s.Events = h.replayed
	for i := range s.Workloads {
		s.Workloads[i].Idle = nil
	}
}

// forgetAges removes the time of each fault that was there at the first reading,
// since such a fault may be of any age.
func forgetAges(faults []status.Fault, first time.Time) {
	for i := range faults {
		if faults[i].Since.Equal(first) {
			faults[i].Since = time.Time{}
		}
	}
}
