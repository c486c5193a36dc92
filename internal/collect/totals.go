package collect

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/counter"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
)

// totals gives each cumulative value of a device the time from which it counts.
// That is the device's start until the value falls, because it was cleared or
// has wrapped, and then the scrape before the fall.
type totals struct {
	start time.Time
	ports map[int]*portTotals
	pcie  history[string]
}

// portTotals is the history of one port, or of the device as a whole.
type portTotals struct {
	counters history[counterKey]
	traffic  history[counter.Flow]
	ethernet history[snapshot.EthernetKey]
}

type counterKey struct {
	dir  counter.Dir
	name string
}

func newTotals(start time.Time) *totals {
	return &totals{start: start, ports: map[int]*portTotals{}}
}

func (t *totals) port(number int) *portTotals {
	p := t.ports[number]
	if p == nil {
		p = &portTotals{}
		t.ports[number] = p
	}
	return p
}

// complete derives the traffic of a device's ports, and sets all start times.
func (t *totals) complete(d *snapshot.Device, previous time.Time) {
	times := starts{first: t.start, afterFall: previous}
	counters := func(past *portTotals, list []snapshot.Counter) {
		for i := range list {
			c := &list[i]
			past.counters.follow(counterKey{c.Dir, c.Name}, &c.Total, times)
		}
	}
	counters(t.port(0), d.Counters)
	for i := range d.PCIe.Errors {
		e := &d.PCIe.Errors[i]
		t.pcie.follow(e.Severity, &e.Total, times)
	}

	for i := range d.Ports {
		p := &d.Ports[i]
		past := t.port(p.Number)
		counters(past, p.Counters)
		for j := range p.Ethernet {
			e := &p.Ethernet[j]
			past.ethernet.follow(e.EthernetKey, &e.Total, times)
		}

		var traffic counter.Traffic
		for _, c := range p.Counters {
			traffic.Add(c.Spec, c.Value)
		}
		for flow := range counter.Flows {
			if value, ok := traffic.Total(flow); ok {
				p.Traffic[flow] = snapshot.Some(snapshot.Total{Value: value})
				past.traffic.follow(flow, &p.Traffic[flow].Value, times)
			}
		}
	}
}

type starts struct {
	first, afterFall time.Time
}

// history has the last value and start of each total.
type history[K comparable] map[K]*snapshot.Total

func (h *history[K]) follow(key K, total *snapshot.Total, times starts) {
	last := (*h)[key]
	switch {
	case last == nil:
		if *h == nil {
			*h = history[K]{}
		}
		last = &snapshot.Total{Start: times.first}
		(*h)[key] = last
	case total.Value < last.Value:
		last.Start = times.afterFall
	}
	last.Value, total.Start = total.Value, last.Start
}

// bootTime returns when the host under root booted. A copy without proc/stat
// takes this machine's time, which is as stable across our restarts.
func bootTime(root string) time.Time {
	for _, path := range []string{filepath.Join(root, "proc/stat"), "/proc/stat"} {
		stat, _ := os.ReadFile(path)
		for line := range strings.Lines(string(stat)) {
			if text, ok := strings.CutPrefix(line, "btime "); ok {
				if seconds, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil {
					return time.Unix(seconds, 0)
				}
			}
		}
	}
	return time.Now()
}
