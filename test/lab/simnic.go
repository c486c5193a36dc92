//go:build lab

package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// AERSlot is the one PCI slot whose function reports PCIe errors. It has no
// virtual functions. Each slot from 1 to 8 allows eight.
const AERSlot = 9

const (
	simNICDriver = "/sys/bus/pci/drivers/mlx5_core"
	// holderVariable names the variable that holds the path of the built holdqp.
	holderVariable = "RDMA_LAB_HOLDQP"
)

// simNICFlags returns the flags of rdma-vm that load simnic and give it PCI functions to take over.
func simNICFlags(tb testing.TB) []string {
	tb.Helper()
	flags := []string{"--module", harness.Path(tb, "test/lab/simnic"), "--qemu", "-machine", "--qemu", "q35"}
	device := func(format string, slot int) {
		flags = append(flags, "--qemu", "-device", "--qemu", fmt.Sprintf(format, slot))
	}
	for slot := 1; slot <= AERSlot; slot++ {
		device("pcie-root-port,id=port%[1]d,slot=%[1]d", slot)
	}
	for slot := 1; slot < AERSlot; slot++ {
		device("nvme-subsys,id=subsys%d", slot)
		device("nvme,bus=port%[1]d,serial=%[1]d,subsys=subsys%[1]d,sriov_max_vfs=8,sriov_vq_flexible=16,sriov_vi_flexible=8", slot)
	}
	device("e1000e,bus=port%d,romfile=", AERSlot)
	return flags
}

// simNICSetup compiles holdqp on the host, where that is quick, and returns the
// shell code that prepares the guest.
func simNICSetup(tb testing.TB) string {
	tb.Helper()
	program := compile(tb, "test/lab/simnic/holdqp.c", "-pthread")
	return "export " + holderVariable + "=" + quote(program) + "; mount -t debugfs debugfs /sys/kernel/debug"
}

// LinkLayer is the kind of network that an adapter is on.
type LinkLayer string

// The link layers of a simulated adapter.
const (
	InfiniBand LinkLayer = "infiniband"
	Ethernet   LinkLayer = "ethernet"
)

// Command is a kind of firmware command. simnic/README.md says which reads cause each.
type Command string

// The commands that tests refer to.
const (
	AnyCommand    Command = "*"
	PortState     Command = "port_state"
	PortErrors    Command = "port_errors"
	PortTraffic   Command = "port_traffic"
	QueueCounters Command = "queue_counters"
	SetCounters   Command = "set_counters"
	QueryQP       Command = "query_qp"
	AnyEthtool    Command = "ethtool_*"
	EthtoolValues Command = "ethtool_values"
	EthtoolSpeed  Command = "ethtool_speed"
	EEPROM        Command = "eeprom"
)

// Adapter is one PCI function of a simulated adapter, and its RDMA device.
type Adapter struct {
	// Name is the RDMA device's name, such as mlx5_0.
	Name string
	// Address is the function's PCI address.
	Address string
	// Interface is the port's Ethernet or IPoIB interface, if it has one.
	Interface string
	// Functions are the virtual functions of a physical one.
	Functions []*Adapter

	tb        testing.TB
	verbsFile string
}

// AddAdapter puts an adapter with an active port into a slot, until the test
// ends. The guest must have been started with SimNIC.
func AddAdapter(tb testing.TB, slot int, layer LinkLayer, virtualFunctions int) *Adapter {
	tb.Helper()
	require.True(tb, InGuest(), "devices are made only in a guest")
	address := fmt.Sprintf("0000:%02x:00.0", slot)
	writeFile(tb, "/sys/module/simnic/parameters/link_layer", layer)
	writeFile(tb, simNICDriver+"/bind", address)
	// The test may have unloaded the driver, which removes the adapter too.
	tb.Cleanup(func() { _ = os.WriteFile(simNICDriver+"/unbind", []byte(address), 0) })

	adapter := openAdapter(tb, address)
	if virtualFunctions > 0 {
		writeFile(tb, filepath.Join(simNICDriver, address, "sriov_numvfs"), virtualFunctions)
	}
	for i := range virtualFunctions {
		target, err := os.Readlink(filepath.Join(simNICDriver, address, fmt.Sprint("virtfn", i)))
		require.NoError(tb, err)
		adapter.Functions = append(adapter.Functions, openAdapter(tb, filepath.Base(target)))
	}
	return adapter
}

