package health

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/saved"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/identity"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// fallSourceNames are the keys of saved.Link.Counters.
var fallSourceNames = [evidence.FallSources]string{
	evidence.ByEthtool: "ethtool", evidence.ByLinkDowned: "link_downed", evidence.ByState: "state", evidence.ByCarrier: "carrier",
}

// deviceCause begins the saved cause of a fault whose subject is a whole device.
const deviceCause = "device "

// exporter copies what is remembered into the saved format. The copy shares no memory that changes.
type exporter struct {
	faults *faults.Set
	now    time.Time
}

func (m *Monitor) export(now time.Time) *saved.Memory {
	x := exporter{m.faults, now}
	out := &saved.Memory{Version: saved.Version, Host: m.host.Name, Boot: x.time(m.host.Boot), BootID: m.host.BootID, Time: x.time(m.memory.stamp)}
	for _, record := range m.history.Records() {
		if d := m.evidence.Device(record.Key); record.Adapter || x.matters(record, d) {
			out.Devices = append(out.Devices, x.device(record, d))
		}
	}
	slices.SortStableFunc(out.Devices, func(a, b saved.Device) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Address, b.Address))
	})
	for f := range m.faults.All() {
		if f.Reporter().Place != "" {
			put(&out.Lacks, f.Reporter().Place, x.verdict(f, f.Reporter()))
		}
	}
	return out
}

// matters leaves out the many virtual functions that have nothing to remember.
func (x exporter) matters(record identity.Record, d *evidence.Device) bool {
	return slices.ContainsFunc(d.Ports, func(p *evidence.Port) bool {
		return record.GoneAt.IsZero() && (p.LinkLeader() == nil || d.IsInUse()) ||
			slices.ContainsFunc(model.Conditions[:], func(c model.Condition) bool { return x.faults.ShownBy(faults.Subject{PortRef: p.Ref()}, c) != nil })
	})
}

func (x exporter) device(record identity.Record, d *evidence.Device) saved.Device {
	report := d.Fatal.Report
	out := saved.Device{
		Name: record.Name, Address: record.Address, GUID: record.GUID, Board: record.Board, Adapter: record.Adapter,
		Registration: d.Registration, Owner: d.OwnerName, Saturated: slices.Clone(d.Saturation),
		PCIeErrors: saved.PCIeErrors{Totals: maps.Clone(d.PCIeErrors.Totals), Rose: x.time(d.PCIeErrors.Rose), Where: d.PCIeErrors.Where},
		Fatal: saved.Fatal{
			Reason: string(report.Reason), Meaning: report.Meaning, Current: report.Fatal, Lasting: report.Lasting,
			Stands: d.Fatal.Stands, Earlier: d.Fatal.Earlier,
		},
	}
	if !record.GoneAt.IsZero() {
		out.Gone, out.GoneAt, out.Victims, out.Accounts = true, x.time(record.GoneAt), d.Victims, exportAccounts(d.Accounts)
		missing := x.faults.ShownBy(faults.Subject{PortRef: model.PortRef{Device: record.Key}}, model.Missing)
		out.Excused = missing == nil
		if missing != nil {
			out.GoneAt = x.time(missing.Since)
		}
	}
	for _, p := range d.Ports {
		out.Ports = append(out.Ports, x.port(record, p))
	}
	return out
}

func (x exporter) port(record identity.Record, p *evidence.Port) saved.Port {
	out := saved.Port{
		Number: p.Number, State: int(p.State), LinkLayer: p.LinkLayer, WasUp: p.WasUp, UpForOwner: p.UpForOwner, ReliedOn: new(p.ReliedOn),
		HadInterface: p.HadInterface, SetDown: p.SetDown, SetDownAt: x.time(p.SetDownAt), UpBy: x.time(p.UpBy),
		Errors:        saved.Errors{Exceeded: x.time(p.Errors.Exceeded), Symbols: p.Errors.Symbols, Stuck: p.Errors.Stuck},
		ErrorCounters: maps.Clone(p.Errors.Counters), Saturated: slices.Clone(p.Saturation),
	}
	for _, b := range p.Errors.Bursts {
		out.Errors.Bursts = append(out.Errors.Bursts, saved.Burst{Time: x.time(b.Time), Errors: b.Errors})
	}
	for _, l := range p.Links {
		out.Links = append(out.Links, x.link(l))
	}
	if p.Stall != nil {
		out.Stall = exportStall(p.Stall)
	}
	observer := faults.Subject{PortRef: p.Ref()}
	for _, c := range model.Conditions {
		f := x.faults.ShownBy(observer, c)
		if f == nil {
			continue
		}
		v := x.verdict(f, observer)
		if f.Subject.Place == "" && f.Subject != observer {
			v.Cause = deviceCause + record.Address + " " + record.Name
		}
		put(&out.Verdicts, string(c), v)
	}
	return out
}

func (x exporter) link(l *evidence.Link) saved.Link {
	out := saved.Link{
		Member: l.Member, CounterFull: l.CounterFull, TenantFall: x.time(l.TenantFall), Best: l.Best, Latest: l.Latest, MTU: l.MTU,
		Lost: l.Lost, UpBy: x.time(l.UpBy), Neighbor: saved.Neighbor(l.Neighbor), Module: saved.Module(l.Module),
	}
	for _, fall := range l.Falls {
		out.Falls = append(out.Falls, x.time(fall))
	}
	for source, c := range l.Counters {
		if c != nil {
			put(&out.Counters, fallSourceNames[source], saved.FallCounter{Last: c.Last, Behind: c.Behind, Unread: x.time(c.Unread)})
		}
	}
	return out
}

func exportStall(stall *evidence.Stall) *saved.Stall {
	out := &saved.Stall{Reason: string(model.ReasonTimeouts), Abrupt: stall.Abrupt, Peak: stall.Peak}
	if stall.GaveUp {
		out.Reason = string(model.ReasonRetriesExceeded)
	}
	for workload, sign := range stall.Stuck {
		put(&out.Stuck, workload, string(sign))
	}
	return out
}

func (x exporter) verdict(f *faults.Fault, observer faults.Subject) saved.Verdict {
	w := f.Observer(observer)
	out := saved.Verdict{
		State: saved.Shared, Since: x.time(f.Since), Reason: string(f.Reason), Scope: string(w.Scope), Detail: f.Detail,
		Cause: f.Subject.Place, Dormant: w.Dormant,
	}
	switch {
	case observer != f.Reporter():
	case f.Raised:
		out.State, out.DiffersSince = saved.Raised, x.time(f.DiffersSince)
		out.Cable, out.Workloads, out.Accounts, out.Peers = f.Cable, f.Workloads, exportAccounts(f.Accounts), f.Peers
	default:
		out.State = saved.Suspected
	}
	return out
}

func exportAccounts(accounts model.Accounts) (out map[string]saved.Account) {
	for label, account := range accounts {
		put(&out, label, saved.Account(account))
	}
	return out
}

func (x exporter) time(t time.Time) time.Time {
	return byWallClock(x.now, t)
}

// put sets an entry of a map that is nil while it is empty.
func put[M ~map[K]V, K comparable, V any](m *M, key K, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}
