package nldev

import (
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/internal/uapi"
)

// Counter is one hardware counter.
type Counter struct {
	Name  string
	Value uint64
}

// CounterSet is a set of hardware counters that an operator has bound to some
// queue pairs, with `rdma statistic qp`. It ends with the last of them.
type CounterSet struct {
	ID   uint32
	Port int
	// PID is the thread that made the first queue pair. It is 0 unless sets are
	// bound by process, and in the same cases as Object.PID.
	PID        int
	QueuePairs []uint32
	Counters   []Counter
}

var ofQueuePairs = uint32Argument(uapi.StatRes, uint32(uapi.QP))

// BindsCounterSets reports whether a port is set to bind counter sets, by hand
// or automatically. It lists nothing and does not call the driver.
func (c *Conn) BindsCounterSets(dev Index, port int) (bool, error) {
	var mode uint32
	err := c.get(uapi.CmdStatGet, func(reply []byte) error {
		var d decoder
		mode = d.uint32(d.find(reply, uapi.StatMode))
		return d.err
	}, onDevice(dev), onPort(port), ofQueuePairs, uint32Argument(uapi.StatMode, 0))
	return mode != 0, wrap("a port's counter mode", err)
}

// CounterSets lists a device's counter sets, with one query of the driver for
// each. On an error it also returns those that came before it. Like Objects, it
// can crash a kernel: see ListsObjectsSafely.
//
// The kernel cannot send a set of more than about 2,500 queue pairs. That ends
// the Conn with EMSGSIZE.
func (c *Conn) CounterSets(dev Index) ([]CounterSet, error) {
	var sets []CounterSet
	err := c.entries(uapi.CounterSets, func(d *decoder, entry []byte) {
		if set := d.counterSet(entry); d.err == nil {
			sets = append(sets, set)
		}
	}, onDevice(dev), ofQueuePairs)
	return sets, wrap("counter sets", err)
}

func (d *decoder) counterSet(entry []byte) CounterSet {
	set := CounterSet{
		ID:   d.uint32(d.find(entry, uapi.StatCounterID)),
		Port: int(d.uint32(d.find(entry, uapi.PortIndex))),
	}
	for attr, payload := range d.attributes(entry) {
		switch attr {
		case uapi.PID:
			set.PID = int(d.uint32(payload))
		case uapi.QP:
			for attr, queuePair := range d.attributes(payload) {
				if attr == uapi.QPEntry {
					set.QueuePairs = append(set.QueuePairs, d.uint32(d.find(queuePair, uapi.LQPN)))
				}
			}
		case uapi.HWCounters:
			d.namedValues(payload, hardwareCounters, func(name []byte, value uint64) {
				set.Counters = append(set.Counters, Counter{string(name), value})
			})
		default:
		}
	}
	return set
}
