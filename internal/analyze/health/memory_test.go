package health

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/saved"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestStandingFaultOutlastsARestartAndAReboot(t *testing.T) {
	for _, interrupt := range []func(*host){(*host).restart, (*host).reboot} {
		for _, f := range standingFaults {
			h := newHost(t)
			n := h.plugAdapters(1)[0]
			h.quiet(2)
			f.spoil(n)
			h.scrape(f.begins + " a0")
			interrupt(h)
			h.scrape()
			assert.Equal(t, f.begins, h.conditions(n))
			h.quiet(hour)
			f.mend(n)
			interrupt(h)
			h.scrape(f.ends + " a0")
		}
	}
}

func TestFaultThatComesWithAReboot(t *testing.T) {
	h := newHost(t)
	all := h.plugAdapters(3)
	h.quiet(2)
	h.reboot()
	all[0].gbps(200)
	all[1].down()
	all[2].down()
	h.scrape("degraded a0")
	all[2].up() // It was only slow to train.
	h.quiet(minute - 1)
	h.scrape("down a1")
}

func TestFallsAddUpAcrossRestarts(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	n.linkDowned(1)
	h.scrape("bounced a")
	h.restart()
	n.linkDowned(2) // It fell while no receiver ran.
	h.scrape("bounced a")
	h.reboot()
	h.scrape()
	n.linkDowned(1)
	h.scrape("bounced a", "flapping a")
}

func TestFallsDuringALongStopAreNotDatedToItsEnd(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	h.now = h.now.Add(24 * time.Hour)
	n.linkDowned(3)
	h.restart()
	h.quiet(2)
}

func TestReplacedAdapterStartsAfresh(t *testing.T) {
	h := newHost(t)
	n := h.plugAdapters(2)[0]
	h.quiet(2)
	n.gbps(200)
	h.scrape("degraded a0")
	h.reboot()
	n.Identity.Value.NodeGUID = "new"
	h.quiet(minute) // The old one may only be late, at another address.
	h.scrape("recovered degraded a0")
	h.quiet(window)
	assert.Equal(t, model.Some(0), h.report.Missing)
}

func TestAdapterIsFollowedToAnotherSlotAndName(t *testing.T) {
	h := newHost(t)
	n := h.plugAdapters(2)[0]
	h.quiet(2)
	h.reboot()
	n.at("0000:99:00.0").gbps(200).Name = "moved"
	h.scrape("degraded moved")
	h.quiet(window)
	assert.Equal(t, model.Some(0), h.report.Missing)
}

func TestRememberedAdapterIsMissingUntilItReturnsOrIsIgnored(t *testing.T) {
	h := newHost(t)
	all := h.plugAdapters(3)
	h.scrape()
	all[0].hidden, all[1].hidden = true, true
	h.reboot()
	h.quiet(minute) // Its driver may still be loading.
	h.scrape("removed a0", "removed a1")
	h.quiet(2 * hour)
	h.restart()
	h.scrape()
	assert.Equal(t, model.Some(2), h.report.Missing)
	assert.Equal(t, []string{"a0 node", "a1 node"}, h.report.missing())

	h.reload(all[0])
	h.scrape("added a0")
	assert.Equal(t, model.Some(1), h.report.Missing)
	h.cfg.Ignore = glob.PortList{"a1"}
	h.restart()
	h.scrape()
	assert.Equal(t, model.Some(0), h.report.Missing)
}

func TestSoftwareDeviceAndFunctionThatJoinsABondAreNotMissing(t *testing.T) {
	h := newHost(t)
	adapters, software := h.plugAdapters(2), h.plug("rxe0")
	adapters[1].at("0000:00:00.1")
	h.scrape()
	adapters[0].bond().onOwnFunctions()
	adapters[1].hidden, software.hidden = true, true
	h.scrape("removed a1", "removed rxe0")
	assert.Equal(t, model.Some(0), h.report.Missing)
	h.restart()
	h.quiet(window)
	assert.Equal(t, model.Some(0), h.report.Missing)
}

func TestNamedDeviceThatIsAbsentIsMissing(t *testing.T) {
	h := newHost(t, Expectation{Devices: glob.PortList{"a0", "a1", "a9"}}, expect("ib*", 0, 0))
	gone := h.plugAdapters(2)[1].usedBy(job("1"))
	h.scrape()
	assert.Equal(t, model.Some(2), h.report.Missing)
	gone.hidden = true
	h.scrape("removed a1 1")
	removed := h.report.Time.UTC()
	h.restart()
	h.scrape()
	lack := h.report.Lacks[0]
	assert.Equal(t, model.Lack{
		Name: "a1", PCIAddress: "0000:01:00.0", Expected: true, Advice: `look in lspci and the kernel log; if that is intended, add "guid1" to health.ignore`,
		Fault: model.Fault{Scope: model.ScopeNode, Detail: "the host had the adapter at 0000:01:00.0", Since: removed, Workloads: []string{"slurm_job/1"}},
	}, lack)
	assert.Equal(t, model.Some(3), h.report.Missing, "one that is expected and remembered counts once")
}

func TestMemoryOfAClonedHostIsDropped(t *testing.T) {
	h := newHost(t)
	all := h.plugAdapters(4)
	h.scrape()
	all[0].down()
	h.scrape("down a0")
	h.nics = all[1:3]
	for _, n := range h.nics {
		n.Identity.Value.NodeGUID += " of the clone"
	}
	h.reboot()
	h.quiet(window)
	assert.Equal(t, model.Some(0), h.report.Missing)
	assert.Len(t, h.report.Problems, 1)
}

