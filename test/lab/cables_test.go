//go:build lab

package lab_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

const (
	everySecond  = "collection_interval: 1s\ntimeout: 30s"
	moduleInfo   = "rdma.module.info"
	modulePower  = "rdma.module.power"
	neighborInfo = "rdma.port.neighbor.info"

	// These are values of ethtool's extended link state.
	logicalMismatch, badSignal, noCable = 2, 3, 4
)

func TestCables(t *testing.T) {
	t.Parallel()
	// Without IPv6, the kernel itself sends nothing on a new interface.
	guest := lab.Guest{SimNIC: true, Setup: "echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6"}
	lab.Run(t, guest, func(t *testing.T) { //nolint:thelper // This is the test itself.
		t.Run("unprivileged", testCablesWithoutPrivilege)
		t.Run("privileged", testModulesAndNeighbors)
		t.Run("earlier lines", testLinesFromBeforeTheStart)
	})
}

// awaitAll waits for a scrape that has each of some points, given by a name and conditions.
func awaitAll(sink *harness.Sink, wanted ...[]string) harness.Points {
	return sink.Wait(fmt.Sprint(wanted), func(points harness.Points) bool {
		return !slices.ContainsFunc(wanted, func(w []string) bool { return len(points.Find(w[0], w[1:]...)) == 0 })
	})
}

func testCablesWithoutPrivilege(t *testing.T) {
	var ports []*lab.Adapter
	for slot := 1; slot <= 4; slot++ {
		ports = append(ports, lab.AddAdapter(t, slot, lab.Ethernet, 0))
	}
	otherMTU, otherPFC, noisy, falling := ports[0], ports[1], ports[2], ports[3]
	lab.Sh(t, "for name in %s %s %s; do echo link set $name mtu 9000; done | ip -batch -", otherPFC.Interface, noisy.Interface, falling.Interface)
	otherPFC.Set("pfc", 1<<3|1<<5)
	noisy.Set("fec/corrected", 1000)
	noisy.Set("fec/uncorrectable", 7)
	hot := lab.AddAdapter(t, 5, lab.InfiniBand, 0)
	for control, value := range map[string]int64{"asic/input": 61000, "asic/crit": 105000, "Module0/input": 78000, "Module0/crit": 75000} {
		hot.Set("sensors/"+control, value)
	}
	dir := harness.PublicDir(t)
	require.NoError(t, os.Chmod(dir, 0o777))
	statusFile := filepath.Join(dir, "status.json")
	collector, sink := harness.Run(t, everySecond+"\nhealth: {flap_count: 10}\nstatus_file: "+statusFile, asNobodyWith())
	points := awaitAll(sink, []string{"rdma.port.mtu", noisy.On()}, []string{"rdma.pfc.enabled", otherPFC.On()},
		[]string{"rdma.device.temperature"}, []string{"rdma.module.temperature"}, []string{"rdma.phy.errors", noisy.On(), "error.type=fec_uncorrectable"})

	t.Run("MTU and PFC", func(t *testing.T) {
		assert.EqualValues(t, 9000, points.One(t, "rdma.port.mtu", noisy.On()).Int)
		assert.Equal(t, []string{"3", "5"}, points.Find("rdma.pfc.enabled", otherPFC.On()).Values("rdma.priority"))
		assert.Regexp(t, `prio-pfc .*2:off 3:on 4:off 5:on 6:off`, lab.Sh(t, "dcb pfc show dev %s prio-pfc", otherPFC.Interface))
		assert.Contains(t, sink.WaitEvent("rdma.port.mismatched", otherMTU.On(), "rdma.fault.reason=mtu").Body,
			"its MTU is 1500, and that of the other like ports is 9000")
		assert.Contains(t, sink.WaitEvent("rdma.port.mismatched", otherPFC.On(), "rdma.fault.reason=pfc").Body,
			"it has PFC on priorities 3, 5, and the other like ports on priority 3")
		lab.Sh(t, "ip link set %s mtu 9000", otherMTU.Interface)
		sink.WaitEvent("rdma.port.recovered", otherMTU.On())
	})
	t.Run("temperatures", func(t *testing.T) {
		assert.EqualValues(t, 61, points.One(t, "rdma.device.temperature").Int)
		assert.EqualValues(t, 78, points.One(t, "rdma.module.temperature").Int)
		event := sink.WaitEvent("rdma.port.failing", hot.On(), "rdma.fault.reason=temperature")
		t.Log(event.Body)
		assert.Contains(t, event.Body, "The module is at 78 °C, above its limit of 75")
	})
	t.Run("FEC", func(t *testing.T) {
		assert.Contains(t, lab.Sh(t, "ethtool -I --show-fec %s", noisy.Interface), "uncorrectable_blocks: 7")
		assert.EqualValues(t, 7, points.One(t, "rdma.phy.errors", noisy.On(), "error.type=fec_uncorrectable").Int)
		// One symbol error has the blocks read again, and is far too few for a verdict.
		blocks := int64(17)
		noisy.Set("fec/uncorrectable", blocks)
		noisy.Set("ethtool/rx_pcs_symbol_err_phy", 1)
		sink.Wait("the port to fail", func(harness.Points) bool {
			blocks += 10
			noisy.Set("fec/uncorrectable", blocks)
			return len(sink.Events().Find("rdma.port.failing", noisy.On())) > 0
		})
		t.Log(sink.WaitEvent("rdma.port.failing", noisy.On()).Body)
	})
	t.Run("why a link is down", func(t *testing.T) {
		for i, c := range []struct {
			state           int64
			ethtool, reason string
		}{{noCable, "No cable", "no_cable"}, {logicalMismatch, "Logical mismatch", "link_settings"}} {
			falling.Set("ext_state", c.state)
			falling.Unplug()
			down := awaitEvents(t, sink, i+1, "rdma.port.down", falling.On())
			t.Log(down.Body)
			assert.Equal(t, c.reason, down.Attrs["rdma.fault.reason"])
			assert.Contains(t, lab.Sh(t, "ethtool %s", falling.Interface), "Link detected: no ("+c.ethtool)
			falling.Plug()
			awaitEvents(t, sink, i+1, "rdma.port.up", falling.On())
		}
	})
	t.Run("it says once what it lacks", func(t *testing.T) {
		capabilities := []string{"CAP_SYSLOG", "CAP_NET_RAW", "CAP_NET_ADMIN"}
		for _, capability := range capabilities {
			collector.WaitLog(capability)
		}
		status := awaitStatus(t, statusFile, capabilities...)
		for _, capability := range capabilities {
			assert.Len(t, collector.Lines(capability), 1, capability)
			assert.Equal(t, 1, strings.Count(status, capability), capability)
		}
		assert.Empty(t, collector.Warnings())
		assert.Zero(t, noisy.Commands(lab.EEPROM))
	})
}

