package health

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/activity"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/identity"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/links"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line is parsed later, and wins.
	os.Exit(m.Run())
}

// Times in scrapes.
const (
	interval       = 15 * time.Second
	earlyScrape    = 400 * time.Millisecond
	minute         = int(time.Minute / interval)
	window         = 10 * minute // the default flap window
	hour           = 60 * minute
	transitScrapes = int(identity.TransitTime / interval)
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
	activity *activity.Tracker
	// step is the time between scrapes, if that is not interval.
	step     time.Duration
	accounts map[model.Workload]model.Account
	bare     []model.BareFunction
	report   report
}

// report is what one scrape gave.
type report struct {
	*model.Snapshot
	Events []model.Event
}

// holding returns the conditions that hold, each as "device port condition reason".
func (r report) holding() (all []string) {
	for _, d := range r.Devices {
		for _, v := range d.Verdicts {
			if v.Holds {
				all = append(all, words(d.Name, fmt.Sprint(v.Port), string(v.Condition), string(cmp.Or(v.Fault, &model.Fault{}).Reason)))
			}
		}
	}
	return all
}

// missing returns each missing adapter as "name scope".
func (r report) missing() (all []string) {
	for _, lack := range r.Lacks {
		if !lack.Suspected {
			all = append(all, words(lack.Name, string(lack.Scope)))
		}
	}
	return all
}

// scopes returns each fault of a port as "device condition scope".
func (r report) scopes() (all []string) {
	for _, d := range r.Devices {
		for _, v := range d.Verdicts {
			if v.Fault != nil {
				all = append(all, words(d.Name, string(v.Condition), string(v.Fault.Scope)))
			}
		}
	}
	return all
}

func words(all ...string) string {
	return strings.Join(strings.Fields(strings.Join(all, " ")), " ")
}

// newHost returns a host that booted a day ago.
func newHost(t require.TestingT, expect ...Expectation) *host {
	cfg := DefaultConfig()
	cfg.Expect = expect
	now := time.Unix(1e9, 0).UTC()
	return &host{Monitor: NewMonitor(cfg, Host{Name: "node", BootID: "first", Boot: now.Add(-24 * time.Hour)}), activity: activity.NewTracker(), t: t, now: now}
}

func expect(pattern glob.PortPattern, count int, gbps float64) Expectation {
	return Expectation{Devices: glob.PortList{pattern}, Count: count, SpeedGbps: gbps}
}

func job(id string) model.Workload { return model.Workload{Kind: model.KindSlurmJob, Key: id} }

var pod = model.PodWorkload("p")

// restart replaces the receiver with one that has its memory.
func (h *host) restart() {
	h.restartWith(h.Save(h.now))
}

// restartWith replaces the receiver with one that has a memory, or none.
func (h *host) restartWith(saved []byte) {
	h.host.Boot = onClockOf(h.now, h.host.Boot) // The kernel works it out from the clock.
	h.Monitor, h.activity = NewMonitor(h.cfg, h.host), activity.NewTracker()
	if saved != nil {
		require.NoError(h.t, h.Restore(saved))
	}
}

// reboot takes three minutes, and the receiver starts in the last.
func (h *host) reboot() {
	saved := h.Save(h.now)
	h.now = h.now.Add(3 * time.Minute)
	h.host.Boot, h.host.BootID = h.now.Add(-30*time.Second), h.host.BootID+"+"
	for _, n := range h.nics {
		hidden := n.hidden
		h.reload(n).usedBy().hidden = hidden
		n.port.HasCarried, n.port.Ethernet = false, nil
		for i := range n.port.Counters {
			n.port.Counters[i].Value = 0
		}
	}
	h.restartWith(saved)
}

// renumber reboots the host with a new card, which shifts the PCI address of every other.
func (h *host) renumber() {
	shift := func(address *string) {
		if bus, err := strconv.ParseUint((*address + "       ")[5:7], 16, 8); err == nil {
			*address = fmt.Sprintf("0000:%02x%s", uint8(bus)+1, (*address)[7:])
		}
	}
	h.reboot()
	for _, n := range h.nics {
		shift(&n.PCIAddress)
		for i := range n.port.Links {
			shift(&n.port.Links[i].PCIAddress)
		}
	}
}

