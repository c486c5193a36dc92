//go:build lab

package lab_test

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// exclusiveGuest sets the mode first, since it cannot change once a second namespace exists.
var exclusiveGuest = lab.Guest{Movable: true, Setup: "rdma system set netns exclusive"}

// sandbox is what the kernel knows of a pod: a process in a pod's cgroup and in
// a network namespace that nothing else holds.
type sandbox struct {
	*harness.Process
	uid, device string
}

var sandboxesStarted int

// startSandboxes gives each device a sandbox of its own.
func startSandboxes(t *testing.T, devices ...string) []sandbox {
	t.Helper()
	var sandboxes []sandbox
	var attach, move, detach strings.Builder
	for _, device := range devices {
		sandboxesStarted++
		pause := exec.Command("sleep", "infinity")
		pause.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
		s := sandbox{
			Process: harness.StartProcess(t, pause),
			uid:     fmt.Sprintf("00000000-0000-4000-8000-%012d", sandboxesStarted),
			device:  device,
		}
		cgroup := "/sys/fs/cgroup/kubepods/pod" + s.uid
		require.NoError(t, os.MkdirAll(cgroup, 0o755))
		require.NoError(t, os.WriteFile(cgroup+"/cgroup.procs", fmt.Append(nil, s.PID()), 0))
		fmt.Fprintln(&attach, "netns attach", s.uid, s.PID())
		fmt.Fprintln(&move, "dev set", device, "netns", s.uid)
		fmt.Fprintln(&detach, "netns delete", s.uid)
		sandboxes = append(sandboxes, s)
	}
	lab.Sh(t, "ip -batch - <<<'%s'; rdma -b - <<<'%s'; ip -batch - <<<'%s'", &attach, &move, &detach)
	return sandboxes
}

// awaitOwners waits for a scrape that has each sandbox's device on its pod, and no other pod.
func awaitOwners(sink *harness.Sink, devices int, sandboxes []sandbox) {
	sink.Wait("each device to be with its owner", func(points harness.Points) bool {
		ports := points.Find("rdma.port.packets", "network.io.direction=transmit")
		return len(ports) == devices && len(points.Values("k8s.pod.uid")) == len(sandboxes) &&
			!slices.ContainsFunc(sandboxes, func(s sandbox) bool {
				return len(ports.Find("", "rdma.device.name="+s.device, "k8s.pod.uid="+s.uid)) != 1
			})
	})
}

// awaitReturn waits until the host has a number of devices again.
func awaitReturn(t *testing.T, devices int) {
	t.Helper()
	harness.Eventually(t, "the devices to return", func() bool { return len(lab.Statistics(t)) == devices })
}

// addDevices makes rxe0 and on, in pairs, and returns their names.
func addDevices(t *testing.T, count int) []string {
	t.Helper()
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("rxe", i)
		if i%2 == 0 {
			lab.AddPair(t, i/2)
		}
	}
	return names
}

func TestExclusiveDevices(t *testing.T) {
	lab.OnEachKernel(t, exclusiveGuest, func(t *testing.T) { //nolint:thelper // This is the test itself.
		devices := addDevices(t, 10)
		t.Run("replaced", func(t *testing.T) { testPodReplacedBetweenScrapes(t, len(devices)) })
		t.Run("no pod", func(t *testing.T) { testNamespaceWithoutAPod(t, len(devices)) })
		t.Run("capture", func(t *testing.T) { testCaptureOfAPodsDevice(t, len(devices)) })
		t.Run("privilege", testExclusivePrivilege)
		t.Run("churn", func(t *testing.T) { testNamespaceChurn(t, devices) })
	})
}

// The kernel gives a namespace the lowest free inode, so a pod's successor
// usually gets the same one. That is likeliest before any other has been made.
func testPodReplacedBetweenScrapes(t *testing.T, devices int) {
	t.Helper()
	start := func() (pod sandbox, namespace string) {
		pod = startSandboxes(t, "rxe0")[0]
		namespace, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", pod.PID()))
		require.NoError(t, err)
		return pod, namespace
	}
	first, before := start()
	collector, sink := harness.Run(t, "collection_interval: 10s\ntimeout: 1m")
	require.Equal(t, []string{first.uid}, sink.At(0).Values("k8s.pod.uid"))

	var second sandbox
	var after string
	var next int
	betweenScrapes(t, collector, func() {
		first.Stop()
		awaitReturn(t, devices)
		second, after = start()
		next = sink.Count()
	})
	t.Logf("%s was replaced by %s", before, after)

	points := sink.At(next)
	assert.Equal(t, []string{second.uid}, points.Values("k8s.pod.uid"))
	assert.Equal(t, lab.Statistics(t, fmt.Sprintf("nsenter --net --target %d", second.PID()))["rxe0"],
		hardwareCounters(t, points.Find("", "k8s.pod.uid="+second.uid)))
	assert.Empty(t, collector.Warnings())
	second.Stop()
	awaitReturn(t, devices)
}