func TestMemoryOfAQuietHostSeldomChanges(t *testing.T) {
	h := newHost(t)
	all := h.plugAdapters(8)
	versions := map[string]bool{}
	for range hour {
		all[0].usedBy(job(h.now.String())).pause(priority3, 0.01)
		h.scrape()
		versions[string(h.Save(h.now))] = true
	}
	assert.LessOrEqual(t, len(versions), 1+int(time.Hour/h.stampPeriod()))
	assert.Less(t, len(h.Save(h.now)), 8*500)
}

// troubledHost returns the host that the files in testdata were saved on.
func troubledHost(t require.TestingT) *host {
	h := newHost(t)
	all := h.plugAdapters(9)
	vf := h.plugVirtual("vf", all[0], pod)
	all[1].bond()
	all[3].fatalErrors(0)
	all[4].pause(priority3, 0)
	all[8].usedBy(job("8"))
	all[5].Identity.Value.Firmware = "0.9"
	sender := h.connect("mlx5_0", true)
	stuck := sender.start("9", 1e6)
	h.accounts = map[model.Workload]model.Account{
		job("8"): {UserID: "1300"},
		stuck.id: {UserID: "1200", UserName: "alice", SlurmAccount: "ml", Partition: "gpu", ArrayID: "3_1"},
	}
	sender.run(2 * interval)
	stuck.dropped = true
	all[0].down()
	vf.down()
	all[1].port.Links[1].Carrier.Value = false
	all[2].linkDowned(3).gbps(200).usedBy(job("7"))
	all[3].fatalErrors(1)
	all[6].dead, all[8].hidden = true, true
	for range 3 {
		all[4].pause(priority3, 1)
		all[7].count(symbolErrors, 30_000)
		sender.run(interval)
	}
	return h
}

// Each file in testdata was written by a release, and must never be changed.
func TestEveryReleasedFormatIsRestored(t *testing.T) {
	for version := 1; version <= saved.Version; version++ {
		released, err := os.ReadFile(fmt.Sprintf("testdata/verdicts-%d.json", version))
		require.NoError(t, err)
		h := troubledHost(t)
		h.restartWith(released)
		snap := h.snapshot()
		h.history.Update(snap, false, h)
		h.start(snap.Time)
		h.recall(snap)
		assertNothingLost(t, released, h.Save(h.now))

		h.restartWith(released)
		h.scrape()
		assert.Equal(t, []string{
			"a0 1 down no_link", "a1 1 degraded bond_member", "a2 1 flapping falls", "a2 1 degraded speed", "a3 1 failing pcie",
			"a4 1 congested paused", "a5 1 mismatched firmware_version", "a6 1 unresponsive firmware", "a7 1 failing symbol_errors", "vf 1 down",
			"mlx5_0 1 stalled timeouts",
		}, h.report.holding())
		assert.Equal(t, model.Some(1), h.report.Missing)
	}
}

// assertNothingLost requires every value of a released store in what is saved now, but for
// the time of saving and the verdict of a function that only repeats its link's.
func assertNothingLost(t *testing.T, released, current []byte) {
	t.Helper()
	var compare func(path string, want, got any)
	compare = func(path string, want, got any) {
		switch want := want.(type) {
		case map[string]any:
			got, _ := got.(map[string]any)
			for key, value := range want {
				compare(path+"."+key, value, got[key])
			}
		case []any:
			require.Len(t, got, len(want), path)
			for i, value := range want {
				compare(fmt.Sprint(path, ".", i), value, got.([]any)[i])
			}
		default:
			if path != ".time" && !strings.HasPrefix(path, ".devices.10.ports.0.verdicts.down") {
				assert.Equal(t, want, got, path)
			}
		}
	}
	var want, got any
	require.NoError(t, json.Unmarshal(released, &want))
	require.NoError(t, json.Unmarshal(current, &got))
	compare("", want, got)
}

func TestMemoryThatCannotBeUsed(t *testing.T) {
	h := troubledHost(t)
	good := h.Save(h.now)
	change := func(from, to string) []byte { return bytes.Replace(good, []byte(from), []byte(to), 1) }
	for _, c := range []struct {
		saved []byte
		want  string
	}{
		{good[:len(good)/2], "damaged"},
		{[]byte("{}"), "damaged"},
		{change(`"raised"`, `"rbised"`), "damaged"},
		{change(`"ports":[`, `"ports":[null,`), "damaged"},
		{change(`"version":1`, `"version":99`), "have format 99"},
	} {
		m := NewMonitor(h.cfg, h.host)
		require.ErrorContains(t, m.Restore(c.saved), c.want)
		assert.Empty(t, m.memory.pending)
	}
}

func FuzzRestore(f *testing.F) {
	h := troubledHost(f)
	f.Add(h.Save(h.now))
	f.Fuzz(func(t *testing.T, saved []byte) {
		h := troubledHost(t)
		h.restartWith(nil)
		if h.Restore(saved) == nil {
			h.observe()
			h.observe()
			h.restart()
		}
	})
}

func TestSuspicionDoesNotOutlastALongStop(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	n.dead = true
	h.scrape()
	h.now = h.now.Add(24 * time.Hour)
	h.restart()
	h.scrape()
}
