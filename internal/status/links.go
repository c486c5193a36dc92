package status

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// MaxHistory is the most samples in a History. That is half an hour at the default interval.
const MaxHistory = 120

var stateNames = map[model.PortState]PortState{
	model.PortInit: StateInit, model.PortArmed: StateArmed, model.PortActive: StateActive,
}

// traffic is the bytes that have been received and sent.
type traffic struct{ received, sent model.Optional[model.Total] }

func (now traffic) rates(before traffic, elapsed time.Duration) Rates {
	return Rates{
		ReceivedBits: rateOf(before.received, now.received, elapsed).times(bitsPerByte),
		SentBits:     rateOf(before.sent, now.sent, elapsed).times(bitsPerByte),
	}
}

// portMemory is what the last snapshot said of a port.
type portMemory struct {
	seen    time.Time
	traffic traffic
	sums    [model.Sums]model.Optional[model.Total]
	history []int64
}

// port is a Port with what it was made from.
type port struct {
	Port
	device *model.Device
	read   *model.Port
	memory *portMemory
	users  []model.Workload
}

func (p *port) ref() model.PortRef {
	return model.PortRef{Device: p.device.Key, Port: p.Number}
}

// observePorts returns the ports that have traffic of their own, in the order of
// their names.
func (t *Tracker) observePorts(snap *model.Snapshot) []port {
	ports := make([]port, 0, len(snap.Devices))
	for i := range snap.Devices {
		d := &snap.Devices[i]
		if d.Kind == model.SubDevice {
			continue
		}
		if len(d.Ports) == 0 {
			ports = append(ports, t.observePort(snap, d, &model.Port{}))
		}
		for j := range d.Ports {
			if d.Ports[j].Role != model.Representor {
				ports = append(ports, t.observePort(snap, d, &d.Ports[j]))
			}
		}
	}
	maps.DeleteFunc(t.ports, func(_ model.PortRef, m *portMemory) bool { return !m.seen.Equal(snap.Time) })
	slices.SortFunc(ports, func(a, b port) int { return cmp.Or(compareNames(a.Device, b.Device), a.Number-b.Number) })
	return ports
}

// compareNames puts mlx5_2 before mlx5_10.
func compareNames(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(strings.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)), len(a)-len(b), strings.Compare(a, b))
}

func (t *Tracker) observePort(snap *model.Snapshot, d *model.Device, read *model.Port) port {
	p := port{Port: Port{Device: d.Name, Number: read.Number, State: StateUnknown}, device: d, read: read, users: d.WorkloadsOn(read.Number)}
	if read.State.Valid {
		p.State = cmp.Or(stateNames[read.State.Value], StateDown)
	}
	for _, v := range d.Verdicts {
		if v.Holds && (v.Port == read.Number || read.Number == 0) && !slices.Contains(p.Conditions, v.Condition) {
			p.Conditions = append(p.Conditions, v.Condition)
		}
	}
	for _, user := range p.users {
		p.Workloads = append(p.Workloads, user.Label(snap.Pods))
	}
	slices.Sort(p.Workloads)

	if p.memory = t.ports[p.ref()]; p.memory == nil {
		p.memory = &portMemory{}
		t.ports[p.ref()] = p.memory
	}
	p.Rates = p.memory.update(read, snap.Time)
	return p
}

func (m *portMemory) update(read *model.Port, now time.Time) Rates {
	elapsed := now.Sub(m.seen)
	bytes := traffic{read.Traffic[model.BytesReceived], read.Traffic[model.BytesSent]}
	rates := bytes.rates(m.traffic, elapsed)
	rateOfSum := func(sum model.Sum) Rate { return rateOf(m.sums[sum], read.Sums[sum], elapsed) }
	rates.Retransmits, rates.Timeouts = rateOfSum(model.Retransmits), rateOfSum(model.Timeouts)
	for sum := model.FirstError; sum < model.Sums; sum++ {
		rates.Errors = rates.Errors.plus(rateOfSum(sum))
	}
	m.seen, m.traffic, m.sums = now, bytes, read.Sums
	return rates
}

// linksOf folds each port that follows another into that one's link.
func linksOf(ports []port) []Link {
	followers := map[model.PortRef][]Port{}
	for i := range ports {
		if leader := ports[i].read.Leader; leader.Valid {
			followers[leader.Value] = append(followers[leader.Value], ports[i].Port)
		}
	}
	links := make([]Link, 0, len(ports))
	for i := range ports {
		p := &ports[i]
		if p.read.Leader.Valid {
			continue
		}
		link := Link{
			Port: p.Port, Interface: p.read.Interface, LinkLayer: p.read.LinkLayer, Speed: p.read.BitsPerSecond.Value,
			Ignored: p.device.Ignored, Functions: followers[p.ref()],
		}
		for _, function := range link.Functions {
			link.Rates.add(function.Rates)
			link.Workloads = append(link.Workloads, function.Workloads...)
		}
		slices.Sort(link.Workloads)
		link.Workloads = slices.Compact(link.Workloads)
		link.History = p.memory.record(link.Rates)
		links = append(links, link)
	}
	return links
}

// record adds to the link's history, and returns it. Appending never changes the
// values that an earlier status has.
func (m *portMemory) record(rates Rates) []int64 {
	sample := int64(NotRead)
	if rates.ReceivedBits.Valid || rates.SentBits.Valid {
		sample = int64(min(max(rates.ReceivedBits.Value, rates.SentBits.Value), 1<<62))
	}
	if sample != NotRead || len(m.history) > 0 {
		m.history = append(m.history[max(0, len(m.history)+1-MaxHistory):], sample)
	}
	return m.history
}