// awaitStatus waits until rdmactl shows some texts, and returns its output with single spaces.
func awaitStatus(t *testing.T, statusFile string, texts ...string) (status string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint("rdmactl to show ", texts), func() bool {
		screen, _ := harness.Rdmactl(t, "status", "--all", "--status-file", statusFile)
		status = strings.Join(strings.Fields(screen), " ")
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(status, text) })
	})
	return status
}

// memory is that of a module, as simnic takes it.
type memory []byte

func (m memory) at(page, offset int) []byte { return m[128*page+offset:] }

func (m memory) words(page, offset int, values ...uint16) {
	for i, value := range values {
		binary.BigEndian.PutUint16(m.at(page, offset+2*i), value)
	}
}

func (m memory) text(offset int, text string) { copy(m.at(0, offset), fmt.Sprintf("%-16s", text)) }

// light converts dBm to a module's units of 0.1 µW.
func light(dBm ...float64) (units []uint16) {
	for _, value := range dBm {
		units = append(units, uint16(math.Round(1e4*math.Pow(10, value/10))))
	}
	return units
}

// Each set of limits is a high and a low alarm, and then a high and a low warning.
var (
	temperatureLimits = []uint16{80 << 8, 0, 75 << 8, 5 << 8}
	receivedLimits    = light(5, -16, 4, -13)
	sentLimits        = light(6, -9, 5, -7)
)

// cmis returns an OSFP optic that uses as many of its eight lanes as receive light.
func cmis(serial string, received ...float64) memory {
	m := make(memory, 128*(0x11+2))
	m[0], m[1], m[85], m[128] = 0x19, 0x50, 2, 0x19 // OSFP, CMIS 5.0, single-mode fibre
	m.words(0, 14, 45<<8|128)
	m.text(129, "ACME")
	m.text(148, "OSFP-DR4")
	m.text(166, serial)
	m.at(1, 160)[0] = 0x07 // It monitors bias, sent and received power.
	m.words(2, 128, temperatureLimits...)
	m.words(2, 176, sentLimits...)
	m.words(2, 192, receivedLimits...)
	m.words(0x11, 154, light(1, 1.1, 1.2, 1.3)[:len(received)]...)
	m.words(0x11, 186, light(received...)...)
	return m
}

