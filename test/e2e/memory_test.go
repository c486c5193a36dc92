//go:build linux

package e2e_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

const (
	stateFile     = "ports/1/state"
	physicalFile  = "ports/1/phys_state"
	rateFile      = "ports/1/rate"
	fallsFile     = "ports/1/counters/link_downed"
	onThirdDevice = "rdma.device.name=mlx5_2"
	fullRate      = "400 Gb/sec (4X NDR)"
	halfRate      = "200 Gb/sec (2X NDR)"
)

// node is a host with three adapters, which are too few to be compared with each
// other. Collectors run on it one after another, with one store and one sink.
type node struct {
	t        *testing.T
	host     *hosttest.Host
	adapters [3]*hosttest.Device
	sink     *harness.Sink
	// state is the collector's STATE_DIRECTORY, or empty for no storage.
	state string
	// settings are further settings of the receiver.
	settings  string
	collector *harness.Collector
}

func newNode(t *testing.T) *node {
	t.Helper()
	harness.Binary(t)
	n := &node{t: t, host: hosttest.New(t), sink: harness.NewSink(t), state: harness.PublicDir(t)}
	for i := range n.adapters {
		n.adapters[i] = n.host.MLX5(fmt.Sprint("mlx5_", i))
	}
	n.bootedAgo(24 * time.Hour)
	return n
}

func (n *node) bootedAgo(age time.Duration) {
	n.host.Set("proc/stat", fmt.Sprint("btime ", time.Now().Add(-age).Unix()))
}

// config returns what is laid over the packages' configuration. It replaces the outputs.
func (n *node) config() string {
	settings := "root_path: " + n.host.Root + "\ncollection_interval: 50ms\n" + n.settings
	if n.state == "" {
		settings += "\nstorage: null"
	}
	return n.sink.Config(settings)
}

// start runs a collector, and returns one of its first scrapes.
func (n *node) start(options ...harness.Option) harness.Points {
	n.t.Helper()
	if n.state != "" {
		options = append(options, harness.Env("STATE_DIRECTORY="+n.state))
	}
	n.collector = harness.Start(n.t, n.config(), append(options, harness.Base(harness.Path(n.t, "deploy/linux/config.yaml")))...)
	return n.sink.Next()
}

func (n *node) stop() {
	n.t.Helper()
	require.Zero(n.t, n.collector.Stop())
}

func (n *node) storeFile() string {
	return filepath.Join(n.state, "verdicts", "receiver_rdma_")
}

// awaitStored waits until the store's file has all of texts.
func (n *node) awaitStored(texts ...string) {
	n.t.Helper()
	for _, text := range texts {
		n.collector.Await("the store to have "+text, func() bool {
			data, _ := os.ReadFile(n.storeFile()) // It may not be there yet.
			return bytes.Contains(data, []byte(text))
		})
	}
}

// breakLinks makes the first port down, the second slow and the third flapping.
func (n *node) breakLinks() {
	n.t.Helper()
	n.sink.Next() // A speed is learned from two scrapes.
	n.adapters[0].Set(stateFile, "1: DOWN").Set(physicalFile, "2: Polling")
	n.adapters[1].Set(rateFile, halfRate)
	n.adapters[2].Set(fallsFile, "3")
	n.sink.WaitEvent("rdma.port.down", onFirstDevice, "rdma.fault.reason=no_link")
	n.sink.WaitEvent("rdma.port.degraded", onSecondDevice, "rdma.fault.reason=speed")
	n.sink.WaitEvent("rdma.port.flapping", onThirdDevice, "rdma.fault.reason=falls")
}

var brokenLinks = []string{"mlx5_0 down", "mlx5_1 degraded", "mlx5_2 flapping"}

// holding returns the device and the name of each condition that holds.
func holding(points harness.Points) []string {
	var conditions []string
	for _, p := range points.Find("rdma.port.status") {
		if p.Int != 0 {
			conditions = append(conditions, p.Attrs["rdma.device.name"]+" "+p.Attrs["rdma.port.condition"])
		}
	}
	return conditions
}

// eventsSince returns the device and the name of each event from an index on.
func (n *node) eventsSince(index int) []string {
	var events []string
	for _, e := range n.sink.Events()[index:] {
		events = append(events, e.Attrs["rdma.device.name"]+" "+e.Name)
	}
	return events
}

