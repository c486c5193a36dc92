package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// announce raises an event for each condition that has begun or ended. It comes
// after all ports are judged, when it is known which of them share a fault.
func (m *Monitor) announce() {
	for _, c := range m.changes {
		p := c.port
		e := model.Event{Name: c.condition.Event(), Port: p.Number, Condition: c.condition, Reason: c.Reason, Scope: model.ScopeNode}
		e.Workloads = m.workloadsOn(c.began, func(other *port) bool {
			v := other.Verdicts[c.condition]
			return other == p || c.Cause != "" && v != nil && v.Cause == c.Cause
		})
		if c.condition == model.Stalled {
			m.narrowToStuck(c, &e)
		}
		switch lasted := model.Spell(m.now.Sub(c.Since)); {
		case !c.ended:
			c.Workloads, c.Accounts, c.Peers = e.Workloads, m.accountsOf(e.Workloads), e.Peers
			c.Cable = p.describeCable(c.condition, c.Reason)
			m.raise(p.device, e, strings.TrimSuffix(fmt.Sprintf("is %s: %s; %s. %s", c.condition, c.Detail, model.Advice[c.Reason], c.Cable), ". "))
		case c.forgotten && m.cfg.Ignore.Match(p.device.Name):
			e.Name = model.PortRecovered
			m.raise(p.device, e, fmt.Sprintf("no longer counts as %s: health.ignore names it", c.condition))
		case c.forgotten:
			e.Name = model.PortRecovered
			m.raise(p.device, e, fmt.Sprintf("no longer counts as %s: it is gone", c.condition))
		case c.condition == model.Down && p.active():
			e.Name = model.PortUp
			m.raise(p.device, e, fmt.Sprintf("is up, %v after it was first seen down", lasted))
		case c.condition == model.Down:
			e.Name = model.PortRecovered
			m.raise(p.device, e, "no longer counts as down: it is not active, but nothing needs it")
		default:
			e.Name = model.PortRecovered
			m.raise(p.device, e, fmt.Sprintf("is no longer %s, after %v", c.condition, lasted))
		}
	}
}

// narrowToStuck leaves the workloads that a stall holds up in its event, with any
// that have died of it, and adds their peers.
func (m *Monitor) narrowToStuck(c change, e *model.Event) {
	if c.ended {
		e.Workloads, e.Accounts = c.Workloads, c.Accounts
		return
	}
	p := c.port
	e.Workloads, e.Peers = p.device.users.appendLabels(nil, p.Number, m.now), p.stuckPeers()
	slices.Sort(e.Workloads)
	e.Workloads = slices.DeleteFunc(slices.Compact(e.Workloads), func(label string) bool {
		return slices.ContainsFunc(p.spared(), func(w model.Workload) bool { return w.Label(m.pods) == label })
	})
}

// accountsOf returns the known accounts of some workloads that are, or lately were,
// on a device.
func (m *Monitor) accountsOf(labels []string) (accounts model.Accounts) {
	for _, d := range m.devices {
		for who, p := range d.users {
			if _, named := slices.BinarySearch(labels, p.label); named {
				accounts = accounts.With(p.label, who.workload, p.account)
			}
		}
	}
	return accounts
}

// raise completes e, and records it. The predicate continues a sentence that
// begins with the device and port. Of an ignored device's ports, only the ends of
// their conditions are told.
func (m *Monitor) raise(d *device, e model.Event, predicate string) {
	if d.ignored && e.Port != 0 && e.Name != model.PortRecovered {
		return
	}
	e.Time, e.Device, e.Owner = m.now, d.Name, d.owner
	if e.Accounts == nil {
		e.Accounts = m.accountsOf(e.Workloads)
	}
	e.Detail = d.Name + " " + predicate
	if e.Port != 0 {
		e.Detail = fmt.Sprintf("%s port %d %s", d.Name, e.Port, predicate)
	}
	m.events = append(m.events, e)
}

// workloadsOn returns the labels of the workloads that have been on some ports,
// or on the ports that follow them, since a time. A job often dies with its link,
// so one that was first missed at that time counts too.
func (m *Monitor) workloadsOn(since time.Time, isAffected func(*port) bool) []string {
	var labels []string
	for _, d := range m.devices {
		for _, p := range d.Ports {
			if isAffected(p) || p.leader != nil && isAffected(p.leader) {
				labels = d.users.appendLabels(labels, p.Number, since)
			}
		}
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}

// workloadsOfDevice is workloadsOn for all of a device's ports.
func (m *Monitor) workloadsOfDevice(d *device, since time.Time) []string {
	labels := d.users.appendLabels(m.workloadsOn(since, func(p *port) bool { return p.device == d }), model.AnyPort, since)
	slices.Sort(labels)
	return slices.Compact(labels)
}
