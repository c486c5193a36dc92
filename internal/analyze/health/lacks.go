package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/rules"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/identity"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// lacks has the findings on what a host lacks, each with the words for its subject.
type lacks struct {
	findings []faults.Finding
	subjects []model.Lack
	// count is how many devices are missing.
	count int
}

func (l *lacks) add(f faults.Finding, subject model.Lack) {
	l.findings, l.subjects = append(l.findings, f), append(l.subjects, subject)
}

func (m *Monitor) findLacks(snap *model.Snapshot, judged *selection) (l lacks) {
	const advice = "look in lspci and the kernel log; if that is intended, add %q to health.ignore"
	present, gone := slices.Concat(snap.PassedThrough, snap.OutOfView), []string{}
	for i := range snap.Devices {
		present = append(present, snap.Devices[i].Name)
	}
	for _, a := range judged.absent {
		if !a.Adapter {
			continue
		}
		expected := slices.ContainsFunc(m.cfg.Expect, func(e Expectation) bool { return e.Devices.Devices().Match(a.Name) })
		f := rules.MissingAdapter(a, m.evidence.Device(a.Key), expected, snap.MayHideDevices())
		// Another adapter may inherit the name, but not the GUID.
		l.add(f, model.Lack{Name: a.Name, PCIAddress: a.Address, Expected: expected, Advice: fmt.Sprintf(advice, cmp.Or(a.GUID, a.Address, a.Name))})
		if f.Outcome == faults.Faulty && a.Whereabouts == identity.Gone {
			gone = append(gone, a.Name)
		}
	}
	booting := m.evidence.JustBooted && snap.Time.Before(m.awaitsDevicesUntil(snap))
	for _, function := range judged.bare {
		f := rules.UnusableFunction(function, m.evidence.Device(function.Like), booting)
		l.add(f, model.Lack{Name: function.Address, PCIAddress: function.Address, Advice: fmt.Sprintf(advice, function.Address)})
	}

	unmet := max(0, m.countUnmet(snap, present, gone)-len(judged.bare))
	l.add(rules.UnmetExpectation(unmet), model.Lack{Expected: true, Advice: "compare health.expect with /sys/class/infiniband, and look in lspci and the kernel log"})
	l.count = unmet
	return l
}

// countUnmet returns how many devices health.expect asks for beside those that are present
// or known to be gone. It also reports each entry that matches no device at all.
func (m *Monitor) countUnmet(snap *model.Snapshot, present, gone []string) (unmet int) {
	for i, e := range m.cfg.Expect {
		patterns := e.Devices.Devices()
		unmet += max(0, e.lacking(present, glob.Ports(snap.Ignore))-count(gone, patterns.Match))
		m.unmatched[i] = !slices.ContainsFunc(present, patterns.Match) && (snap.Complete || m.unmatched[i])
		if m.unmatched[i] {
			snap.Problems = append(snap.Problems, model.Problem{
				Message: "An entry of health.expect matches no device",
				Remedy:  "compare its patterns with the names in /sys/class/infiniband, and with devices.include and devices.exclude",
				Subject: []model.Field{{Key: "devices", Value: fmt.Sprint(e.Devices)}},
			})
		}
	}
	return unmet
}

// projectLacks puts the faults of what the host lacks in the snapshot.
func (m *Monitor) projectLacks(snap *model.Snapshot, l lacks) {
	for i, found := range l.findings {
		f := m.faults.ShownBy(found.Observer, model.Missing)
		if f == nil || !f.ShowsOn(found.Observer) {
			continue
		}
		lack := l.subjects[i]
		lack.Fault, lack.Suspected = *m.publish(f), !f.Raised
		lack.Detail = found.Detail // It does not waver, so it need not wait to change.
		if key := found.Observer.Device; key != 0 {
			device := m.evidence.Device(key)
			lack.Workloads, lack.Accounts = device.Victims, device.Accounts
		}
		if f.Raised && lack.Name != "" {
			l.count++
		}
		snap.Lacks = append(snap.Lacks, lack)
	}
	hasAdapter := slices.ContainsFunc(snap.Devices, func(d model.Device) bool { return d.IsAdapter() }) ||
		slices.ContainsFunc(m.history.Absent(), func(a identity.Absence) bool { return a.Adapter })
	if hasAdapter || len(m.cfg.Expect) > 0 {
		snap.Missing = model.Optional[int]{Value: l.count, Valid: l.count == 0 || snap.Complete}
	}
}
