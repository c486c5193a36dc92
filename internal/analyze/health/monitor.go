// Package health turns a series of snapshots into verdicts on links, and into
// one event for each change. It reads nothing and has no clock of its own.
//
// In every snapshot, each of a port's conditions gets a finding from the evidence:
// healthy, faulty with a reason, or unknown. The finding moves that condition
// through these states, and one that is unknown moves nothing:
//
//	         faulty                  still faulty after its wait
//	clear ────────────> suspected ───────────────────────────────> raised
//	  ^                   │   ^            (begin event)             │
//	  │                   v   │                                      │
//	  │                   shared    another port has raised it       │
//	  └──────────────────────────────────────────────────────────────┘
//	         healthy, from any state (end event, if it was raised)
//
// Suppose that a cable is pulled from an adapter with two virtual functions in
// use. All three ports are found to be down. The physical port has no wait, so its
// condition is raised, with one event that names the workloads on all three. The
// conditions of the functions are shared: they hold, but raise nothing.
//
// The exported fields of this package's types are what a Monitor saves.
package health

import (
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// startTime is how long a port may take to come up after a boot, a reload or a
	// move. It must train its link, and on InfiniBand wait for the subnet manager.
	startTime = time.Minute
	// bootTime is for how long after a boot a receiver that starts allows for that.
	bootTime = 5 * time.Minute
)

// Host describes the machine that a Monitor watches.
type Host struct {
	Name string
	Boot time.Time
	// Devices selects the devices that snapshots can have.
	Devices glob.Filter
}

// Monitor remembers what it needs of earlier snapshots. It is for one
// goroutine at a time.
type Monitor struct {
	cfg     Config
	host    Host
	devices map[model.DeviceKey]*device
	// remembered has the devices of an earlier run that have not been seen in this one.
	remembered []*device
	// checkedAdapters says that remembered is known to be of this host's adapters,
	// and foreign that it was not.
	checkedAdapters, foreign bool
	// unmatched says for each entry of expect that it is known to match no device.
	unmatched []bool
	// started is the time of the first snapshot, and stamp the one that is saved.
	started, stamp time.Time
	// scraped is the time of the last scrape. A look may have come since.
	scraped time.Time

	// These describe the snapshot in hand.
	now time.Time
	// interval is the time since the last snapshot, or 0 for the first.
	interval time.Duration
	pods     model.Pods
	// ports has its ports, those that lead a link first.
	ports []*port
	// causes has the port that has raised each fault that several can share.
	causes map[string]*port
	// added has the devices whose return is yet to be announced.
	added   []*device
	changes []change
	events  []model.Event
}

// NewMonitor returns a Monitor that has seen nothing. cfg must be valid.
func NewMonitor(cfg Config, host Host) *Monitor {
	return &Monitor{cfg: cfg, host: host, unmatched: make([]bool, len(cfg.Expect)), devices: map[model.DeviceKey]*device{}}
}

// Observe adds verdicts to a snapshot, and returns the changes since the last one.
func (m *Monitor) Observe(snap *model.Snapshot) []model.Event {
	if m.started.IsZero() {
		m.started, m.scraped = snap.Time, snap.Time
	}
	m.now, m.scraped, m.interval = snap.Time, snap.Time, snap.Time.Sub(m.scraped)
	m.pods, m.events, m.changes = snap.Pods, nil, nil
	if m.now.Sub(m.stamp) >= m.stampPeriod() {
		m.stamp = m.now
	}

	m.updateDevices(snap)
	m.listPorts(snap)
	for _, p := range m.ports {
		m.gatherEvidence(p)
	}
	m.judge()
	m.countMissing(snap)
	m.announce()
	for _, p := range m.ports {
		p.addVerdicts()
	}
	for i := range snap.Devices {
		m.checkSaturation(m.devices[snap.Devices[i].Key])
	}
	return m.events
}

// judge takes every condition of every port one step through its states.
func (m *Monitor) judge() {
	m.causes = map[string]*port{}
	for _, p := range m.ports {
		for _, v := range p.Verdicts {
			if v.State == raised && v.Cause != "" {
				m.causes[v.Cause] = p
			}
		}
	}
	peers := groupPeers(m.ports)
	for _, p := range m.ports {
		// Later conditions take earlier ones into account.
		m.advance(p, model.Unresponsive, m.unresponsive(p))
		m.advance(p, model.Down, m.down(p))
		m.advance(p, model.Flapping, m.flapping(p))
		m.advance(p, model.Degraded, m.degraded(p))
		m.advance(p, model.Failing, m.failing(p))
		m.advance(p, model.Congested, m.congested(p))
		m.advance(p, model.Stalled, m.stalled(p))
		m.advance(p, model.Mismatched, m.mismatched(p, peers))
	}
	m.wakeSharedFaults()
}

// justBooted reports whether the receiver started so soon after a boot that
// ports may still be coming up.
func (m *Monitor) justBooted() bool {
	return m.started.Sub(m.host.Boot) < bootTime
}
