package health

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/counter"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line is parsed later, and wins.
	os.Exit(m.Run())
}

const interval = 15 * time.Second

var (
	hardwareDowns = &counter.Spec{Name: counter.LinkDowned, Dir: counter.Standard, Max: 255}
	softwareDowns = &counter.Spec{Name: counter.LinkDowned, Dir: counter.PortHardware}
)

// host is a machine that a test changes between scrapes.
type host struct {
	*Monitor
	t          require.TestingT
	now        time.Time
	nics       []*nic
	inodes     uint64
	incomplete bool
	sources    []snapshot.Source
	report     Report
}

// nic is a device with a shortcut to its first port.
type nic struct {
	snapshot.Device
	port   *snapshot.Port
	hidden bool
	// unread leaves nothing of the device in the snapshot but its listing.
	unread bool
}

func newHost(t require.TestingT, expect ...Expectation) *host {
	cfg := DefaultConfig()
	cfg.Expect = expect
	return &host{Monitor: NewMonitor(cfg), t: t, now: time.Unix(1e9, 0)}
}

func expect(pattern glob.Pattern, count int, gbps float64) Expectation {
	return Expectation{Devices: glob.List{pattern}, Count: count, SpeedGbps: gbps}
}

// plug adds a healthy device with one port.
func (h *host) plug(name string) *nic {
	h.inodes++
	n := &nic{Device: snapshot.Device{
		ID: snapshot.DeviceID{Inode: h.inodes}, Name: name, UsersListed: true,
		Identity: snapshot.Some(snapshot.Identity{}),
		Ports:    []snapshot.Port{{Number: 1, LinkLayer: "InfiniBand", Counters: []snapshot.Counter{{Spec: hardwareDowns}}}},
	}}
	n.port = &n.Ports[0]
	n.up().gbps(400).pcie(32, 16)
	h.nics = append(h.nics, n)
	return n
}

func (h *host) plugVirtual(name string, parent *nic, owner workload.ID) *nic {
	n := h.plug(name)
	n.Identity.Value = snapshot.Identity{Virtual: true, Parent: parent.Name}
	n.Owner, n.PCIe, n.port.Counters = owner, snapshot.PCIe{}, nil
	return n
}

// reload registers n anew.
func (h *host) reload(n *nic) *nic {
	h.inodes++
	n.ID, n.hidden = snapshot.DeviceID{Inode: h.inodes}, false
	return n
}

func (n *nic) at(address string) *nic { n.Identity.Value.PCIAddress = address; return n }

func (n *nic) up() *nic   { n.port.State = snapshot.Some(snapshot.PortActive); return n }
func (n *nic) down() *nic { n.port.State = snapshot.Some[snapshot.PortState](1); return n }

func (n *nic) gbps(speed int64) *nic {
	n.port.BitsPerSecond = snapshot.Some(speed * giga)
	return n
}

func (n *nic) pcie(speed, lanes int64) *nic {
	n.PCIe = snapshot.PCIe{
		Speed: snapshot.Some(speed * giga), SpeedLimit: snapshot.Some[int64](32 * giga),
		Lanes: snapshot.Some(lanes), LanesLimit: snapshot.Some[int64](16),
	}
	return n
}

func (n *nic) linkDowned(value int64) *nic { n.port.Counters[0].Value = value; return n }

// ethtoolDowns sets the counters of the interfaces eth0, eth1 and so on.
func (n *nic) ethtoolDowns(values ...int64) *nic {
	n.port.Ethernet = nil
	for i, v := range values {
		key := snapshot.EthernetKey{Kind: snapshot.LinkDowns, Interface: fmt.Sprint("eth", i)}
		n.port.Ethernet = append(n.port.Ethernet, snapshot.EthernetCounter{EthernetKey: key, Total: snapshot.Total{Value: v}})
	}
	return n
}

func (n *nic) usedBy(ids ...workload.ID) *nic {
	n.Users = nil
	for _, id := range ids {
		n.Users = append(n.Users, workload.Usage{Workload: id})
	}
	return n
}

func job(id string) workload.ID { return workload.ID{Kind: workload.KindSlurmJob, Key: id} }

func (h *host) snapshot() *snapshot.Snapshot {
	s := &snapshot.Snapshot{Time: h.now, Complete: !h.incomplete, Sources: h.sources}
	for _, n := range h.nics {
		switch {
		case n.hidden:
		case n.unread:
			s.Devices = append(s.Devices, snapshot.Device{ID: n.ID, Name: n.Name, Owner: n.Owner, Ports: []snapshot.Port{{Number: 1}}})
		default:
			s.Devices = append(s.Devices, n.Device)
		}
	}
	return s
}

func (h *host) observe() Report {
	h.now = h.now.Add(interval)
	h.report = h.Observe(h.snapshot())
	return h.report
}

// scrape requires exactly the given events, each as "kind device workload...".
func (h *host) scrape(want ...string) {
	if t, ok := h.t.(testing.TB); ok {
		t.Helper()
	}
	var got []string
	for _, e := range h.observe().Events {
		kind := string(e.Kind)
		words := []string{kind[strings.LastIndex(kind, ".")+1:], string(e.Condition), e.Counter, e.Device}
		for _, id := range e.Workloads {
			words = append(words, id.Key)
		}
		got = append(got, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	require.Equal(h.t, want, got)
}

func (h *host) quiet(scrapes int) {
	if t, ok := h.t.(testing.TB); ok {
		t.Helper()
	}
	for range scrapes {
		h.scrape()
	}
}

func (h *host) status(n *nic) PortStatus {
	index := slices.IndexFunc(h.snapshot().Devices, func(d snapshot.Device) bool { return d.ID == n.ID })
	return h.report.Ports[slices.IndexFunc(h.report.Ports, func(s PortStatus) bool { return s.Device == index })]
}

// conditions names those that the last scrape found n's first port in.
func (h *host) conditions(n *nic) string {
	s := h.status(n)
	var names []string
	for name, holds := range map[string]bool{"down": s.Down.Value, "flapping": s.Flapping.Value, "degraded": s.Degraded.Value} {
		if holds {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func (h *host) detail() string { return h.report.Events[0].Detail }
