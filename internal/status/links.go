package status

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// MaxHistory is the most samples in a History. That is half an hour at the default interval.
const MaxHistory = 120

var stateNames = map[model.PortState]PortState{
	model.PortInit: StateInit, model.PortArmed: StateArmed, model.PortActive: StateActive, model.PortActiveDefer: StateActive,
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
	packets model.Optional[model.Total]
	sums    [model.Sums]model.Optional[model.Total]
	rates   Rates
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

// portsOf returns the ports that have traffic of their own, in the order of their
// names, with the rates that are remembered of them.
func portsOf(snap *model.Snapshot, memories map[model.PortRef]*portMemory) []port {
	ports := make([]port, 0, len(snap.Devices))
	for i := range snap.Devices {
		d := &snap.Devices[i]
		if d.Kind == model.SubDevice {
			continue
		}
		if len(d.Ports) == 0 {
			ports = append(ports, portOf(snap, d, &model.Port{}))
		}
		for j := range d.Ports {
			if d.Ports[j].Role != model.Representor {
				ports = append(ports, portOf(snap, d, &d.Ports[j]))
			}
		}
	}
	for i := range ports {
		p := &ports[i]
		p.memory = cmp.Or(memories[p.ref()], &portMemory{})
		p.Rates = p.memory.rates
	}
	slices.SortFunc(ports, func(a, b port) int { return cmp.Or(compareNames(a.Device, b.Device), a.Number-b.Number) })
	return ports
}

// compareNames puts mlx5_2 before mlx5_10.
func compareNames(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(strings.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)), len(a)-len(b), strings.Compare(a, b))
}

func portOf(snap *model.Snapshot, d *model.Device, read *model.Port) port {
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
	return p
}

func (t *Tracker) updateRates(ports []port, now time.Time) {
	clear(t.ports)
	for i := range ports {
		p := &ports[i]
		p.memory.update(p.read, now)
		t.ports[p.ref()], p.Rates = p.memory, p.memory.rates
	}
}

func (m *portMemory) update(read *model.Port, now time.Time) {
	elapsed := now.Sub(m.seen)
	bytes := traffic{read.Traffic[model.BytesReceived], read.Traffic[model.BytesSent]}
	rates := bytes.rates(m.traffic, elapsed)
	rateOfSum := func(sum model.Sum) Rate { return rateOf(m.sums[sum], read.Sums[sum], elapsed) }
	rates.Retransmits, rates.Timeouts = rateOfSum(model.Retransmits), rateOfSum(model.Timeouts)
	for sum := model.FirstError; sum < model.Sums; sum++ {
		rates.Errors = rates.Errors.plus(rateOfSum(sum))
	}
	sent := read.Traffic[model.PacketsSent]
	rates.SentPackets, m.packets = rateOf(m.packets, sent, elapsed), sent
	m.seen, m.traffic, m.sums, m.rates = now, bytes, read.Sums, rates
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
			Ignored: p.device.Ignored || p.read.Ignored, Temperature: p.device.Temperature.Value, Functions: followers[p.ref()],
			Hardware: hardwareOf(p.device, p.read), ErrorTotals: errorTotalsOf(p.read), Falls: p.read.Falls.Value.Value, RecentFalls: recentFallsOf(p.read),
		}
		link.ExpectedSpeed = p.read.ExpectedBitsPerSecond
		link.SetDown = p.read.InterfaceState == model.InterfaceSetDown
		if !link.SetDown {
			link.Group = p.read.Group
		}
		for _, function := range link.Functions {
			link.Rates.add(function.Rates)
			link.Workloads = append(link.Workloads, function.Workloads...)
		}
		slices.Sort(link.Workloads)
		link.Workloads = slices.Compact(link.Workloads)
		link.History = p.memory.history
		for j := range p.read.Links {
			if cable := cableOf(&p.read.Links[j]); cable != nil {
				link.Cables = append(link.Cables, *cable)
			}
		}
		links = append(links, link)
	}
	return links
}

// recordHistory adds each link's rates to its history.
func recordHistory(links []Link, ports []port) {
	leaders := slices.DeleteFunc(slices.Clone(ports), func(p port) bool { return p.read.Leader.Valid })
	for i := range links {
		links[i].record()
		leaders[i].memory.history = links[i].History
	}
}

// record appends, and so never changes the values that an earlier status has.
func (l *Link) record() {
	sample := int64(NotRead)
	if l.Rates.ReceivedBits.Valid || l.Rates.SentBits.Valid {
		sample = int64(min(max(l.Rates.ReceivedBits.Value, l.Rates.SentBits.Value), 1<<62))
	}
	if sample != NotRead || len(l.History) > 0 {
		l.History = append(l.History[max(0, len(l.History)+1-MaxHistory):], sample)
	}
}