// sff8636 returns a QSFP28 optic.
func sff8636(serial string, received ...float64) memory {
	m := make(memory, 128*(3+2))
	m[0], m[1], m[128], m[220] = 0x11, 0x08, 0x11, 0x0c // It monitors average received power, and sent power.
	m.words(0, 22, 38<<8|64)
	m.words(0, 34, light(received...)...)
	m.words(0, 50, light(-1, -1.1, -1.2, -1.3)...)
	m.text(148, "Initech")
	m.text(168, "QSFP28-SR4")
	m.text(196, serial)
	m.words(3, 128, temperatureLimits...)
	m.words(3, 176, receivedLimits...)
	m.words(3, 192, sentLimits...)
	return m
}

// copper returns a passive cable. What would be an optic's monitors is far out of bounds.
func copper(serial string) memory {
	m := sff8636(serial, -30, -30, -30, -30)
	m[2], m[147] = 0x04, 0xa0
	return m
}

// startSwitch runs a real lldpd at the far ends of two cables: that of v0, and that
// of a simulated adapter, whose interface is handed all that arrives on a veth.
// The daemon also runs on that interface, as a host's own would.
func startSwitch(t *testing.T, adapter *lab.Adapter) *harness.Process {
	t.Helper()
	lab.Sh(t, `ip link add swp17 up type veth peer name wire; ip link set wire up
		tc qdisc add dev wire ingress
		tc filter add dev wire ingress matchall action mirred ingress redirect dev %s`, adapter.Interface)
	config := filepath.Join(harness.PublicDir(t), "lldpd.conf")
	require.NoError(t, os.WriteFile(config, []byte(`configure system hostname leaf-07
configure lldp tx-interval 1
configure lldp tx-hold 100
configure lldp portidsubtype ifname
configure ports swp17 lldp portidsubtype local Ethernet17/1
`), 0o644))
	return harness.StartProcess(t, exec.Command("lldpd", "-d", "-I", "v1,swp17,"+adapter.Interface, "-O", config))
}

