//go:build lab && linux

package lab_test

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// counterSource is a collector that reads hardware counters in one way.
type counterSource struct {
	name string
	*harness.Collector
	sink *harness.Sink
}

func startCounterSource(t *testing.T, name, settings string, options ...harness.Option) counterSource {
	t.Helper()
	collector, sink := harness.Run(t, "collection_interval: 1s\ntimeout: 1m\n"+settings, options...)
	return counterSource{name, collector, sink}
}

func (s counterSource) keepsCounterFiles() bool {
	return slices.ContainsFunc(s.Descriptors(), func(path string) bool { return strings.Contains(path, "/hw_counters/") })
}

// scrapeEqualToKernel returns a scrape, having compared each of its counters with `rdma -j statistic`.
func (s counterSource) scrapeEqualToKernel(t *testing.T) harness.Points {
	t.Helper()
	var want map[string]map[string]int64
	var points harness.Points
	// A late retransmission could move a counter between the two readings.
	harness.Eventually(t, "the counters to rest", func() bool {
		want, points = lab.Statistics(t), s.sink.Next()
		return reflect.DeepEqual(want, lab.Statistics(t))
	})
	require.Equal(t, slices.Sorted(maps.Keys(want)), points.Values("rdma.device.name"), s.name)
	for device, counters := range want {
		require.GreaterOrEqual(t, len(counters), 15)
		port, generic := points.Find("", "rdma.device.name="+device, "rdma.port.number=1"), 0
		for name, value := range counters {
			found := port.Find("rdma.driver.counter", "rdma.counter.name="+name)
			generic += len(found)
			assert.Equal(t, value, append(found, port.Find("rdma."+name)...).One(t, "").Int, "%s of %s by %s", name, device, s.name)
		}
		assert.Len(t, port.Find("rdma.driver.counter"), generic, "counters that the kernel lacks")
		assert.Equal(t, counters["sent_pkts"], port.One(t, "rdma.port.packets", "network.io.direction=transmit").Int)
		assert.Equal(t, counters["rcvd_pkts"], port.One(t, "rdma.port.packets", "network.io.direction=receive").Int)
		assert.Empty(t, port.Find("rdma.port.io"), "rxe counts no bytes")
		assert.EqualValues(t, 1, port.One(t, "rdma.port.up").Int)
	}
	return points
}

func messagesSent(t *testing.T, points harness.Points, device string) harness.Point {
	t.Helper()
	return points.One(t, "rdma.driver.counter", "rdma.device.name="+device, "rdma.counter.name=rdma_sends")
}

func guestBootTime(t *testing.T) time.Time {
	t.Helper()
	seconds, err := strconv.ParseInt(lab.Sh(t, "sed -n 's/^btime //p' /proc/stat"), 10, 64)
	require.NoError(t, err)
	return time.Unix(seconds, 0)
}

// The subtests are the steps of one story, and share its boot.
func TestCountersEqualTheKernels(t *testing.T) {
	lab.OnEachKernel(t, lab.Guest{}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		lab.AddPair(t, 0)
		lab.PingPong(t, "rxe0", "rxe1", 20)
		netlink := startCounterSource(t, "netlink", "")
		sysfs := startCounterSource(t, "sysfs", "netlink: {enabled: false}")
		sources, boot := []counterSource{netlink, sysfs}, guestBootTime(t)

		t.Run("traffic", func(t *testing.T) {
			lab.PingPong(t, "rxe0", "rxe1", 30)
			// Writes go one way, so that the two directions and devices differ.
			server := lab.Background(t, "exec ib_write_bw -d rxe0 -x 1 -n 10 -s 8192 -F")
			server.Await("the server to listen", func() bool { return lab.Sh(t, "ss -Hltn sport 18515") != "" })
			lab.Sh(t, "ib_write_bw -d rxe1 -x 1 -n 10 -s 8192 -F 127.0.0.1")
			server.Wait()
			counters := lab.Statistics(t)["rxe0"]
			require.NotEqual(t, counters["sent_pkts"], counters["rcvd_pkts"])

			for _, source := range sources {
				sent := messagesSent(t, source.scrapeEqualToKernel(t), "rxe0")
				assert.EqualValues(t, 50, sent.Int, "traffic from before the collector started counts too")
				assert.WithinDuration(t, boot, sent.Start, time.Second, source.name)
			}
			assert.False(t, netlink.keepsCounterFiles())
			assert.True(t, sysfs.keepsCounterFiles())
		})

		t.Run("renamed", func(t *testing.T) {
			lab.Sh(t, "rdma dev set rxe0 name rocep1s0")
			for _, source := range sources {
				sent := messagesSent(t, source.scrapeEqualToKernel(t), "rocep1s0")
				assert.EqualValues(t, 50, sent.Int)
				assert.WithinDuration(t, boot, sent.Start, time.Second, "%s: the start is kept", source.name)
			}
		})

		t.Run("deleted", func(t *testing.T) {
			lab.Sh(t, "rdma link delete rxe1")
			for _, source := range sources {
				source.scrapeEqualToKernel(t)
				source.sink.WaitEvent("rdma.device.removed", "rdma.device.name=rxe1")
				for _, path := range source.Descriptors() {
					assert.NotContains(t, path, "/rxe1/", source.name)
				}
			}
		})

		// create calls add, which registers rxe1 and has it send seven messages.
		create := func(t *testing.T, add func()) {
			t.Helper()
			var last []time.Time
			for _, source := range sources {
				last = append(last, messagesSent(t, source.sink.Next(), "rocep1s0").Time)
			}
			add()
			added := time.Now()
			for i, source := range sources {
				sent := messagesSent(t, source.scrapeEqualToKernel(t), "rxe1")
				assert.EqualValues(t, 7, sent.Int)
				assert.WithinRange(t, sent.Start, last[i], added, "%s: it starts at the scrape before", source.name)
			}
		}
		t.Run("created again", func(t *testing.T) {
			create(t, func() {
				lab.Sh(t, "rdma link add rxe1 type rxe netdev v1")
				lab.PingPong(t, "rocep1s0", "rxe1", 7)
			})
		})
		// No scrape sees the name missing or the count of messages fall.
		t.Run("replaced between two scrapes", func(t *testing.T) {
			create(t, func() {
				for _, source := range sources {
					source.Pause()
					defer source.Resume()
				}
				lab.Sh(t, "rdma link delete rxe1; rdma link add rxe1 type rxe netdev v1")
				lab.PingPong(t, "rocep1s0", "rxe1", 7)
			})
		})

		t.Run("in a shared-mode container", func(t *testing.T) {
			lab.Sh(t, "ip netns add container; ip -n container link set lo up")
			require.Empty(t, lab.Sh(t, "ip netns exec container find /sys/class/infiniband/rxe1/ -name '*counters'"))
			container := startCounterSource(t, "netlink in a container", "", harness.Under("ip", "netns", "exec", "container",
				"setpriv", "--bounding-set=-all", "--inh-caps=-all"))
			container.scrapeEqualToKernel(t)
			lab.PingPong(t, "rocep1s0", "rxe1", 5)
			assert.EqualValues(t, 12, messagesSent(t, container.scrapeEqualToKernel(t), "rxe1").Int)
			lines := container.Lines(`"remedy"`)
			require.Len(t, lines, 1)
			assert.Contains(t, lines[0], "no counter directories")
			assert.Contains(t, lines[0], "root_path")
		})
	})
}
