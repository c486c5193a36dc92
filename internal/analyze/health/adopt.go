package health

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/rules"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/saved"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/identity"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// bootSlack is how much two readings of the time of one boot can differ. The kernel works
// it out from a clock that is adjusted.
const bootSlack = 5 * time.Second

// adopter takes the memory of an earlier run into a Monitor.
type adopter struct {
	*Monitor
	now time.Time
	// step is by how much the clock has been set since the memory was saved.
	step time.Duration
	// rebooted says that the host has booted since. undated says that it has, or that the
	// stop was so long that what the counters have counted meanwhile cannot be dated.
	rebooted, undated bool
	// shared has an entry for each observer of a fault that another one reports.
	shared []*faults.Fault
}

func (m *Monitor) adopt(earlier *saved.Memory, snap *model.Snapshot) {
	a := m.newAdopter(earlier, snap.Time)
	m.sawReboot = m.sawReboot || a.rebooted
	if isNameless(m.host.Name) {
		m.host.Name = earlier.Host
	}
	records := make([]identity.Record, len(earlier.Devices))
	for i, d := range earlier.Devices {
		// An adapter that the configuration no longer selects is not missed.
		records[i] = identity.Record{Name: d.Name, Address: d.Address, GUID: d.GUID, Board: d.Board, Adapter: d.Adapter && m.host.Devices.Allows(d.Name)}
		if d.Gone {
			records[i].GoneAt = cmp.Or(a.time(d.GoneAt), snap.Time)
		}
	}
	for i, key := range m.history.Recall(snap, records, m.awaitsDevicesUntil(snap)) {
		var read *model.Device
		if j := slices.IndexFunc(snap.Devices, func(d model.Device) bool { return d.Key == key }); j >= 0 {
			read = &snap.Devices[j]
		}
		a.device(&earlier.Devices[i], m.evidence.Device(key), read)
		if old := &earlier.Devices[i]; old.Gone && old.Adapter && !old.Excused {
			a.verdict(saved.Verdict{State: saved.Raised, Since: old.GoneAt}, faults.Subject{PortRef: model.PortRef{Device: key}}, model.Missing)
		}
	}
	for place, v := range earlier.Lacks {
		a.verdict(v, faults.Subject{Place: place}, model.Missing)
	}
	for _, f := range a.shared {
		m.faults.RecallObserver(f.Key, f.Observers[0])
	}
}

func (m *Monitor) newAdopter(earlier *saved.Memory, now time.Time) *adopter {
	a := &adopter{Monitor: m, now: now}
	moved := m.host.Boot.Round(0).Sub(earlier.Boot)
	a.rebooted = moved.Abs() > bootSlack
	if earlier.BootID != "" && m.host.BootID != "" {
		a.rebooted = earlier.BootID != m.host.BootID
	}
	switch {
	case a.rebooted: // Nothing can have been saved later than now.
		a.step = min(0, now.Sub(earlier.Time))
	case moved.Abs() > bootSlack: // The time of one boot moves with the clock.
		a.step = moved
	}
	a.undated = a.rebooted || now.Sub(a.time(earlier.Time)) >= m.cfg.FlapWindow+m.stampPeriod()
	return a
}

// device adds to what this run may have learned already, if the store was read late.
// read is nil unless the device is listed.
func (a *adopter) device(old *saved.Device, d *evidence.Device, read *model.Device) {
	known := len(d.Ports) > 0
	for i := range old.Ports {
		earlier := d.NewPort(old.Ports[i].Number)
		a.port(&old.Ports[i], earlier, old.Gone)
		if p := d.Port(earlier.Number); p != nil {
			p.Inherit(earlier)
		} else {
			d.Ports = append(d.Ports, earlier)
		}
	}
	if known {
		return
	}
	d.Name, d.OwnerName, d.Registration = old.Name, old.Owner, old.Registration
	d.Victims, d.Accounts, d.Saturation = old.Victims, adoptAccounts(old.Accounts), old.Saturated
	d.PCIeErrors = evidence.PCIeErrors{Totals: old.PCIeErrors.Totals, Rose: a.time(old.PCIeErrors.Rose), Where: old.PCIeErrors.Where}
	d.Fatal = adoptFatal(old)
	if a.undated {
		d.ForgetCounters()
		d.PCIeErrors.Totals = nil
	}
	switch {
	case read != nil && !read.AtStartUp: // Its driver has only just loaded.
		d.Reload(a.now.Add(evidence.StartTime))
	case a.rebooted || read != nil && read.ID.Inode != old.Registration:
		d.Reload(time.Time{})
	}
}

func adoptFatal(old *saved.Device) evidence.Fatal {
	fatal := old.Fatal
	for _, p := range old.Ports { // An older store has the line only in its verdict.
		v := p.Verdicts[string(model.Unresponsive)]
		if meaning, logged := strings.CutPrefix(v.Detail, rules.FatalPrefix); logged && fatal == (saved.Fatal{}) {
			fatal = saved.Fatal{Reason: v.Reason, Meaning: meaning, Current: true, Stands: true}
		}
	}
	if model.Advice[model.Reason(fatal.Reason)] == "" {
		return evidence.Fatal{}
	}
	report := model.DriverReport{Reason: model.Reason(fatal.Reason), Meaning: fatal.Meaning, Fatal: fatal.Current, Lasting: fatal.Lasting}
	return evidence.Fatal{Report: report, Stands: fatal.Stands, Earlier: fatal.Earlier}
}

