package drivers

import (
	"flag"
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func init() {
	_ = flag.Set("rapid.seed", "1") // The command line is parsed later, and wins.
}

func everything() *Selection {
	sel := &Selection{Sums: true, Gauges: true}
	for i := range sel.Named {
		sel.Named[i] = true
	}
	return sel
}

func TestPlanGivesEachCounterItsOwnSeries(t *testing.T) {
	names := rapid.SliceOfDistinct(rapid.SampledFrom([]string{
		"link_downed", "out_of_buffer", "port_rcv_data", "port_rcv_data_64", "rx_bytes", "RxWords",
		"ip4InOctets", "ip6InOctets", "active_qps", "rx_write_requests", "lifespan",
	}), rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		driver := rapid.SampledFrom(append(drivers, unknown)).Draw(t, "driver")
		found := Listing{model.Standard: names.Draw(t, "standard"), model.PortHardware: names.Draw(t, "hardware"), model.Extended: names.Draw(t, "extended")}

		type series struct {
			name  string
			named bool
		}
		seen, terms := map[series]bool{}, map[model.TrafficShare]int{}
		for _, s := range driver.PlanPort(found, everything(), false) {
			key := series{s.Name, s.Form == model.Named}
			require.False(t, seen[key], "twice: %v", key)
			seen[key] = true
			if s.Share.Scale != 0 {
				terms[s.Share]++
			}
		}
		for _, list := range found {
			for _, name := range list {
				require.Equal(t, name != "lifespan", seen[series{name, true}] || seen[series{name, false}], name)
			}
		}
		require.LessOrEqual(t, len(terms), 1, "only received bytes have sources here, and one is chosen")
		for share, n := range terms {
			require.Equal(t, share.Terms, n)
		}
	})
}

func TestTrafficIsExactOrAbsent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Int64Range(0, math.MaxInt64), 1, 2).Draw(t, "values")
		spec := &model.CounterSpec{Share: model.TrafficShare{Flow: model.BytesSent, Scale: rapid.SampledFrom([]int64{1, 4, 8}).Draw(t, "scale"), Terms: 2}}
		var traffic Traffic
		want := new(big.Int)
		for _, value := range values {
			traffic.Add(spec, value)
			want.Add(want, new(big.Int).Mul(big.NewInt(value), big.NewInt(spec.Share.Scale)))
		}
		got, ok := traffic.Total(model.BytesSent)
		require.Equal(t, len(values) == 2 && want.IsInt64(), ok)
		if ok {
			require.Equal(t, want.Int64(), got)
		}
	})
}