// AddOldAdapter is AddAdapter for an mlx5 driver as old as that of Linux 6.1, which has
// no counter of exhausted retries.
func AddOldAdapter(tb testing.TB, slot int, layer LinkLayer) *Adapter {
	tb.Helper()
	const parameter = "/sys/module/simnic/parameters/old_counters"
	writeFile(tb, parameter, 1)
	defer writeFile(tb, parameter, 0)
	return AddAdapter(tb, slot, layer, 0)
}

// AddIPoIBAdapter is AddAdapter for an InfiniBand adapter that has an IPoIB interface.
func AddIPoIBAdapter(tb testing.TB, slot int) *Adapter {
	tb.Helper()
	const parameter = "/sys/module/simnic/parameters/ipoib"
	writeFile(tb, parameter, 1)
	defer writeFile(tb, parameter, 0)
	return AddAdapter(tb, slot, InfiniBand, 0)
}

// openAdapter finds the names that the kernel gave a function, and sets its interface up.
func openAdapter(tb testing.TB, address string) *Adapter {
	tb.Helper()
	child := func(class string) string {
		entries, err := os.ReadDir(filepath.Join(simNICDriver, address, class))
		if err != nil || len(entries) == 0 {
			return ""
		}
		return entries[0].Name()
	}
	a := &Adapter{
		Name: child("infiniband"), Address: address, Interface: child("net"),
		tb: tb, verbsFile: "/dev/infiniband/" + child("infiniband_verbs"),
	}
	require.NotEmpty(tb, a.Name, "the RDMA device of %s", address)
	if a.Interface != "" {
		writeFile(tb, filepath.Join("/sys/class/net", a.Interface, "flags"), 1) // IFF_UP
	}
	return a
}

// On returns the condition that selects the device's points and events.
func (a *Adapter) On() string { return "rdma.device.name=" + a.Name }

// Controls returns the paths of the controls that match a pattern, such as
// "counters/*". simnic/README.md lists the controls.
func (a *Adapter) Controls(pattern string) []string {
	a.tb.Helper()
	paths, err := filepath.Glob(filepath.Join("/sys/kernel/debug/simnic", a.Address, pattern))
	require.NoError(a.tb, err)
	require.NotEmpty(a.tb, paths, "controls of %s that match %s", a.Name, pattern)
	return paths
}

// Set writes a value to every control that matches a pattern.
func (a *Adapter) Set(pattern string, value int64) {
	a.tb.Helper()
	for _, path := range a.Controls(pattern) {
		writeFile(a.tb, path, value)
	}
}

// Unplug takes the physical port down.
func (a *Adapter) Unplug() {
	a.tb.Helper()
	a.Set("port/state", 1)
}

// Plug makes the physical port active again.
func (a *Adapter) Plug() {
	a.tb.Helper()
	a.Set("port/state", 4)
}

// BlackHole makes the counters rise as they do when the packets of one queue pair
// vanish. The timeout is that of the queue pair, as NCCL_IB_TIMEOUT gives it.
func (a *Adapter) BlackHole(timeout int) {
	a.tb.Helper()
	a.Set("black_hole", int64(timeout))
}

// Log makes the driver write a line about the adapter to the kernel's log.
func (a *Adapter) Log(line string) {
	a.tb.Helper()
	writeFile(a.tb, a.Controls("log")[0], line)
}

