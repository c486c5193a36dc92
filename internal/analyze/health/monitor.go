// Package health turns a series of snapshots into faults, and into one event for each
// change. It reads nothing and has no clock of its own.
//
// The work flows through three packages, none of which knows the next:
//
//	snapshot ──> evidence ──> rules ──> faults ──> verdicts and events
//	             histories    findings  states
//
// This package connects them, applies health.ignore, and words the events. It also
// converts all that is remembered to and from the format of package saved.
package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/identity"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// bootTime is for how long after a boot a receiver that starts allows ports time to come up.
const bootTime = 5 * time.Minute

// Host describes the machine that a Monitor watches.
type Host struct {
	Name string
	Boot time.Time
	// BootID is the kernel's name for this boot. It is empty if that is not known.
	BootID string
	// Devices selects the devices that snapshots can have.
	Devices glob.Filter
}

// Monitor remembers what it needs of earlier snapshots. It is for one
// goroutine at a time.
type Monitor struct {
	cfg      Config
	host     Host
	history  *identity.History
	evidence *evidence.Host
	faults   *faults.Set
	memory   memory
	// started is the time of the first snapshot.
	started time.Time
	// sawReboot says that it has adopted the memory of an earlier boot.
	sawReboot bool
	// unmatched says for each entry of expect that it is known to match no device.
	unmatched []bool
}

// NewMonitor returns a Monitor that has seen nothing. cfg must be valid.
func NewMonitor(cfg Config, host Host) *Monitor {
	return &Monitor{
		cfg: cfg, host: host, unmatched: make([]bool, len(cfg.Expect)),
		history: &identity.History{}, evidence: &evidence.Host{}, faults: faults.NewSet(),
	}
}

// History returns the memory of which devices exist. It must have been given each
// snapshot before Observe is.
func (m *Monitor) History() *identity.History { return m.history }

// Observe adds verdicts to a snapshot, and returns the changes since the last one.
func (m *Monitor) Observe(snap *model.Snapshot) []model.Event {
	if m.started.IsZero() {
		m.start(snap.Time)
	}
	m.recall(snap)
	if m.sawReboot {
		snap.BackFromBoot = byWallClock(snap.Time, m.started)
	}
	m.advanceStamp(snap.Time)
	m.evidence.Update(snap)

	judged := m.selectJudged(snap)
	lacks := m.findLacks(snap, judged)
	findings := slices.Concat(m.judge(judged), lacks.findings)
	changes := m.faults.Step(m.dismissOthers(findings, judged), snap.Time)

	events := m.describe(snap, judged, changes)
	m.projectPorts(judged)
	m.projectLacks(snap, lacks)
	return events
}

func (m *Monitor) start(now time.Time) {
	m.started, m.host.Boot = now, onClockOf(now, m.host.Boot)
	m.evidence.Limits = evidence.Limits{FlapWindow: m.cfg.FlapWindow, FlapCount: m.cfg.FlapCount, ErrorLimit: m.cfg.ErrorLimit, PauseLimit: m.cfg.PauseLimit}
	m.evidence.ExpectedOf, m.evidence.JustBooted = m.cfg.expectedOf, now.Sub(m.host.Boot) < bootTime
}

// awaitsDevicesUntil returns how long a driver may still be loading, or a device be on its way back from a pod.
func (m *Monitor) awaitsDevicesUntil(snap *model.Snapshot) time.Time {
	if m.evidence.JustBooted || snap.Exclusive {
		return m.started.Add(evidence.StartTime)
	}
	return m.started
}

func (m *Monitor) judge(judged *selection) (findings []faults.Finding) {
	for _, p := range judged.ports {
		findings = p.Judge(findings, m.faults)
	}
	return findings
}

// dismissOthers adds a finding that ends the fault of each observer that is no longer judged.
// One that is only absent gets none, so its fault waits for its return.
func (m *Monitor) dismissOthers(findings []faults.Finding, judged *selection) []faults.Finding {
	heard := map[faults.Key]bool{}
	for i := range findings {
		heard[faults.Key{Subject: findings[i].Observer, Condition: findings[i].Condition}] = true
	}
	var dismissals []faults.Finding
	for f := range m.faults.All() {
		for _, w := range f.Observers {
			if !heard[faults.Key{Subject: w.Subject, Condition: f.Condition}] && !judged.mayReturn(w.Subject.PortRef) {
				dismissals = append(dismissals, faults.Finding{Observer: w.Subject, Condition: f.Condition, Outcome: faults.Expired})
			}
		}
	}
	slices.SortFunc(dismissals, func(a, b faults.Finding) int {
		return compareKeys(faults.Key{Subject: a.Observer, Condition: a.Condition}, faults.Key{Subject: b.Observer, Condition: b.Condition})
	})
	return append(dismissals, findings...)
}

func compareKeys(a, b faults.Key) int {
	return cmp.Or(cmp.Compare(a.Subject.Device, b.Subject.Device), cmp.Compare(a.Subject.Port, b.Subject.Port),
		cmp.Compare(a.Subject.Place, b.Subject.Place), cmp.Compare(a.Condition.Gravity(), b.Condition.Gravity()))
}
