package health

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/rules"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// narrator words the events of one snapshot.
type narrator struct {
	evidence *evidence.Host
	judged   *selection
	events   []model.Event
}

// describe returns the events of a snapshot. It also notes in each fault whom it hit.
func (m *Monitor) describe(snap *model.Snapshot, judged *selection, changes []faults.Change) []model.Event {
	n := &narrator{evidence: m.evidence, judged: judged}
	for _, c := range snap.Changes {
		n.deviceChange(c)
	}
	for _, p := range judged.ports {
		// Once the link is flapping, that says it all.
		flapping := m.faults.ShownBy(p.Subject(), model.Flapping)
		n.linkChanges(p, flapping != nil && flapping.Since.Before(snap.Time))
	}
	for _, c := range changes {
		switch {
		case c.Condition == model.Missing: // The device's own removal and return tell of that.
		case c.Ended:
			n.end(c.Fault)
		default:
			n.beginning(c)
		}
	}
	for f := range m.faults.All() {
		if p := judged.portOf(f); p != nil && f.Raised && p.KnowsCableBetter(f) {
			f.Cable = p.DescribeCable(f)
		}
	}
	n.saturations(snap)
	return n.events
}

func (n *narrator) deviceChange(c model.Change) {
	switch d := n.evidence.Device(c.Key); {
	case d.Kind == model.SubDevice:
	case c.Kind == model.Added:
		n.tell(d, model.Event{Name: model.DeviceAdded, Workloads: d.Workloads(n.evidence.Now)}, "was added")
	case c.Kind == model.Removed:
		e := model.Event{Name: model.DeviceRemoved, Workloads: d.Victims, Accounts: d.Accounts}
		// If it has registered again, it may have another name and owner by now.
		n.tell(&evidence.Device{Name: c.Name, Owner: c.Owner}, e, "was removed: unless that was planned, look for a driver, firmware or PCIe fault in the kernel log")
	}
}

func (n *narrator) linkChanges(p *rules.Port, flapping bool) {
	if p.Leader != nil {
		return
	}
	event := func(name model.EventName) model.Event {
		return model.Event{Name: name, Port: p.Number, Workloads: n.evidence.Workloads(n.evidence.Now, p.Ref())}
	}
	for _, l := range p.Links {
		if l.Bounced && !flapping {
			n.tell(p.Device, event(model.PortBounced), fmt.Sprintf("bounced: %s went down and came back; if that recurs, %s", l.Name(), model.Advice[model.ReasonFalls]))
		}
		if l.Replaced != (model.ModuleIdentity{}) {
			n.tell(p.Device, event(model.ModuleReplaced), fmt.Sprintf("has another module in %s: %s has replaced %s", l.Name(), nameModule(l.Module), nameModule(l.Replaced)))
		}
	}
}

func nameModule(id model.ModuleIdentity) string {
	return strings.Join(strings.Fields(id.Vendor+" "+id.PartNumber+" "+id.SerialNumber), " ")
}

func (n *narrator) beginning(c faults.Change) {
	f, p := c.Fault, n.judged.portOf(c.Fault)
	if f.Condition == model.Stalled {
		f.Workloads, f.Peers = p.StuckWorkloads(), p.StuckPeers()
	} else {
		f.Workloads = n.evidence.Workloads(cmp.Or(c.FirstSign, f.Since), observersOf(f)...)
	}
	f.Accounts, f.Cable = n.evidence.AccountsOf(f.Workloads), p.DescribeCable(f)

	e := eventOf(f, f.Condition.Event())
	e.Workloads, e.Accounts, e.Peers = f.Workloads, f.Accounts, f.Peers
	n.tell(p.Device, e, strings.TrimSuffix(fmt.Sprintf("is %s: %s; %s. %s", f.Condition, f.Detail, model.Advice[f.Reason], f.Cable), ". "))
}

func (n *narrator) end(f *faults.Fault) {
	e := eventOf(f, model.PortRecovered)
	e.Workloads = n.evidence.Workloads(n.evidence.Now, observersOf(f)...)
	if f.Condition == model.Stalled {
		e.Workloads, e.Accounts = f.Workloads, f.Accounts
	}
	device, lasted := n.evidence.Device(f.Reporter().Device), model.Spell(n.evidence.Since(f.Since))
	switch p := n.judged.portOf(f); {
	case n.judged.ignored[f.Reporter().PortRef]:
		n.tell(device, e, fmt.Sprintf("no longer counts as %s: health.ignore names it", f.Condition))
	case p == nil:
		n.tell(device, e, fmt.Sprintf("no longer counts as %s: it is gone", f.Condition))
	case f.Condition == model.Down && p.Active():
		e.Name = model.PortUp
		n.tell(device, e, fmt.Sprintf("is up, %v after it was first seen down", lasted))
	case f.Condition == model.Down:
		n.tell(device, e, "no longer counts as down: it is not active, but nothing needs it")
	default:
		n.tell(device, e, fmt.Sprintf("is no longer %s, after %v", f.Condition, lasted))
	}
}

func eventOf(f *faults.Fault, name model.EventName) model.Event {
	return model.Event{Name: name, Port: f.Reporter().Port, Condition: f.Condition, Reason: f.Reason, Scope: f.Scope}
}

func observersOf(f *faults.Fault) (ports []model.PortRef) {
	for _, w := range f.Observers {
		ports = append(ports, w.Subject.PortRef)
	}
	return ports
}

// saturations tells of each counter that has reached its maximum, except on a port that
// is known to be unused.
func (n *narrator) saturations(snap *model.Snapshot) {
	tell := func(d *evidence.Device, port int, c model.Counter, workloads []string) {
		e := model.Event{Name: model.CounterSaturated, Port: port, Counter: c.Name, Workloads: workloads}
		n.tell(d, e, fmt.Sprintf("has %s stuck at its maximum of %d, which hides any further rise; clear it, as with perfquery -R", c.Name, c.Max))
	}
	for i := range snap.Devices {
		if snap.Devices[i].Ignored {
			continue
		}
		d := n.evidence.Device(snap.Devices[i].Key)
		for _, c := range d.Saturation.Take(d.Read.Counters) {
			tell(d, model.AnyPort, c, d.Workloads(snap.Time))
		}
	}
	for _, p := range n.judged.ports {
		if !p.Active() && !p.ShouldWork() && p.State != 0 {
			continue
		}
		for _, c := range p.Saturation.Take(p.Read.Counters) {
			tell(p.Device, p.Number, c, n.evidence.Workloads(snap.Time, p.Ref()))
		}
	}
}

// tell completes an event. The predicate continues a sentence that begins with the device and port.
func (n *narrator) tell(d *evidence.Device, e model.Event, predicate string) {
	e.Time, e.Device, e.Owner = n.evidence.Now, d.Name, d.Owner
	if e.Accounts == nil {
		e.Accounts = n.evidence.AccountsOf(e.Workloads)
	}
	e.Detail = d.Name + " " + predicate
	if e.Port != model.AnyPort {
		e.Detail = fmt.Sprintf("%s port %d %s", d.Name, e.Port, predicate)
	}
	n.events = append(n.events, e)
}