// Insert gives the port's module a new memory: its lower page, then its upper pages.
func (a *Adapter) Insert(memory []byte) {
	a.tb.Helper()
	require.NoError(a.tb, os.WriteFile(a.Controls("eeprom")[0], memory, 0))
}

// Hang makes commands of a kind wait until [Adapter.Heal] is called or the test
// ends. Start the collector first: a process cannot exit while it waits for one.
func (a *Adapter) Hang(kind Command) {
	a.tb.Helper()
	a.tb.Cleanup(a.Heal)
	a.Set("firmware/"+string(kind)+"/hang", 1)
}

// Fail makes commands of a kind fail with EIO until [Adapter.Heal] is called.
func (a *Adapter) Fail(kind Command) {
	a.tb.Helper()
	a.Set("firmware/"+string(kind)+"/error", 5)
}

// Heal makes every command succeed at once again.
func (a *Adapter) Heal() {
	a.tb.Helper()
	for _, fault := range []string{"error", "delay_us", "hang"} {
		a.Set("firmware/*/"+fault, 0)
	}
}

// AwaitHungCommand waits until some caller waits for a command that hangs.
func (a *Adapter) AwaitHungCommand() {
	a.tb.Helper()
	path := a.Controls("firmware/waiting")[0]
	harness.Eventually(a.tb, "a command of "+a.Name+" to hang", func() bool { return ReadFile(a.tb, path) != "0" })
}

// Commands returns how many commands of a kind have been started.
func (a *Adapter) Commands(kind Command) int {
	a.tb.Helper()
	total := 0
	for line := range strings.Lines(ReadFile(a.tb, a.Controls("firmware/commands")[0])) {
		var name string
		var count int
		_, err := fmt.Sscan(line, &name, &count)
		require.NoError(a.tb, err)
		if matches, _ := filepath.Match(string(kind), name); matches {
			total += count
		}
	}
	return total
}

// BindCounterSets gives a counter set to each thread that makes queue pairs from now on.
func (a *Adapter) BindCounterSets() {
	a.tb.Helper()
	Sh(a.tb, "rdma statistic qp set link %s/1 auto pid on", a.Name)
}

// Holder describes a process that holds a context, a protection domain, a
// completion queue, a memory region of 1 MiB and queue pairs in state RTS.
// SIGUSR1 moves its last queue pair to state ERR.
type Holder struct {
	// Name is the process's name.
	Name       string
	QueuePairs int
	// Threads is the number of threads that each make QueuePairs and then exit.
	// With none, the main thread makes them.
	Threads int
	// DriverType makes queue pairs of the driver's own type, as EFA's are.
	DriverType bool
}

// HolderCommand returns the command line of a holder, which prints "ready" once it has its objects.
func (a *Adapter) HolderCommand(h Holder) []string {
	a.tb.Helper()
	program := filepath.Join(harness.PublicDir(a.tb), h.Name)
	require.NoError(a.tb, os.Symlink(os.Getenv(holderVariable), program))
	kind := "rc"
	if h.DriverType {
		kind = "driver"
	}
	return []string{program, a.verbsFile, kind, strconv.Itoa(h.QueuePairs), strconv.Itoa(h.Threads)}
}

// Hold starts a holder and waits until it has its objects.
func (a *Adapter) Hold(h Holder) *harness.Process {
	a.tb.Helper()
	command := a.HolderCommand(h)
	process := harness.StartProcess(a.tb, exec.Command(command[0], command[1:]...))
	process.WaitLog("ready")
	return process
}

// ReadFile returns the trimmed text of a file, such as one in sysfs.
func ReadFile(tb testing.TB, path string) string {
	tb.Helper()
	text, err := os.ReadFile(path)
	require.NoError(tb, err)
	return strings.TrimSpace(string(text))
}

func writeFile(tb testing.TB, path string, value any) {
	tb.Helper()
	require.NoError(tb, os.WriteFile(path, fmt.Append(nil, value), 0))
}