func testNamespaceWithoutAPod(t *testing.T, devices int) {
	t.Helper()
	collector, sink := harness.Run(t, unhurried)
	sends := []string{"rdma.device.name=rxe0", "rdma.counter.name=rdma_sends"}
	lab.PingPong(t, "rxe0", "rxe1", 5)
	before := sink.Next().One(t, "rdma.driver.counter", sends...)

	betweenScrapes(t, collector, func() {
		lab.Sh(t, "ip netns add bare; ip -n bare link set lo up; rdma dev set rxe0 netns bare; rdma dev set rxe1 netns bare")
	})
	lab.PingPong(t, "rxe0", "rxe1", 20, "ip netns exec bare")
	require.NotContains(t, lab.Statistics(t), "rxe0")
	points := sink.Next()
	for device, want := range lab.Statistics(t, "ip netns exec bare") {
		assert.Equal(t, want, hardwareCounters(t, points.Find("", "rdma.device.name="+device)), device)
	}
	assert.Len(t, points.Find("rdma.port.up", "!rdma.workload.kind"), devices)

	betweenScrapes(t, collector, func() {
		lab.Sh(t, "ip netns delete bare")
		awaitReturn(t, devices)
	})
	for _, after := range []harness.Points{points, sink.Next()} {
		point := after.One(t, "rdma.driver.counter", sends...)
		assert.Equal(t, before.Int+20, point.Int)
		assert.Equal(t, before.Start, point.Start, "a device that moves keeps its start")
	}
	assert.Empty(t, collector.Warnings())
}

func testExclusivePrivilege(t *testing.T) {
	pod := startSandboxes(t, "rxe0")[0]
	for _, test := range []struct {
		name         string
		capabilities []string
		missing      string
	}{
		{"none", nil, "SYS_PTRACE"},
		{"admin", []string{"sys_admin"}, "SYS_PTRACE"},
		{"ptrace", []string{"sys_ptrace"}, "SYS_ADMIN"},
		{"both", []string{"sys_admin", "sys_ptrace"}, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			// Optics and LLDP would each ask for a capability of their own.
			collector, sink := harness.Run(t, unhurried+"\noptics: {enabled: false}\nlldp: {enabled: false}", asNobodyWith(test.capabilities...))
			points := sink.At(3)
			assert.Equal(t, lab.Statistics(t)["rxe1"], hardwareCounters(t, points.Find("", "rdma.device.name=rxe1")))
			assert.Equal(t, test.missing == "", sourceUp(t, points, "namespaces"))
			if test.missing == "" {
				inside := lab.Statistics(t, fmt.Sprintf("nsenter --net --target %d", pod.PID()))
				assert.Equal(t, inside["rxe0"], hardwareCounters(t, points.Find("", "k8s.pod.uid="+pod.uid)))
				assert.Empty(t, collector.Lines("remedy"))
				return
			}
			assert.Empty(t, points.Find("", "rdma.device.name=rxe0"))
			advice := collector.Lines("remedy")
			require.Len(t, advice, 1)
			assert.Contains(t, advice[0], test.missing)
		})
	}
}

func testNamespaceChurn(t *testing.T, devices []string) {
	t.Helper()
	// Scrapes follow each other closely, so that namespaces also end in the middle of one.
	collector, sink := harness.Run(t, "collection_interval: 500ms\ntimeout: 1m")
	round := func() harness.Points {
		sandboxes := startSandboxes(t, devices...)
		awaitOwners(sink, len(devices), sandboxes)
		for _, s := range sandboxes {
			s.Stop()
		}
		// The devices return only if the collector holds nothing of their namespaces.
		awaitOwners(sink, len(devices), nil)
		return sink.Next()
	}
	awaitOwners(sink, len(devices), nil)
	series := seriesOf(sink.Next())
	round() // The first round starts the threads and opens the sockets that stay.
	before := holdingsOf(t, collector)

	var last harness.Points
	for range 100 / len(devices) {
		last = round()
	}

	assert.Equal(t, series, seriesOf(last))
	after := holdingsOf(t, collector)
	t.Logf("before: %+v, after: %+v", before, after)
	assert.LessOrEqual(t, after.files, before.files)
	// A thread and two sockets may stay idle for each device that was ever read at the same moment.
	assert.LessOrEqual(t, after.threads, before.threads+len(devices))
	assert.LessOrEqual(t, after.sockets, before.sockets+2*len(devices))
	assertWarnedOnlyOfMoves(t, collector)
}

type holdings struct{ files, sockets, threads int }

// holdingsOf counts what the collector keeps between scrapes, which is the least
// of many samples. All its threads must then be in our network namespace.
func holdingsOf(t *testing.T, collector *harness.Collector) holdings {
	t.Helper()
	own, err := os.Readlink("/proc/self/ns/net")
	require.NoError(t, err)
	least := holdings{math.MaxInt, math.MaxInt, math.MaxInt}
	samples := 0
	collector.Await("every thread to be in our namespace", func() bool {
		threads, descriptors := threadNamespaces(t, collector), collector.Descriptors()
		if slices.ContainsFunc(threads, func(namespace string) bool { return namespace != own }) {
			return false
		}
		sockets := strings.Count(strings.Join(descriptors, " "), "socket:[")
		least = holdings{min(least.files, len(descriptors)-sockets), min(least.sockets, sockets), min(least.threads, len(threads))}
		samples++
		return samples == 15
	})
	return least
}

func seriesOf(points harness.Points) []string {
	var series []string
	for _, p := range points {
		series = append(series, fmt.Sprint(p.Name, p.Attrs, p.Resource))
	}
	slices.Sort(series)
	return series
}

// threadNamespaces returns the network namespace of each of the collector's threads.
func threadNamespaces(t *testing.T, collector *harness.Collector) []string {
	t.Helper()
	links, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/ns/net", collector.PID()))
	require.NoError(t, err)
	var namespaces []string
	for _, link := range links {
		if namespace, err := os.Readlink(link); err == nil {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}