// runFor scrapes for a time, and returns all the events.
func (h *host) runFor(d, step time.Duration) (told []string) {
	h.step = step
	for end := h.now.Add(d); h.now.Before(end); {
		told = append(told, h.observe().told()...)
	}
	return told
}

func (h *host) snapshot() *model.Snapshot {
	s := &model.Snapshot{Time: h.now, Complete: !h.incomplete, Exclusive: h.searched, Searched: h.searched, Accounts: h.accounts, BareFunctions: h.bare}
	for _, n := range h.nics {
		if !n.hidden {
			s.Devices = append(s.Devices, n.reading())
		}
	}
	return s
}

// IsHidden implements identity.Finder.
func (*host) IsHidden(model.DeviceKey) bool { return false }

// IsPassedThrough implements identity.Finder.
func (h *host) IsPassedThrough(address string) bool {
	return slices.ContainsFunc(h.nics, func(n *nic) bool { return n.passedThrough && n.PCIAddress == address })
}

func (h *host) observe() report {
	h.now = h.now.Add(cmp.Or(h.step, interval))
	snap := h.snapshot()
	h.history.Update(snap, h.searched, h)
	links.Apply(snap.Devices)
	h.activity.AddMotion(snap)
	h.report = report{snap, h.Observe(snap)}
	h.activity.AddImpairedTime(snap)
	for _, n := range h.nics {
		if i := slices.IndexFunc(snap.Devices, func(d model.Device) bool { return d.ID == n.ID }); i >= 0 {
			n.Key = snap.Devices[i].Key
		}
	}
	return h.report
}

// told returns the events, each as "kind device workload...". The kind of an end
// includes its condition, as in "recovered flapping".
func (r report) told() (all []string) {
	for _, e := range r.Events {
		parts := []string{lastPart(string(e.Name), "."), "", e.Counter, e.Device}
		if e.Name == model.PortRecovered {
			parts[1] = string(e.Condition)
		}
		for _, label := range e.Workloads {
			parts = append(parts, lastPart(label, "/"))
		}
		all = append(all, words(parts...))
	}
	return all
}

func lastPart(s, separator string) string {
	return s[strings.LastIndex(s, separator)+1:]
}

// scrape requires exactly the given events.
func (h *host) scrape(want ...string) {
	if t, ok := h.t.(testing.TB); ok {
		t.Helper()
	}
	require.Equal(h.t, want, h.observe().told())
}

func (h *host) quiet(scrapes int) {
	if t, ok := h.t.(testing.TB); ok {
		t.Helper()
	}
	for i := range scrapes {
		require.Empty(h.t, h.observe().told(), "in scrape %d of %d", i+1, scrapes)
	}
}

// status returns what the last scrape said of a condition of n's port.
func (h *host) status(n *nic, c model.Condition) model.Optional[bool] {
	d := h.report.Devices[slices.IndexFunc(h.report.Devices, func(d model.Device) bool { return d.ID == n.ID })]
	for _, v := range d.Verdicts {
		if v.Port == n.port.Number && v.Condition == c {
			return model.Some(v.Holds)
		}
	}
	return model.Optional[bool]{}
}

// conditions names those that the last scrape found n's port in.
func (h *host) conditions(n *nic) string {
	var names []string
	for _, c := range model.Conditions {
		if h.status(n, c).Value {
			names = append(names, string(c))
		}
	}
	return words(names...)
}

func (h *host) detail() string { return h.report.Events[0].Detail }

// fault returns the fault that n's port reported in the last scrape, or nil.
func (h *host) fault(n *nic, c model.Condition) *model.Fault {
	d := h.report.Devices[slices.IndexFunc(h.report.Devices, func(d model.Device) bool { return d.ID == n.ID })]
	for _, v := range d.Verdicts {
		if v.Condition == c && v.Fault != nil {
			return v.Fault
		}
	}
	return nil
}
