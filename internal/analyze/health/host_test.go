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

	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line is parsed later, and wins.
	os.Exit(m.Run())
}

const (
	interval       = 15 * time.Second
	transitScrapes = int(inventory.TransitTime / interval)
	unreadScrapes  = int(unreadParentTime / interval)
	hourOfScrapes  = int(time.Hour / interval)
)

var (
	hardwareDowns = &model.CounterSpec{Name: model.LinkDowned, Dir: model.Standard, Max: 255}
	softwareDowns = &model.CounterSpec{Name: model.LinkDowned, Dir: model.PortHardware}
)

// host is a machine that a test changes between scrapes.
type host struct {
	*Monitor
	t          require.TestingT
	now        time.Time
	nics       []*nic
	inodes     uint64
	incomplete bool
	// searched says that devices may be in other namespaces.
	searched bool
	history  inventory.History
	report   report
}

// report is what one scrape gave.
type report struct {
	*model.Snapshot
	Events []model.Event
}

// verdicts returns those of all ports.
func (r report) verdicts() (all []model.PortVerdicts) {
	for _, d := range r.Devices {
		all = append(all, d.Verdicts...)
	}
	return all
}

// nic is a device with a shortcut to its first port.
type nic struct {
	model.Device
	port   *model.Port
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
	n := &nic{Device: model.Device{
		ID: model.DeviceID{Inode: h.inodes}, Name: name,
	}}
	n.UsersListed, n.Ports = true, []model.Port{{Number: 1, LinkLayer: "InfiniBand", Counters: []model.Counter{{CounterSpec: hardwareDowns}}}}
	n.port = &n.Ports[0]
	n.up().gbps(400).pcie(32, 16)
	h.nics = append(h.nics, n)
	return n
}

func (h *host) plugVirtual(name string, parent *nic, owner model.Workload) *nic {
	n := h.plug(name)
	n.Virtual, n.Parent = true, parent.Name
	n.Owner, n.PCIe, n.port.Counters = owner, model.PCIe{}, nil
	return n
}

// reload registers n anew.
func (h *host) reload(n *nic) *nic {
	h.inodes++
	n.ID, n.hidden = model.DeviceID{Inode: h.inodes}, false
	return n
}

func (n *nic) at(address string) *nic { n.PCIAddress = address; return n }

func (n *nic) up() *nic   { n.port.State = model.Some(model.PortActive); return n }
func (n *nic) down() *nic { n.port.State = model.Some[model.PortState](1); return n }

func (n *nic) gbps(speed int64) *nic {
	n.port.BitsPerSecond = model.Some(speed * giga)
	return n
}

func (n *nic) pcie(speed, lanes int64) *nic {
	n.PCIe.Speed, n.PCIe.SpeedLimit = model.Some(speed*giga), model.Some[int64](32*giga)
	n.PCIe.Lanes, n.PCIe.LanesLimit = model.Some(lanes), model.Some[int64](16)
	return n
}

func (n *nic) linkDowned(value int64) *nic { n.port.Counters[0].Value = value; return n }

// ethtoolDowns sets the counters of the interfaces eth0, eth1 and so on.
func (n *nic) ethtoolDowns(values ...int64) *nic {
	n.port.Ethernet = nil
	for i, v := range values {
		key := model.EthernetKey{Kind: model.LinkDowns, Interface: fmt.Sprint("eth", i)}
		n.port.Ethernet = append(n.port.Ethernet, model.EthernetCounter{EthernetKey: key, Total: model.Total{Value: v}})
	}
	return n
}

func (n *nic) usedBy(ids ...model.Workload) *nic {
	n.Users = nil
	for _, id := range ids {
		n.Users = append(n.Users, model.Usage{Workload: id})
	}
	return n
}

func job(id string) model.Workload { return model.Workload{Kind: model.KindSlurmJob, Key: id} }

func (h *host) snapshot() *model.Snapshot {
	s := &model.Snapshot{Time: h.now, Complete: !h.incomplete}
	for _, n := range h.nics {
		switch {
		case n.hidden:
		case n.unread:
			listed := n.Device
			listed.Readings, listed.Use = model.Readings{Ports: []model.Port{{Number: 1}}}, model.Use{}
			s.Devices = append(s.Devices, listed)
		default:
			s.Devices = append(s.Devices, n.Device)
		}
	}
	return s
}

func (h *host) observe() report {
	h.now = h.now.Add(interval)
	snap := h.snapshot()
	h.history.Update(snap, h.searched)
	h.report = report{snap, h.Observe(snap)}
	for _, n := range h.nics {
		if i := slices.IndexFunc(snap.Devices, func(d model.Device) bool { return d.ID == n.ID }); i >= 0 {
			n.Key = snap.Devices[i].Key
		}
	}
	return h.report
}

// scrape requires exactly the given events, each as "kind device workload...".
func (h *host) scrape(want ...string) {
	if t, ok := h.t.(testing.TB); ok {
		t.Helper()
	}
	var got []string
	for _, e := range h.observe().Events {
		kind := string(e.Name)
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

func (h *host) status(n *nic) model.PortVerdicts {
	return h.report.Devices[slices.IndexFunc(h.report.Devices, func(d model.Device) bool { return d.ID == n.ID })].Verdicts[0]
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
