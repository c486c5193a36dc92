//go:build lab

package deploy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

func containerOf(t *testing.T, values string) corev1.Container {
	t.Helper()
	return decode[appsv1.DaemonSet](t, render(t, "test", values)["DaemonSet"]).Spec.Template.Spec.Containers[0]
}

// variablesOf leaves out the variables whose values come from the kubelet.
func variablesOf(container corev1.Container) (variables []string) {
	for _, v := range container.Env {
		if v.ValueFrom == nil {
			variables = append(variables, v.Name+"="+v.Value)
		}
	}
	return variables
}

func peakMiB(t *testing.T, collector *harness.Collector) int64 {
	t.Helper()
	_, peak, _ := strings.Cut(read(t, fmt.Sprintf("/proc/%d/status", collector.PID())), "VmHWM:")
	var kilobytes int64
	_, err := fmt.Sscan(peak, &kilobytes)
	require.NoError(t, err)
	return kilobytes >> 10
}

func TestChartSetsTheRuntimeForItsLimit(t *testing.T) {
	for values, want := range map[string]struct{ limit, variables string }{
		"":                                     {"512Mi", "GOGC=200 GOMAXPROCS=1 GOMEMLIMIT=307MiB"},
		"maxDevices: 8":                        {"512Mi", "GOGC=200 GOMAXPROCS=1 GOMEMLIMIT=307MiB"},
		"maxDevices: 1280":                     {"1536Mi", "GOGC=200 GOMAXPROCS=1 GOMEMLIMIT=921MiB"},
		"resources: {limits: {memory: 200Mi}}": {"200Mi", "GOGC=200 GOMAXPROCS=1 GOMEMLIMIT=120MiB"},
		"resources: {limits: {memory: 1G}}":    {"1G", "GOGC=200 GOMAXPROCS=1 GOMEMLIMIT=571MiB"},
		"resources: {limits: {memory: 1073741824}}":                {"1073741824", "GOGC=200 GOMAXPROCS=1 GOMEMLIMIT=614MiB"},
		"{maxDevices: 1280, resources: {limits: {memory: 2.5Gi}}}": {"2560Mi", "GOGC=200 GOMAXPROCS=1 GOMEMLIMIT=1536MiB"},
		"{maxDevices: 1280, resources: {limits: {memory: null}}}":  {"0", "GOGC=200 GOMAXPROCS=1"},
		"{maxDevices: , resources: }":                              {"0", "GOGC=200 GOMAXPROCS=1"},
		"env: [{name: GOGC, value: '400'}]":                        {"512Mi", "GOGC=400 GOMAXPROCS=1 GOMEMLIMIT=307MiB"},
	} {
		container := containerOf(t, values)
		assert.Equal(t, want.limit, container.Resources.Limits.Memory().String(), values)
		assert.Equal(t, want.variables, strings.Join(variablesOf(container), " "), values)
	}
}

// Kubernetes refuses a container whose request is above its limit.
func TestChartRaisesEveryContainersLimit(t *testing.T) {
	m := render(t, "test", "{maxDevices: 1280, resources: {requests: {memory: 1Gi}}, statusFile: {publishOnNode: true}}")
	pod := decode[appsv1.DaemonSet](t, m["DaemonSet"]).Spec.Template.Spec
	require.Len(t, pod.InitContainers, 2)
	for _, container := range pod.InitContainers {
		assert.Equal(t, pod.Containers[0].Resources, container.Resources, container.Name)
	}
}

// With -v, this prints the peaks in docs/performance.md.
func TestManyDevicesFitInMemory(t *testing.T) {
	const (
		most, interval = 1280, 5 * time.Second
		// The kernel charges a page for each file that stays open, of 32,768 at most.
		openFilesMiB = 128
	)
	host := hosttest.New(t)
	adapters := addAdapters(host, most)
	// Each cable is pulled once the last one shows, so each takes a whole scrape.
	check := func(t *testing.T, collector *harness.Collector, metrics string, devices int, limitMiB int64) {
		t.Helper()
		for i, adapter := range adapters[:2] {
			adapter.Replace("ports/1/state", "1: DOWN")
			defer adapter.Replace("ports/1/state", "4: ACTIVE")
			harness.Eventually(t, "a whole scrape", func() bool {
				ports := harness.Scrape(t, metrics, "rdma_port_up").Find("rdma_port_up")
				return len(ports) == devices && ports.One(t, "", fmt.Sprint("rdma_device_name=mlx5_", i)).Int == 0
			})
		}
		assert.Empty(t, collector.Lines(refusing))
		assert.Less(t, peakMiB(t, collector), limitMiB-openFilesMiB)
		t.Log(peakMiB(t, collector), "MiB at the peak, of", limitMiB)
	}

	t.Run("the package", func(t *testing.T) {
		metrics := harness.FreeAddress(t)
		collector := harness.Start(t, fmt.Sprintf(`
receivers: {rdma: {root_path: %q, collection_interval: %v, timeout: 1m}}
processors: {memory_limiter: {check_interval: 1s}}`, host.Root, interval),
			harness.Base(harness.Path(t, "deploy/linux/config.yaml")), harness.AsService(t), harness.Env("RDMA_LISTEN="+metrics))
		check(t, collector, metrics, most, 1024)
	})
	t.Run("the chart with maxDevices", func(t *testing.T) {
		collector, metrics := startChart(t, host, interval, fmt.Sprint("maxDevices: ", most))
		check(t, collector, metrics, most, 1536)
	})
	t.Run("the chart's default", func(t *testing.T) {
		host := hosttest.New(t)
		adapters = addAdapters(host, 256)
		collector, metrics := startChart(t, host, interval, "")
		check(t, collector, metrics, len(adapters), 512)
	})
}