func testModulesAndNeighbors(t *testing.T) {
	const rxe0 = "rdma.device.name=rxe0"
	lab.AddPair(t, 0)
	osfp, qsfp := lab.AddAdapter(t, 1, lab.Ethernet, 1), lab.AddAdapter(t, 2, lab.Ethernet, 0)
	passive, blank := lab.AddAdapter(t, 3, lab.Ethernet, 0), lab.AddAdapter(t, 4, lab.Ethernet, 0)
	absent, slow := lab.AddAdapter(t, 5, lab.Ethernet, 0), lab.AddAdapter(t, 6, lab.Ethernet, 0)
	partial := lab.AddAdapter(t, 7, lab.Ethernet, 0)
	partial.Insert(cmis("PART1", -2, -2, -2, -2))
	partial.Set("only_page_0", 1)
	osfp.Insert(cmis("SN0042", -2, -2.5, -3, -3.5))
	qsfp.Insert(sff8636("Q1", -4, -4.5, -5, -5.5))
	passive.Insert(copper("DAC1"))
	absent.Fail(lab.EEPROM)
	slow.Insert(sff8636("SLOW", -4, -4, -4, -4))
	slow.Set("firmware/eeprom/delay_us", 1_500_000)
	lldpd := startSwitch(t, osfp)

	store := t.TempDir()
	collector, sink := runWithStore(t, store, everySecond)
	harness.Eventually(t, "a read of the slow module", func() bool { return slow.Commands(lab.EEPROM) > 0 })
	sink.WaitPoint(neighborInfo, rxe0, "rdma.neighbor.name=leaf-07", "rdma.neighbor.port=v1")
	sink.WaitPoint(neighborInfo, osfp.On(), "rdma.neighbor.name=leaf-07", "rdma.neighbor.port=Ethernet17/1")
	collector.WaitLog("the module answers too slowly")
	collector.WaitLog("only a part of a module's memory")
	points := awaitAll(sink, []string{modulePower, osfp.On()}, []string{modulePower, qsfp.On()}, []string{moduleInfo, passive.On()},
		[]string{moduleInfo, partial.On()}, []string{neighborInfo, rxe0})

	t.Run("a module that is copper, blank, absent, slow or partly refused costs only its own values", func(t *testing.T) {
		assert.Equal(t, []string{"DAC1", "PART1", "Q1", "SN0042"}, points.Find(moduleInfo).Values("rdma.module.serial_number"))
		assert.Equal(t, []string{osfp.Name, qsfp.Name}, points.Find(modulePower).Values("rdma.device.name"))
		for i := range sink.Count() {
			for _, adapter := range []*lab.Adapter{passive, blank, absent, slow} {
				assert.NotEmpty(t, sink.At(i).Find("rdma.phy.link_downs", adapter.On()), "%s in scrape %d", adapter.Name, i)
			}
		}
		assert.Equal(t, 1, slow.Commands(lab.EEPROM))
		assert.LessOrEqual(t, partial.Commands(lab.EEPROM), 4, "three parts of page 0, and one refusal")
		assert.Zero(t, osfp.Functions[0].Commands(lab.EEPROM))
		assert.Empty(t, sink.Events())
		assert.Empty(t, collector.Warnings())
	})
	t.Run("CMIS agrees with ethtool", func(t *testing.T) { compareWithEthtool(t, points, osfp) })
	t.Run("SFF-8636 agrees with ethtool", func(t *testing.T) { compareWithEthtool(t, points, qsfp) })
	t.Run("the host's own lldpd is no neighbor, and still hears the switch", func(t *testing.T) {
		lldpd.Await("lldpd to hear the switch", func() bool {
			return strings.Contains(lab.Sh(t, "lldpcli show neighbors ports %s", osfp.Interface), "Ethernet17/1")
		})
		for i := range sink.Count() {
			assert.Empty(t, sink.At(i).Find(neighborInfo, "rdma.neighbor.port="+osfp.Interface))
		}
	})
	t.Run("the neighbor outlasts its link, and we send nothing", func(t *testing.T) {
		assert.Equal(t, "0", lab.ReadFile(t, "/sys/class/net/v0/statistics/tx_packets"))
		assert.Contains(t, lab.Sh(t, "lldpcli show chassis"), points.One(t, neighborInfo, rxe0).Attrs["rdma.neighbor.chassis_id"])
		lab.Sh(t, "ip link set v1 down")
		assert.Contains(t, sink.WaitEvent("rdma.port.down", rxe0).Body, "Cable to leaf-07 v1")
		sink.Next().One(t, neighborInfo, rxe0, "rdma.neighbor.port=v1")
	})
	require.Zero(t, collector.Stop())

	// Modules are read once a minute, so a restart is the quick way to have them read again.
	lldpd.Stop()
	slow.Heal()
	osfp.Insert(cmis("SN0042", -2, -2.5, -19, -3.5))
	qsfp.Insert(sff8636("Q2", -4, -4.5, -5, -5.5))
	lab.Sh(t, "chmod 666 /dev/infiniband/uverbs*")
	job := harness.StartProcess(t, exec.Command("bash", append([]string{"-c", `job=/sys/fs/cgroup/system.slice/slurmstepd.scope/job_4711/step_0/user/task_0
		mkdir -p $job; echo $$ >$job/cgroup.procs; exec setpriv --reuid=1200 --regid=1200 --clear-groups "$@"`, "job"},
		osfp.HolderCommand(lab.Holder{Name: "trainer", QueuePairs: 1})...)...))
	job.WaitLog("ready")
	statusFile := filepath.Join(t.TempDir(), "status.json")
	_, sink = runWithStore(t, store, everySecond+"\nstatus_file: "+statusFile)

	t.Run("the neighbor outlasts a restart", func(t *testing.T) {
		sink.At(0).One(t, neighborInfo, rxe0, "rdma.neighbor.port=v1")
	})
	t.Run("a swapped module", func(t *testing.T) {
		assert.Contains(t, sink.WaitEvent("rdma.module.replaced", qsfp.On()).Body, "Initech QSFP28-SR4 Q2 has replaced Initech QSFP28-SR4 Q1")
	})
	t.Run("one event has the cause, the light, the module, the far end and the user", func(t *testing.T) {
		t.Log(sink.WaitEvent("rdma.port.failing", osfp.On(), "rdma.fault.reason=light").Body)
		osfp.Set("ext_state", badSignal)
		osfp.Unplug()
		down := sink.WaitEvent("rdma.port.down", osfp.On(), "rdma.fault.reason=bad_signal")
		t.Log(down.Body)
		const cable = "Lane 3 received -19 dBm, below its limit of -13. Module SN0042, to leaf-07 Ethernet17/1"
		for _, part := range []string{osfp.Name + " port 1 is down: bad signal", cable, "slurm_job/4711 (uid 1200)"} {
			assert.Contains(t, down.Body, part)
		}
		assert.Equal(t, cable, sink.WaitPoint("rdma.port.fault", osfp.On(), "rdma.port.condition=down").Attrs["rdma.fault.cable"])
		awaitStatus(t, statusFile, "is down", cable)
		assert.Len(t, sink.Events().Find("rdma.module.replaced"), 1)
	})
}

