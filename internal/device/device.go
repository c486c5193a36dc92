// Package device reads one RDMA device into a snapshot, taking each value from
// the cheapest source that has it: netlink, sysfs or ethtool.
package device

import (
	"sync/atomic"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/counter"
	"github.com/otel-rdma/rdmareceiver/internal/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
	"github.com/otel-rdma/rdmareceiver/internal/sysfs"
)

// Wants says which values something will use. No other is read, since most
// reads are commands to the adapter's firmware.
type Wants struct {
	Devices  glob.Filter
	Counters counter.Selection
	// Representors also reads the ports that stand for virtual functions.
	Representors bool

	DeviceInfo, PortInfo bool
	GIDs                 bool
	State, PhysicalState bool
	Speed                bool
	TrafficClass         bool
	PCIeLink, PCIeErrors bool
	Ethtool              ethtool.Config
}

// View is the devices of one network namespace, as one scrape reaches them.
type View struct {
	Tree *sysfs.Tree
	// Host is the host's own tree, which alone shows a physical function whose
	// virtual function is in a pod.
	Host *sysfs.Tree
	// Netlink and Ethtool are nil where they are not to be used.
	Netlink *Pool[*nldev.Conn]
	Ethtool *Pool[*ethtool.Client]
	// Gone is set when the namespace can no longer be entered.
	Gone atomic.Bool
}

// Scrape is what the Readers of one scrape share.
type Scrape struct {
	Now time.Time
	// Epoch changes when the host's list of devices does.
	Epoch   int
	Netlink Tally
	Ethtool Tally
}

// Target is a device as one scrape finds it.
type Target struct {
	*View
	Index snapshot.Optional[nldev.Index]
}

// Tally counts the requests to one source. It is safe for concurrent use.
type Tally struct {
	tried, answered atomic.Int64
}

// Count counts a request, and whether it succeeds.
func (t *Tally) Count(request func() bool) bool {
	t.tried.Add(1)
	ok := request()
	if ok {
		t.answered.Add(1)
	}
	return ok
}

// Used reports whether there was a request.
func (t *Tally) Used() bool { return t.tried.Load() > 0 }

// Any reports whether a request succeeded.
func (t *Tally) Any() bool { return t.answered.Load() > 0 }

// All reports whether no request failed or is still waiting.
func (t *Tally) All() bool { return t.answered.Load() == t.tried.Load() }

// Result is what a Reader read.
type Result struct {
	snapshot.Device
	// Whole says that the Reader came to the end.
	Whole bool
	// NoCounterFiles says that sysfs hides counters that the device has, as it
	// does in a container with a network namespace of its own.
	NoCounterFiles bool
	// NoInterface says that a port's network interface is in another namespace,
	// out of ethtool's reach.
	NoInterface bool

	lasting
}

// lasting is what outlives a Reader that stays behind with a read that hangs.
// The next one could not find it out without hanging too.
type lasting struct {
	// uplinks is valid once they have been searched for, and nil unless the
	// device is in switchdev mode.
	uplinks     snapshot.Optional[[]int]
	usesEthtool bool
}

// Reset empties the Result for another scrape, keeping its memory. It keeps the
// identity too, which stays true when a device stops answering.
func (r *Result) Reset() {
	*r = Result{Device: snapshot.Device{Identity: r.Identity, Counters: r.Counters[:0], Ports: r.Ports[:0]}, lasting: r.lasting}
}

// addPort appends a port, reusing the memory of the last scrape's.
func (r *Result) addPort(number int, uplink bool) {
	var old snapshot.Port
	if len(r.Ports) < cap(r.Ports) {
		old = r.Ports[:len(r.Ports)+1][len(r.Ports)]
	}
	r.Ports = append(r.Ports, snapshot.Port{Number: number, Uplink: uplink, Counters: old.Counters[:0], Ethernet: old.Ethernet[:0]})
}
