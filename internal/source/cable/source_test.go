//go:build linux

package cable

import (
	"context"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/identity"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/limits"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
)

const sensor = "hwmon/hwmon0/temp1_input"

// rig is one RoCE adapter. It stands in for the device source, and for the kernel.
type rig struct {
	t       *testing.T
	adapter *hosttest.Device
	devices *inventory.Source
	source  *Source
	now     time.Time

	state     model.PortState
	answering bool
	// refusals has the error of each kind of request, and requests counts them.
	refusals map[string]error
	requests map[string]int
}

func newRig(t *testing.T) *rig {
	t.Helper()
	host, budget := hosttest.New(t), descriptors.New(1024)
	r := &rig{t: t, now: time.Now(), state: model.PortActive, answering: true, refusals: map[string]error{}, requests: map[string]int{}}
	adapter, netdev := host.RoCE("mlx5_0", "eth0")
	netdev.Set("mtu", "9000")
	adapter.PCI.Set("hwmon/hwmon0/temp1_label", "asic").Set(sensor, "61000")
	r.adapter = adapter
	r.devices = inventory.New(sysfs.Open(host.Root+"/sys", budget), glob.Filter{}, inventory.Kernel{Budget: budget}, nil, &identity.History{})
	require.NoError(t, r.devices.Start(source.Settings{Limiter: limits.New(1)}))
	r.source = New(r.devices, &Kernel{
		Trouble:             answer(r, "trouble", model.ReasonNoCable),
		UncorrectableBlocks: answer(r, "FEC", model.Some[int64](7)),
		PFCPriorities:       answer(r, "PFC", model.Some[uint8](1<<3)),
	})
	return r
}

func answer[T any](r *rig, kind string, value T) func(string) (T, error) {
	return func(string) (T, error) {
		r.requests[kind]++
		return value, r.refusals[kind]
	}
}

// scrape comes 15 s after the last one.
func (r *rig) scrape(ctx context.Context) (d *model.Device, failing bool) {
	r.now = r.now.Add(15 * time.Second)
	snap := &model.Snapshot{Time: r.now}
	r.devices.Collect(r.t.Context(), snap)
	d = &snap.Devices[0]
	symbols := model.EthernetKey{Kind: model.PHYErrors, Interface: "eth0", Name: model.ErrorTypes[model.PCSSymbolErrors]}
	d.Readings = model.Readings{Answering: r.answering, Ports: []model.Port{{
		State:    model.Some(r.state),
		Links:    []model.Link{{Interface: "eth0", Local: true, CarrierFalls: model.Some[int64](0)}},
		Ethernet: []model.EthernetCounter{{EthernetKey: symbols}},
	}}}
	return d, slices.ContainsFunc(r.source.Collect(ctx, snap).Problems, model.Problem.IsFault)
}

func TestSlowValuesAreInEveryScrapeButAreReadOnceAMinute(t *testing.T) {
	r := newRig(t)
	for range 8 {
		d, failing := r.scrape(t.Context())
		port := d.Ports[0]
		assert.False(t, failing)
		assert.Equal(t, model.Some(61.0), d.Temperature)
		assert.Equal(t, model.Cable{MTU: model.Some(9000), PFC: model.Some[uint8](1 << 3)}, port.Links[0].Cable)
		require.Len(t, port.Ethernet, 2)
		assert.EqualValues(t, 7, port.Ethernet[1].Value)
	}
	assert.Equal(t, map[string]int{"FEC": 2, "PFC": 2}, r.requests)
}

func TestLinkThatIsDownIsAskedWhy(t *testing.T) {
	r := newRig(t)
	r.state = 1
	d, _ := r.scrape(t.Context())
	assert.Equal(t, model.ReasonNoCable, d.Ports[0].Links[0].Trouble)
}

func TestAdapterThatDoesNotAnswerIsNotAskedAndItsValuesAge(t *testing.T) {
	r := newRig(t)
	r.scrape(t.Context())
	r.answering, r.state = false, 1
	clear(r.requests)
	for i := 1; i <= 13; i++ {
		d, _ := r.scrape(t.Context())
		assert.Equal(t, i < 12, d.Temperature.Valid, i)
		assert.Equal(t, i < 12, d.Ports[0].Links[0].PFC.Valid, i)
	}
	assert.Empty(t, r.requests)
}

func TestReadThatKeepsFailingIsOneStandingProblem(t *testing.T) {
	over, cancel := context.WithCancel(t.Context())
	cancel()
	for _, kind := range []string{"PFC", "FEC", "trouble", "temperature"} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t)
			r.state, r.refusals[kind] = 1, syscall.EIO
			if kind == "temperature" {
				r.adapter.PCI.Remove(sensor).Mkdir(sensor) // Reading it fails.
			}
			for i := range 60 {
				ctx := t.Context()
				if i == 30 { // Another adapter has taken all of the scrape's time.
					ctx = over
				}
				r.answering = i != 40
				_, failing := r.scrape(ctx)
				require.True(t, failing, "scrape %d", i)
			}

			clear(r.refusals)
			r.adapter.PCI.Remove(sensor).Set(sensor, "61000")
			r.now = r.now.Add(5 * time.Minute)
			_, failing := r.scrape(t.Context())
			assert.False(t, failing)
		})
	}
}