func testLinesFromBeforeTheStart(t *testing.T) {
	const stopped = "poll_health:801:(pid 0): device's health compromised - reached miss count"
	add := func(slot int) *lab.Adapter {
		adapter := lab.AddAdapter(t, slot, lab.InfiniBand, 0)
		adapter.Unplug()
		return adapter
	}
	dead, recovered, working := add(1), add(2), add(3)
	t.Run("a fault before the next probe", func(t *testing.T) { lab.AddAdapter(t, 4, lab.InfiniBand, 0).Log(stopped) })
	add(4)
	for _, adapter := range []*lab.Adapter{dead, recovered, working} {
		adapter.Log(stopped)
	}
	dead.Log("print_health_info:431:(pid 0): Health issue observed, High temperature, severity(3) ERROR:")
	recovered.Log("health recovery succeeded")
	working.Plug()

	_, sink := harness.Run(t, everySecond)
	sink.WaitPoint("rdma.port.fault", dead.On(), "rdma.port.condition=unresponsive", "rdma.fault.reason=temperature")
	assert.Equal(t, []string{dead.Name}, sink.Next().Find("rdma.port.fault", "rdma.port.condition=unresponsive").Values("rdma.device.name"))
	assert.Empty(t, sink.Events().Find("rdma.device.fault"))
}

// compareWithEthtool checks a module with four lanes in use. It also shows that this
// file has put the limits where ethtool finds them.
func compareWithEthtool(t *testing.T, points harness.Points, adapter *lab.Adapter) {
	t.Helper()
	output := lab.Sh(t, "ethtool -m %s", adapter.Interface)
	field := func(name string) string {
		found := regexp.MustCompile(`(?mi)^\s*` + name + `\s*: (.*?)\s*$`).FindStringSubmatch(output)
		require.NotNil(t, found, "%s in the output of ethtool", name)
		return found[1]
	}
	number := func(name string) float64 {
		value, err := strconv.ParseFloat(strings.Fields(field(name))[0], 64)
		require.NoError(t, err)
		return value
	}
	points = points.Find("", adapter.On())
	info := points.One(t, moduleInfo).Attrs
	assert.Equal(t, field("Vendor name"), info["rdma.module.vendor"])
	assert.Equal(t, field("Vendor PN"), info["rdma.module.part_number"])
	assert.Equal(t, field("Vendor SN"), info["rdma.module.serial_number"])
	assert.InDelta(t, number("Module temperature"), points.One(t, "rdma.module.temperature").Value, 0.01)
	assert.Len(t, points.Find(modulePower), 2*4)
	for lane := 1; lane <= 4; lane++ {
		for direction, name := range map[string]string{"receive": "(?:Rcvr signal avg optical power|Receiver signal OMA)", "transmit": "Transmit avg optical power"} {
			watts := points.One(t, modulePower, fmt.Sprint("rdma.lane=", lane), "network.io.direction="+direction).Value
			assert.InDelta(t, number(fmt.Sprintf(`%s ?\(Channel %d\)`, name, lane)), 1000*watts, 0.0001, "%s on lane %d", direction, lane)
		}
	}
	assert.Contains(t, field("Laser rx power low warning threshold"), "-13.00 dBm")
	assert.Contains(t, field("Laser output power low warning threshold"), "-7.00 dBm")
	assert.InDelta(t, 75, number("Module temperature high warning threshold"), 0.01)
}