func TestVerdictsOutlastTheCollector(t *testing.T) {
	t.Parallel()
	reload := func(n *node) { n.collector.Reload(n.config()) }
	for name, c := range map[string]struct {
		noStorage bool
		interrupt func(*node)
	}{
		"reload":                 {interrupt: reload},
		"reload without storage": {interrupt: reload, noStorage: true},
		"restart":                {interrupt: func(n *node) { n.stop(); n.start() }},
		"kill": {interrupt: func(n *node) {
			n.awaitStored(`"no_link"`, `"reason":"speed"`, `"reason":"falls"`)
			// The file has the verdicts before they are committed, which a later write proves.
			n.adapters[2].Set(fallsFile, "77")
			n.awaitStored(`"last":77`)
			n.collector.Kill()
			n.start()
		}},
		"reboot": {interrupt: func(n *node) {
			n.stop()
			n.bootedAgo(30 * time.Second)
			for _, adapter := range n.adapters {
				for _, counter := range []string{
					"link_downed", "port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets", "unicast_xmit_packets", "unicast_rcv_packets",
				} {
					adapter.Set("ports/1/counters/"+counter, "0")
				}
			}
			n.start()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNode(t)
			if c.noStorage {
				n.state = ""
			}
			require.Empty(t, holding(n.start()))
			n.breakLinks()
			require.ElementsMatch(t, brokenLinks, holding(n.sink.Next()))
			scrapes, events := n.sink.Count(), len(n.sink.Events())

			c.interrupt(n)
			n.sink.Next()
			for i := scrapes; i < n.sink.Count(); i++ {
				require.ElementsMatch(t, brokenLinks, holding(n.sink.At(i)), "scrape %d", i)
			}

			n.adapters[0].Set(physicalFile, "5: LinkUp").Set(stateFile, "4: ACTIVE")
			n.adapters[1].Set(rateFile, fullRate)
			n.sink.WaitEvent("rdma.port.up", onFirstDevice)
			n.sink.WaitEvent("rdma.port.recovered", onSecondDevice, "rdma.port.condition=degraded")
			assert.Equal(t, []string{"mlx5_2 flapping"}, holding(n.sink.Next()))

			// Flapping ends with a window that has no fall, and ten minutes are too long to wait.
			n.settings = "health: {flap_window: 1s}"
			reload(n)
			n.sink.WaitEvent("rdma.port.recovered", onThirdDevice, "rdma.port.condition=flapping")
			assert.ElementsMatch(t, []string{"mlx5_0 rdma.port.up", "mlx5_1 rdma.port.recovered", "mlx5_2 rdma.port.recovered"}, n.eventsSince(events))
			assert.Equal(t, n.collector.Lines("Config updated"), n.collector.Warnings(), "the collector warns of nothing but the reloads")
		})
	}
}

func TestAdapterThatIsGoneAfterARestartIsMissing(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	assert.Zero(t, n.start().One(t, "rdma.device.missing").Int)
	n.stop()
	n.adapters[1].Unregister()

	assert.EqualValues(t, 1, n.start().One(t, "rdma.device.missing").Int)
	n.stop()
	assert.EqualValues(t, 1, n.start().One(t, "rdma.device.missing").Int, "it stays missing")

	n.settings = "health: {ignore: [mlx5_1]}"
	n.collector.Reload(n.config())
	assert.Zero(t, n.sink.Next().One(t, "rdma.device.missing").Int)
	n.stop()
	assert.Equal(t, []string{"mlx5_1 rdma.device.removed"}, n.eventsSince(0))
}

func TestReplacedAdapterStartsAfresh(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.start()
	n.breakLinks()
	n.stop()
	// The new adapters have the same speed and counters as those that they replace.
	n.adapters[1].Set("node_guid", "0200:0000:0000:aaaa")
	n.adapters[2].Set("node_guid", "0200:0000:0000:bbbb")

	points := n.start()
	assert.Equal(t, []string{"mlx5_0 down"}, holding(points))
	assert.Zero(t, points.One(t, "rdma.device.missing").Int)
	n.sink.WaitEvent("rdma.port.recovered", onSecondDevice, "rdma.port.condition=degraded")
	n.sink.WaitEvent("rdma.port.recovered", onThirdDevice, "rdma.port.condition=flapping")
}

func TestWithoutStorageCountersShowThatAPortShouldBeUp(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.state = ""
	for _, adapter := range n.adapters[:2] {
		adapter.Set(stateFile, "1: DOWN").Set(physicalFile, "2: Polling")
	}
	// The second port has never had a cable.
	counters, err := os.ReadDir(filepath.Join(n.adapters[1].Path, "ports/1/counters"))
	require.NoError(t, err)
	for _, counter := range counters {
		n.adapters[1].Set("ports/1/counters/"+counter.Name(), "0")
	}

	for range 2 {
		assert.Equal(t, []string{"mlx5_0 down"}, holding(n.start()))
		n.stop()
	}
	assert.Equal(t, []string{"mlx5_0 rdma.port.down", "mlx5_0 rdma.port.down"}, n.eventsSince(0), "each start finds the fault anew")
}

// breakForGood gives a node the faults that do not end with time: the first port is
// down, the second is slow, and the third adapter is gone.
func (n *node) breakForGood() {
	n.host.Set("etc/hostname", "node")
	n.adapters[0].Set(stateFile, "1: DOWN").Set(physicalFile, "2: Polling")
	n.adapters[1].Set(rateFile, halfRate)
	n.adapters[2].Unregister()
}

// The file is the database that the release b125b33 left on such a node. It must never be changed.
func TestStoreOfTheFirstReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.breakForGood()
	packed, err := os.Open("testdata/verdicts-1.db.gz")
	require.NoError(t, err)
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	require.NoError(t, err)
	database, err := io.ReadAll(unpacked)
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(filepath.Dir(n.storeFile()), 0o700))
	require.NoError(t, os.WriteFile(n.storeFile(), database, 0o600))

	points := n.start()
	assert.Equal(t, []string{"mlx5_0 down", "mlx5_1 degraded"}, holding(points))
	points.One(t, "rdma.device.vanished", onThirdDevice, "rdma.fault.scope=node")
	n.stop()
	assert.Empty(t, n.eventsSince(0))
	assert.Empty(t, n.collector.Warnings())
}

func TestStoreIsReadOnceThePreviousCollectorLetsGo(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.start()
	n.breakLinks()
	n.stop()
	held, err := os.Open(n.storeFile())
	require.NoError(t, err)
	defer held.Close()
	require.NoError(t, syscall.Flock(int(held.Fd()), syscall.LOCK_EX))

	require.NotContains(t, holding(n.start()), "mlx5_1 degraded")
	require.NoError(t, syscall.Flock(int(held.Fd()), syscall.LOCK_UN))
	n.collector.Await("the stored faults", func() bool { return slices.Equal(brokenLinks, holding(n.sink.Next())) })
}
