//go:build linux

package receiver

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/nldevtest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/machine"
)

// spy returns a function that lists what below dir had one of the inotify events
// since the last call, as the kernel saw it.
func spy(t *testing.T, dir string, events uint32) func() []string {
	t.Helper()
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	require.NoError(t, err)
	t.Cleanup(func() { unix.Close(fd) })
	dirs := map[uint32]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			var watch int
			watch, err = unix.InotifyAddWatch(fd, path, events)
			dirs[uint32(watch)], _ = filepath.Rel(dir, path)
		}
		return err
	}))
	drain := func() (paths []string) {
		buf := make([]byte, 1<<20)
		n, _ := unix.Read(fd, buf)
		for buf = buf[:max(n, 0)]; len(buf) > 0; {
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(buf[12:])
			name := strings.TrimRight(string(buf[unix.SizeofInotifyEvent:end]), "\x00")
			paths, buf = append(paths, filepath.Join(dirs[binary.NativeEndian.Uint32(buf)], name)), buf[end:]
		}
		return paths
	}
	drain()
	return drain
}

func TestWhatIsExcludedIsNeverOpened(t *testing.T) {
	host := hosttest.New(t)
	included, excluded, unlisted := host.MLX5("mlx5_0"), host.MLX5("mlx5_bond_0"), host.MLX5("other0")
	excluded.VirtualFunction("mlx5_1")
	opened := []func() []string{spy(t, included.Path, unix.IN_OPEN), spy(t, excluded.Path, unix.IN_OPEN), spy(t, unlisted.Path, unix.IN_OPEN)}

	got := newRig(t, host.Root, `{devices: {include: ["mlx5_*"], exclude: ["*bond*"]}, counters: {exclude: [port_xmit_wait, "roce_*", port_rcv_data]}}`).scrape()
	assert.Len(t, got.Of("rdma.device.info"), 2)
	assert.Empty(t, got.Of("rdma.port.io", "receive"))
	files := opened[0]()
	assert.Contains(t, files, "ports/1/counters/port_xmit_data")
	for _, name := range []string{"counters/port_xmit_wait", "counters/port_rcv_data", "hw_counters/roce_adp_retrans", "hw_counters/lifespan"} {
		assert.NotContains(t, files, "ports/1/"+name)
	}
	assert.Empty(t, opened[1]())
	assert.Empty(t, opened[2]())
}

func TestSteadyScrapeReadsEachValueOnceAndOpensNothing(t *testing.T) {
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0")
	r := newRig(t, host.Root, "")
	r.scrape()
	r.scrape() // This opens the directories of a copy, to watch them for edits.
	opened, read := spy(t, d.PCI.Path, unix.IN_OPEN), spy(t, d.Path, unix.IN_ACCESS)
	opened() // The second spy has opened the directories.
	r.scrape()

	assert.Empty(t, opened())
	files := read()
	assert.Len(t, files, hosttest.MLX5Counters+4)
	assert.Subset(t, files, []string{"ports/1/state", "ports/1/phys_state", "ports/1/rate", "ports/1/lid"})
	assert.Equal(t, "ports/1/state", files[0])
	assert.Equal(t, "ports/1/hw_counters/rx_write_requests", files[len(files)-31], "it fills the kernel's cache for the others")
}

// only returns a configuration that disables all but one metric, and all events.
func only(s schema, metric string) string {
	var b strings.Builder
	b.WriteString("metrics:\n")
	for name := range s.Metrics {
		fmt.Fprintf(&b, "  %s: {enabled: %t}\n", name, name == metric)
	}
	b.WriteString("events:\n")
	for name := range s.Events {
		fmt.Fprintf(&b, "  %s: {enabled: false}\n", name)
	}
	return b.String()
}

func TestBesideTheEvidenceOnlyTheCountersOfEnabledMetricsAreRead(t *testing.T) {
	evidence := []string{
		"ports/1/state", "ports/1/phys_state", "ports/1/rate", "ports/1/lid", "ports/1/counters/link_downed",
		"ports/1/counters/port_rcv_data", "ports/1/counters/port_xmit_data",
		"ports/1/counters/port_rcv_packets", "ports/1/counters/port_xmit_packets",
		"ports/1/counters/symbol_error", "ports/1/counters/port_rcv_errors",
		"ports/1/counters/link_error_recovery", "ports/1/counters/local_link_integrity_errors",
		"ports/1/hw_counters/local_ack_timeout_err", "ports/1/hw_counters/req_transport_retries_exceeded",
		"ports/1/hw_counters/packet_seq_err", "ports/1/hw_counters/implied_nak_seq_err", "ports/1/hw_counters/roce_adp_retrans", "ports/1/hw_counters/req_cqe_error",
		"node_guid", "board_id",
	}
	s := loadSchema(t)
	for metric, more := range map[string][]string{
		"rdma.source.up":      nil,
		"rdma.port.status":    nil,
		"rdma.symbol_error":   nil,
		"rdma.port_xmit_wait": {"ports/1/counters/port_xmit_wait"},
		"rdma.out_of_buffer":  {"ports/1/hw_counters/out_of_buffer"},
	} {
		host := hosttest.New(t)
		d := host.MLX5("mlx5_0")
		r := newRig(t, host.Root, only(s, metric))
		r.scrape()
		read := spy(t, d.Path, unix.IN_ACCESS)
		r.scrape()
		assert.ElementsMatch(t, slices.Concat(evidence, more), read(), metric)
	}
}