func (a *adopter) port(old *saved.Port, p *evidence.Port, gone bool) {
	p.State, p.LinkLayer, p.WasUp, p.UpForOwner = model.PortState(old.State), old.LinkLayer, old.WasUp, old.UpForOwner
	p.HadInterface, p.SetDown, p.SetDownAt, p.UpBy = old.HadInterface, old.SetDown, a.time(old.SetDownAt), a.deadline(old.UpBy)
	p.Saturation = old.Saturated
	// An older store does not say whether jobs used the port. Where the counters cannot
	// tell either, a port that is bad keeps its node drained.
	p.ReliedOn = old.WasUp && (gone || a.rebooted && len(old.Verdicts) > 0)
	if old.ReliedOn != nil {
		p.ReliedOn = *old.ReliedOn
	}
	p.Errors = evidence.Errors{Counters: old.ErrorCounters, Exceeded: a.time(old.Errors.Exceeded), Symbols: old.Errors.Symbols, Stuck: old.Errors.Stuck}
	for _, b := range old.Errors.Bursts {
		p.Errors.Bursts = append(p.Errors.Bursts, evidence.Burst{Time: a.time(b.Time), Errors: b.Errors})
	}
	for i := range old.Links {
		p.Links = append(p.Links, a.link(&old.Links[i]))
	}
	if old.Stall != nil {
		gaveUp := old.Stall.Reason == string(model.ReasonRetriesExceeded)
		p.Stall = &evidence.Stall{GaveUp: gaveUp, Stuck: map[string]evidence.Sign{}, Abrupt: old.Stall.Abrupt, Peak: old.Stall.Peak}
		for workload, sign := range old.Stall.Stuck {
			p.Stall.Stuck[workload] = evidence.Sign(sign)
		}
	}
	for _, condition := range slices.Sorted(maps.Keys(old.Verdicts)) {
		a.verdict(old.Verdicts[condition], faults.Subject{PortRef: p.Ref()}, model.Condition(condition))
	}
}

func (a *adopter) link(old *saved.Link) *evidence.Link {
	l := &evidence.Link{
		Member: old.Member, Best: old.Best, Latest: old.Latest, Lost: old.Lost, UpBy: a.deadline(old.UpBy),
		Neighbor: model.Neighbor(old.Neighbor), Module: model.ModuleIdentity(old.Module),
		FallHistory: evidence.FallHistory{CounterFull: old.CounterFull, TenantFall: a.time(old.TenantFall), MTU: old.MTU},
	}
	for _, fall := range old.Falls {
		l.Falls = append(l.Falls, a.time(fall))
	}
	for source, name := range fallSourceNames {
		if c, known := old.Counters[name]; known {
			l.Counters[source] = &evidence.FallCounter{Last: c.Last, Behind: c.Behind, Unread: a.time(c.Unread)}
		}
	}
	return l
}

func (a *adopter) verdict(old saved.Verdict, observer faults.Subject, condition model.Condition) {
	// What had only just begun may have been the shutdown, or be long over.
	if old.State == saved.Suspected && a.undated {
		return
	}
	subject := observer
	switch {
	case strings.HasPrefix(old.Cause, deviceCause):
		subject.Port = model.AnyPort
	case old.Cause != "":
		subject = faults.Subject{Place: old.Cause}
	}
	f := &faults.Fault{
		Key: faults.Key{Subject: subject, Condition: condition}, Raised: old.State == saved.Raised, DiffersSince: a.time(old.DiffersSince),
		Observers: []faults.Observer{{Subject: observer, Scope: model.ParseScope(old.Scope), Dormant: old.Dormant}},
		Fault: model.Fault{
			Reason: model.Reason(old.Reason), Detail: old.Detail, Since: a.time(old.Since), Cable: old.Cable,
			Workloads: old.Workloads, Accounts: adoptAccounts(old.Accounts), Peers: old.Peers,
		},
	}
	if old.State == saved.Shared {
		a.shared = append(a.shared, f)
	} else {
		a.faults.Recall(f)
	}
}

func adoptAccounts(old map[string]saved.Account) (accounts model.Accounts) {
	for label, account := range old {
		put(&accounts, label, model.Account(account))
	}
	return accounts
}

// time returns a saved time of the past by the present clock.
func (a *adopter) time(t time.Time) time.Time {
	return a.timeBefore(t, a.now)
}

// deadline returns the end of a port's time to come up by the present clock.
func (a *adopter) deadline(t time.Time) time.Time {
	return a.timeBefore(t, a.now.Add(evidence.StartTime))
}

func (a *adopter) timeBefore(t, latest time.Time) time.Time {
	switch {
	case t.IsZero():
		return t
	case t.Add(a.step).After(latest):
		return latest
	default:
		return onClockOf(a.now, t.Add(a.step))
	}
}
