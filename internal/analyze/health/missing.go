package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// countMissing sets how many expected or remembered devices are absent.
func (m *Monitor) countMissing(snap *model.Snapshot) {
	m.checkRemembered(snap)
	if anyAdapter := m.listVanished(snap); !anyAdapter && len(m.cfg.Expect) == 0 {
		return
	}
	var gone []string
	for _, adapter := range snap.Vanished {
		gone = append(gone, adapter.Name)
	}
	present := slices.Clone(snap.OutOfView)
	for i := range snap.Devices {
		present = append(present, snap.Devices[i].Name)
	}

	missing, unexpected := 0, gone
	for i, e := range m.cfg.Expect {
		found := count(present, e.Devices.Match)
		// An adapter that is both expected and remembered counts once.
		missing += max(m.lacking(e, found, present), count(gone, e.Devices.Match))
		unexpected = slices.DeleteFunc(slices.Clone(unexpected), e.Devices.Match)

		if m.unmatched[i] = found == 0 && (snap.Complete || m.unmatched[i]); m.unmatched[i] {
			snap.Problems = append(snap.Problems, model.Problem{
				Message: "An entry of health.expect matches no device",
				Remedy:  "compare its patterns with the names in /sys/class/infiniband, and with devices.include and devices.exclude",
				Subject: []model.Field{{Key: "devices", Value: fmt.Sprint(e.Devices)}},
			})
		}
	}
	missing += len(unexpected)
	snap.Missing = model.Optional[int]{Value: missing, Valid: missing == 0 || snap.Complete}
}

// lacking returns how many devices an entry lacks. Without a count, it needs each
// device that it names, and at least one.
func (m *Monitor) lacking(e Expectation, found int, present []string) int {
	if e.Count > 0 {
		return max(0, e.Count-found)
	}
	named := count(e.Devices, glob.Pattern.IsName)
	if found == 0 && named == 0 {
		return 1
	}
	return count(e.Devices, func(p glob.Pattern) bool {
		return p.IsName() && !slices.Contains(present, string(p)) && !m.cfg.Ignore.Match(string(p))
	})
}

func count[S ~[]T, T any](items S, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

// checkRemembered deals with the devices of an earlier run that have not shown in
// this one, once they have had time to.
func (m *Monitor) checkRemembered(snap *model.Snapshot) {
	// A driver may still be loading, or a device on its way back from a pod.
	mayYetShow := (m.justBooted() || snap.Exclusive) && m.now.Sub(m.started) < startTime
	if !snap.Complete || snap.MayHideDevices() || mayYetShow {
		return
	}
	for _, d := range m.remembered {
		if !m.isMissed(d) {
			m.forget(d.Ports...)
		} else if !d.Gone {
			m.announceRemoval(d, d.Name, model.Host)
		}
	}
	m.remembered = slices.DeleteFunc(m.remembered, func(d *device) bool { return !m.isMissed(d) })
}

// listVanished puts the adapters that are gone in the snapshot, and reports whether
// any adapter is known at all.
func (m *Monitor) listVanished(snap *model.Snapshot) (anyAdapter bool) {
	for d := range m.allDevices() {
		anyAdapter = anyAdapter || d.Adapter
		if d.Gone && !snap.MayHideDevices() && m.isMissed(d) {
			snap.Vanished = append(snap.Vanished, model.VanishedAdapter{
				Name: d.Name, PCIAddress: d.Address, Expected: m.cfg.expectedOf(d.Name).up, Scope: model.ScopeNode, Since: d.GoneAt, Workloads: d.Victims, Accounts: d.Accounts,
			})
		}
	}
	for _, d := range m.remembered {
		if !d.Gone && !snap.MayHideDevices() && m.isMissed(d) {
			snap.Awaited = append(snap.Awaited, d.Name)
		}
	}
	return anyAdapter
}

// isMissed reports whether the absence of a device is a fault. A function whose
// interface has joined a bond has no RDMA device any more.
func (m *Monitor) isMissed(d *device) bool {
	return d.Adapter && !m.cfg.Ignore.Match(d.Name) && m.host.Devices.Allows(d.Name) && !slices.ContainsFunc(m.ports, func(p *port) bool {
		return slices.ContainsFunc(p.Links, func(l *link) bool { return d.Address != "" && cmp.Or(l.read.PCIAddress, l.Member) == d.Address })
	})
}