func TestNoMetricDependsOnAnotherBeingEnabled(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0").Set("ports/1/counters/symbol_error", "65535").Set("ports/1/hw_counters/other", "1").
		Set("tc/1/traffic_class", "Global tclass=106")
	host.Device("bnxt_re0").Port(1).Set("hw_counters/active_qps", "1")
	all, s := newRig(t, host.Root, "").scrape(), loadSchema(t)
	for _, metric := range all.Names() {
		t.Run(metric, func(t *testing.T) {
			alone := newRig(t, host.Root, only(s, metric)).scrape()
			require.Len(t, alone, len(all.Of(metric)))
			for i, want := range all.Of(metric) {
				assert.Equal(t, want.Attributes, alone[i].Attributes)
				assert.Equal(t, want.Value, alone[i].Value)
			}
		})
	}
}

// kernelWithJob has the device mlx5_0, on which Slurm job 7 holds an object of every type.
func kernelWithJob(host *hosttest.Host, iface string) *nldevtest.Kernel {
	host.Process(7, hosttest.JobCgroup(7))
	objects := map[nldev.ObjectType][]nldev.Object{}
	for _, t := range []nldev.ObjectType{nldev.Context, nldev.PD, nldev.CQ, nldev.MR, nldev.SRQ, nldev.CMID, nldev.QP} {
		objects[t] = []nldev.Object{{ID: 1, PID: 7}}
	}
	port := nldevtest.Port{Port: nldev.Port{State: 4, Interface: iface}}
	return &nldevtest.Kernel{Devices: []nldevtest.Device{{Name: "mlx5_0", Ports: map[int]nldevtest.Port{1: port}, Objects: objects}}}
}

func withNetlink(kernel *nldevtest.Kernel) func(*machine.Machine) {
	return func(m *machine.Machine) {
		m.Kernel.Netlink, m.OwnProcesses = kernel.Dial, proc.NewResolver(m.Tree.Abs("../proc"))
	}
}

func TestWhichListsEthtoolCallsAndPCIeReadsEachMetricCauses(t *testing.T) {
	const evidence = "ethtool Summary ctx pd qp cm_id CounterSets " +
		"current_link_speed current_link_width aer_dev_correctable aer_dev_nonfatal aer_dev_fatal"
	more := map[string]string{
		"rdma.source.up":             "",
		"rdma.port.status":           "",
		"rdma.workload.object.count": " cq mr srq",
		"rdma.workload.memory.usage": " mr",
	}
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0").Set("ports/1/link_layer", "Ethernet")
	pcieReads := spy(t, filepath.Dir(filepath.Dir(d.Path)), unix.IN_ACCESS)
	s := loadSchema(t)
	for metric := range more {
		var got sync.Map
		kernel := kernelWithJob(host, "eth0")
		kernel.Intercept = func(r nldevtest.Request) syscall.Errno {
			if slices.Contains([]nldevtest.Method{nldevtest.Summary, nldevtest.Objects, nldevtest.CounterSets}, r.Method) {
				got.Store(cmp.Or(string(r.Type), string(r.Method)), true)
			}
			return 0
		}
		r := newRig(t, host.Root, only(s, metric)+"workloads: {list_objects: always}", withNetlink(kernel), func(m *machine.Machine) {
			m.Kernel.Ethtool = func() (ethtool.Socket, error) {
				got.Store("ethtool", true)
				return nil, syscall.EIO
			}
		})
		r.scrape()
		reads := slices.DeleteFunc(pcieReads(), func(name string) bool {
			return !strings.HasPrefix(name, "current_link") && !strings.HasPrefix(name, "aer_")
		})
		for name := range got.Range {
			reads = append(reads, name.(string))
		}
		assert.ElementsMatch(t, strings.Fields(evidence+more[metric]), reads, metric)
	}
}
