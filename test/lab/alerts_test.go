//go:build lab

package lab_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// TestIncidentsOnSimulatedAdapters follows the faults that need a kernel, from the
// adapter to the text of its alert. Package monitoring has those that a tree of files can show.
func TestIncidentsOnSimulatedAdapters(t *testing.T) {
	t.Parallel()
	lab.Run(t, lab.Guest{SimNIC: true}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		// The adapters and their users come first, so that the collector allows them no time to start.
		users := map[*lab.Adapter]*harness.Process{}
		add := func(slot int, layer lab.LinkLayer, functions int) *lab.Adapter {
			adapter := lab.AddAdapter(t, slot, layer, functions)
			used := adapter
			if functions > 0 {
				used = adapter.Functions[0]
			}
			users[adapter] = used.Hold(lab.Holder{Name: "on_" + used.Name, QueuePairs: 1})
			return adapter
		}
		dead, slow, paused := add(1, lab.InfiniBand, 1), add(2, lab.InfiniBand, 0), add(3, lab.Ethernet, 0)
		pulled, badSlot, faulty := add(4, lab.InfiniBand, 1), add(5, lab.InfiniBand, 0), add(lab.AERSlot, lab.InfiniBand, 0)
		paused.Set("pfc", 1<<3)
		disguiseSlot(t, slow)

		prometheus := harness.StartAlerting(t, 3*time.Second, "")
		collector := harness.Start(t, "receivers: {rdma: {collection_interval: 3s, timeout: 3s, tags: {rack: r12}, resource_attributes: {host.name: {override_value: node1}}}}",
			harness.Base(harness.Path(t, "examples/prometheus-otlp.yaml")), harness.Env("PROMETHEUS_URL="+prometheus.URL, "STATE_DIRECTORY="+t.TempDir()))
		alerts := prometheus.AlertsOf(t, "node1")
		alerts.WaitQuery(`rdma_workload_object_count{rdma_object_type="ctx"}`, len(users))
		alerts.WaitQuery("rdma_pfc_pause_time_seconds_total", 2)
		require.Empty(t, alerts.History(), "the adapters are healthy")

		dead.Fail(lab.AnyCommand)
		slow.Set("pcie/lanes", 4)
		injectFatalError(t, faulty, faulty.Address)
		injectFatalError(t, badSlot, filepath.Base(rootPort(t, badSlot)))
		betweenScrapes(t, collector, func() {
			pulled.Unplug()
			users[pulled].Stop() // It dies of the fault.
		})
		storm(t, alerts, paused)

		var fired []string
		for _, want := range []struct {
			incident, alert string
			adapter, used   *lab.Adapter
			says, cause     string
		}{
			{"a port is paused 98% of the time", "RDMAPauseShareHigh", paused, paused, "is held up by pause frames", "paused. What to do: look for congestion"},
			{"a cable is pulled and a job dies", "RDMAPortDown", pulled, pulled.Functions[0], "is down", "no_link. What to do: check the cable"},
			{"PCIe trains low", "RDMAPortDegraded", slow, slow, "is slower than it should be", "pcie. What to do: reseat the adapter"},
			{"the slot reports a fatal PCIe error", "RDMAPortFailing", badSlot, badSlot, "works, but is going bad", "pcie. What to do: reseat the adapter"},
			{"the adapter reports a fatal PCIe error", "RDMAPortFailing", faulty, faulty, "works, but is going bad", "pcie. What to do: reseat the adapter"},
			{"the firmware is dead", "RDMAPortUnresponsive", dead, dead.Functions[0], "does not answer", "firmware. What to do: look in the kernel log"},
		} {
			fired = append(fired, want.alert+" "+want.adapter.Name)
			t.Run(want.incident, func(t *testing.T) {
				alert := prometheus.AlertsOf(t, "node1").Firing(want.alert, "rdma_device_name="+want.adapter.Name, "rack=r12")
				assert.Equal(t, want.adapter.Name+" port 1 on node1 "+want.says+".", alert.Annotations.Summary)
				assert.Contains(t, alert.Annotations.Description, "Cause: "+want.cause)
				assert.Contains(t, alert.Annotations.Description, "when the fault began: process/on_"+want.used.Name+".")
			})
		}

		assert.NotEmpty(t, alerts.Query("rdma_device_read_errors_total > 0").Find("", "rdma_device_name="+dead.Name))
		assert.Empty(t, alerts.Query(`ALERTS{alertname="RDMAReadsFailing"}`).Find("", "rdma_device_name="+dead.Name), "the verdict explains the failed reads")
		assert.ElementsMatch(t, fired, alerts.History(), "each fault has one alert")

		dead.Heal()
		slow.Set("pcie/lanes", 16)
		pulled.Set("port/state", 4)
		alerts.Await("the alerts on the repaired adapters to end", func() bool {
			return !slices.ContainsFunc(alerts.Active(), func(a harness.Alert) bool {
				return slices.Contains([]string{"RDMAPortUnresponsive", "RDMAPortDegraded", "RDMAPortDown"}, a.Labels["alertname"])
			})
		})
	})
}

// storm keeps a port paused for 98% of the time, until an alert has noticed.
func storm(t *testing.T, alerts harness.Alerts, adapter *lab.Adapter) {
	t.Helper()
	began := time.Now()
	alerts.Await("the pauses to be noticed", func() bool {
		adapter.Set("ethtool/rx_prio3_pause_duration", time.Since(began).Microseconds()*98/100)
		return len(alerts.Query(`ALERTS{alertname="RDMAPauseShareHigh"}`)) > 0
	})
}

// rootPort returns the directory of the PCIe port above an adapter.
func rootPort(t *testing.T, adapter *lab.Adapter) string {
	t.Helper()
	function, err := filepath.EvalSymlinks("/sys/bus/pci/devices/" + adapter.Address)
	require.NoError(t, err)
	return filepath.Dir(function)
}

// disguiseSlot makes the port above an adapter look like Intel's. The receiver does
// not judge the speed of a link to one of QEMU's ports, whose limits are made up.
func disguiseSlot(t *testing.T, adapter *lab.Adapter) {
	t.Helper()
	lab.Sh(t, "echo 0x8086 >/run/vendor; mount --bind /run/vendor %s/vendor", rootPort(t, adapter))
}

// injectFatalError makes one end of an adapter's PCIe link report a data link protocol
// error. If that end is the adapter, the kernel counts the error only at the root port.
func injectFatalError(t *testing.T, adapter *lab.Adapter, reporter string) {
	t.Helper()
	// This is the kernel's struct aer_error_inj: the address, then the status of uncorrected errors.
	injection := make([]byte, 32)
	_, err := fmt.Sscanf(reporter, "0000:%x:%x.%x", &injection[0], &injection[1], &injection[2])
	require.NoError(t, err)
	binary.LittleEndian.PutUint32(injection[4:], 1<<4)
	lab.Sh(t, "modprobe aer_inject")
	require.NoError(t, os.WriteFile("/dev/aer_inject", injection, 0))
	total := filepath.Join(rootPort(t, adapter), "aer_rootport_total_err_fatal")
	harness.Eventually(t, "the kernel to count the error", func() bool { return lab.ReadFile(t, total) == "1" })
}
