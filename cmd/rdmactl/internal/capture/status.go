package capture

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// term is a value from one of the receiver's own tables, such as a reason.
var term = whole(`[a-z_.]{0,40}|InfiniBand|Ethernet`)

func keepTerm[T ~string](r *redactor, value T) T {
	return T(r.keep(term, string(value)))
}

// status builds a new status field by field, so a field that is added later is left out
// until it is listed here. Texts come last, when every name has its stand-in.
func (r *redactor) status(s *status.Status) *status.Status {
	if r.off {
		return s
	}
	out := &status.Status{
		Version: s.Version, Host: r.alias("host", s.Host), Origin: keepTerm(r, s.Origin), Time: s.Time.UTC(), NextDue: s.NextDue.UTC(),
		BackFromBoot: s.BackFromBoot.UTC(), PassedThrough: each(s.PassedThrough, r.name),
		Links: each(s.Links, r.link), Workloads: each(s.Workloads, r.workload), Ignore: each(s.Ignore, r.portPattern),
	}
	out.Fallback = r.text(s.Fallback)
	out.Faults, out.Suspicions = each(s.Faults, r.fault), each(s.Suspicions, r.fault)
	out.Events = each(s.Events, func(e status.Event) status.Event {
		return status.Event{Time: e.Time.UTC(), Name: keepTerm(r, e.Name), Workloads: each(e.Workloads, r.label), Accounts: r.accounts(e.Accounts), Text: r.text(e.Text)}
	})
	out.Problems = each(s.Problems, func(p status.Problem) status.Problem {
		return status.Problem{Message: r.text(p.Message), Remedy: r.text(p.Remedy), Normal: p.Normal, Subjects: each(p.Subjects, r.subject)}
	})
	return out
}

// subject is for what a problem is about. Unlike a part of a path, a number there may be a job's.
func (r *redactor) subject(subject string) string {
	if plainName.fits(subject) {
		return subject
	}
	return r.alias("name", subject)
}

func (r *redactor) portPattern(pattern glob.PortPattern) glob.PortPattern {
	device, port := pattern.Split()
	if port == 0 {
		return glob.PortPattern(r.name(string(device)))
	}
	return glob.PortPattern(fmt.Sprintf("%s:%d", r.name(string(device)), port))
}

func (r *redactor) link(l status.Link) status.Link {
	return status.Link{
		Port: r.port(l.Port), Interface: r.name(l.Interface), LinkLayer: keepTerm(r, l.LinkLayer), Speed: l.Speed, ExpectedSpeed: l.ExpectedSpeed, Ignored: l.Ignored,
		Group: r.alias("group", l.Group), SetDown: l.SetDown, History: l.History, Functions: each(l.Functions, r.port),
		Cables: each(l.Cables, r.cable), Temperature: l.Temperature,
		Hardware: r.hardware(l.Hardware), ErrorTotals: r.totals(l.ErrorTotals), Falls: l.Falls, RecentFalls: each(l.RecentFalls, time.Time.UTC),
	}
}

func (r *redactor) hardware(h status.Hardware) status.Hardware {
	redacted := status.Hardware{
		PCIAddress: r.name(h.PCIAddress), BoardID: boardID(r, h.BoardID), Firmware: firmware(r, h.Firmware),
		NodeGUID: r.guid(h.NodeGUID), SystemImageGUID: r.guid(h.SystemImageGUID), PortGUID: r.guid(h.PortGUID),
	}
	if h.LID != 0 { // It gets the stand-in of the port's lid file.
		redacted.LID = r.number("lid", fmt.Sprintf("%#x", h.LID))
	}
	return redacted
}

func (r *redactor) totals(totals map[string]int64) map[string]int64 {
	redacted := map[string]int64{}
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		redacted[keepTerm(r, name)] = totals[name]
	}
	return redacted
}

func (r *redactor) port(p status.Port) status.Port {
	return status.Port{
		Device: r.name(p.Device), Number: p.Number, State: keepTerm(r, p.State), Rates: p.Rates, Workloads: each(p.Workloads, r.label),
		Conditions: each(p.Conditions, func(c model.Condition) model.Condition { return keepTerm(r, c) }),
	}
}

func (r *redactor) cable(c status.Cable) status.Cable {
	return status.Cable{
		Interface: r.name(c.Interface), MTU: c.MTU, PFC: c.PFC, Temperature: c.Temperature, Lanes: c.Lanes,
		Neighbor: model.Neighbor{Name: r.alias("switch", c.Neighbor.Name), Port: r.alias("port", c.Neighbor.Port), ChassisID: r.alias("chassis", c.Neighbor.ChassisID)},
		Module:   model.ModuleIdentity{Vendor: c.Module.Vendor, PartNumber: c.Module.PartNumber, SerialNumber: r.alias("serial", c.Module.SerialNumber)},
	}
}

func (r *redactor) workload(w status.Workload) status.Workload {
	return status.Workload{
		Name: r.label(w.Name), Account: r.account(w.Account), Devices: each(w.Devices, r.name), Idle: w.Idle, Impaired: w.Impaired,
		ReceivedBits: w.ReceivedBits, SentBits: w.SentBits, Shared: w.Shared, Agents: each(w.Agents, r.agent),
	}
}

func (r *redactor) agent(a status.Agent) status.Agent {
	return status.Agent{
		Name: r.alias("agent", a.Name), ReadBytes: a.ReadBytes, WrittenBytes: a.WrittenBytes, Transfers: a.Transfers, Errors: a.Errors,
		MeanLatency: a.MeanLatency, P99Latency: a.P99Latency,
	}
}

func (r *redactor) fault(f status.Fault) status.Fault {
	return status.Fault{
		Device: r.name(f.Device), Port: f.Port, Condition: keepTerm(r, f.Condition), Reason: keepTerm(r, f.Reason), Scope: keepTerm(r, f.Scope),
		Since: f.Since.UTC(), Workloads: each(f.Workloads, r.label), Accounts: r.accounts(f.Accounts), Peers: each(f.Peers, r.address),
		Detail: r.text(f.Detail), Advice: r.text(f.Advice), Cable: r.text(f.Cable),
	}
}

func (r *redactor) accounts(accounts model.Accounts) model.Accounts {
	redacted := model.Accounts{}
	for _, label := range slices.Sorted(maps.Keys(accounts)) {
		redacted[r.label(label)] = r.account(accounts[label])
	}
	return redacted
}
