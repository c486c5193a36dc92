package ethtool

import (
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math"
	"slices"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line is parsed later, and wins.
	goleak.VerifyTestMain(m)
}

const iface = "eth0"

type statistic struct {
	name  string
	value uint64
}

// fakeKernel answers each request from the next of its lists, and stays on the last.
type fakeKernel struct {
	driver   string
	lists    [][]statistic
	fail     map[string]error
	requests []string
}

func (k *fakeKernel) next(request string) []statistic {
	k.requests = append(k.requests, request)
	return k.lists[min(len(k.requests), len(k.lists))-1]
}

func (k *fakeKernel) Info(string) (string, int, error) {
	return k.driver, len(k.next("info")), k.fail["info"]
}

func (k *fakeKernel) Names(_ string, n int) ([]byte, error) {
	list := k.next("names")
	if len(list) != n {
		return nil, errChanged
	}
	out := make([]byte, n*nameSize)
	for i, s := range list {
		copy(out[i*nameSize:][:nameSize], s.name)
	}
	return out, k.fail["names"]
}

func (k *fakeKernel) Values(_ string, n int) ([]byte, error) {
	list := k.next("values")
	if len(list) != n {
		return nil, errChanged
	}
	var out []byte
	for _, s := range list {
		out = binary.NativeEndian.AppendUint64(out, s.value)
	}
	return out, k.fail["values"]
}

// counters is a result without its interface's name.
type counters map[model.EthernetKey]int64

func extra(name string) model.EthernetKey {
	return model.EthernetKey{Kind: model.Extra, Name: name}
}

func mustRead(t require.TestingT, r *Reader, k Socket) counters {
	list, err := r.Read(k, nil)
	require.NoError(t, err)
	got := counters{}
	for _, c := range list {
		require.Equal(t, r.iface, c.Interface)
		c.Interface = ""
		require.NotContains(t, got, c.EthernetKey)
		got[c.EthernetKey] = c.Value
	}
	return got
}

func TestAsksForNoMoreThanItNeeds(t *testing.T) {
	list := []statistic{{"link_down_events", 1}}
	for name, tc := range map[string]struct {
		driver string
		list   []statistic
		extra  glob.List
		want   []string
		values int
	}{
		"known driver":           {"bnxt_en", list, nil, []string{"info", "names", "values", "names"}, 1},
		"no statistics":          {"bnxt_en", nil, glob.List{"*"}, []string{"info"}, 0},
		"unknown driver":         {"ice", list, nil, []string{"info"}, 0},
		"representor":            {"mlx5e_rep", []statistic{{"rx_vport_rdma_unicast_bytes", 1}}, nil, []string{"info"}, 0},
		"extras that match":      {"ice", list, glob.List{"link_*"}, []string{"info", "names", "values", "names"}, 1},
		"extras that match none": {"ice", list, glob.List{"rx_*"}, []string{"info", "names"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			k := &fakeKernel{driver: tc.driver, lists: [][]statistic{tc.list}}
			assert.Len(t, mustRead(t, NewReader(iface, tc.extra), k), tc.values)
			assert.Equal(t, tc.want, k.requests)
		})
	}
}

func TestOddStatistics(t *testing.T) {
	const full = "a_name_that_fills_all_32_bytes_x"
	k := &fakeKernel{driver: "bnxt_en", lists: [][]statistic{{
		{"link_down_events", 1},
		{"link_down_events", 2},
		{full, 3},
		{"", 4},
		{"bad\xff", 5},
		{"bad\xfe", 6},
		{"largest", math.MaxInt64},
		{"rx_corrected_bits", math.MaxInt64 + 1},
	}}}
	assert.Equal(t, counters{
		{Kind: model.LinkDowns}:   1,
		extra("link_down_events"): 1,
		extra(full):               3,
		extra("bad\uFFFD"):        5,
		extra("largest"):          math.MaxInt64,
	}, mustRead(t, NewReader(iface, glob.List{"*"}), k))
}

func TestFailureKeepsWhatWasThere(t *testing.T) {
	for _, request := range []string{"info", "names", "values"} {
		k := &fakeKernel{driver: "bnxt_en", lists: [][]statistic{{{"link_down_events", 1}}}, fail: map[string]error{request: syscall.EIO}}
		before := []model.EthernetCounter{{EthernetKey: extra("of another member")}}
		got, err := NewReader(iface, nil).Read(k, before)
		require.ErrorIs(t, err, syscall.EIO)
		require.ErrorContains(t, err, iface)
		assert.Equal(t, before, got)

		k.fail[request] = errors.ErrUnsupported
		assert.Empty(t, mustRead(t, NewReader(iface, nil), k))
	}
}

func TestTooManyStatistics(t *testing.T) {
	k := &fakeKernel{driver: "ionic", lists: [][]statistic{make([]statistic, maxStatistics+1)}}
	_, err := NewReader(iface, nil).Read(k, nil)
	require.ErrorContains(t, err, "the limit is 131072")
}

func TestNamesAreFetchedAgainOnlyWhenAValueIsInDoubt(t *testing.T) {
	const sent, paused, other = "tx_vport_rdma_unicast_bytes", "rx_prio3_pause", "rx_prio4_pause"
	r := NewReader(iface, nil)
	for _, scrape := range []struct {
		what string
		list []statistic
		want []string
	}{
		{"the first read", []statistic{{sent, 1}, {paused, 0}}, []string{"info", "names", "values", "names"}},
		{"traffic", []statistic{{sent, 2}, {paused, 0}}, []string{"values"}},
		{"a pause", []statistic{{sent, 3}, {paused, 1}}, []string{"values", "names"}},
		{"no further pause", []statistic{{sent, 4}, {paused, 1}}, []string{"values"}},
		{"PFC has moved", []statistic{{sent, 5}, {other, 0}}, []string{"values", "names", "info", "names", "values", "names"}},
		{"a longer list", []statistic{{sent, 6}, {paused, 1}, {other, 0}}, []string{"values", "info", "names", "values", "names"}},
	} {
		k := &fakeKernel{driver: "mlx5_core", lists: [][]statistic{scrape.list}}
		got := mustRead(t, r, k)
		assert.Equal(t, scrape.want, k.requests, scrape.what)
		assert.Equal(t, mustRead(t, NewReader(iface, nil), k), got, scrape.what)
	}
}

func TestAListThatNeverSettles(t *testing.T) {
	a, b := []statistic{{"rx_prio3_pause", 3}}, []statistic{{"rx_prio4_pause", 4}}
	k := &fakeKernel{driver: "mlx5_core", lists: slices.Repeat([][]statistic{a, a, b, b}, 10)}
	got, err := NewReader(iface, nil).Read(k, nil)
	require.ErrorIs(t, err, errChanged)
	assert.Empty(t, got)
	assert.Len(t, k.requests, 4*attempts)
}

func TestAValueStaysWithItsNameWhenTheListChanges(t *testing.T) {
	lists := rapid.Custom(func(t *rapid.T) (list []statistic) {
		for _, p := range rapid.SliceOfNDistinct(rapid.IntRange(0, 7), 1, 2, rapid.ID).Draw(t, "priorities") {
			list = append(list, statistic{fmt.Sprintf("rx_prio%d_pause", p), uint64(100 + p)})
		}
		return list
	})
	pausesOf := func(list []statistic) counters {
		pauses := counters{}
		for _, s := range list {
			pauses[model.EthernetKey{Kind: model.PauseFrames, Priority: int(s.value - 100)}] = int64(s.value)
		}
		return pauses
	}
	rapid.Check(t, func(t *rapid.T) {
		r, list := NewReader(iface, nil), lists.Draw(t, "first")
		for range 5 {
			before := list
			list = lists.Draw(t, "next")
			old := slices.Repeat([][]statistic{before}, rapid.IntRange(0, 3).Draw(t, "requests before the change"))
			k := &fakeKernel{driver: "mlx5_core", lists: append(old, list)}
			got := mustRead(t, r, k)
			if len(k.requests) <= len(old) { // The read was over before the change.
				require.Equal(t, pausesOf(before), got)
				got = mustRead(t, r, &fakeKernel{driver: "mlx5_core", lists: [][]statistic{list}})
			}
			require.Equal(t, pausesOf(list), got)
		}
	})
}

func FuzzNames(f *testing.F) {
	f.Add("rx_prio3_pause", "rx_prio3_pause\x00x", uint64(1))
	f.Add("\xff", "", uint64(math.MaxUint64))
	f.Fuzz(func(t *testing.T, a, b string, value uint64) {
		k := &fakeKernel{driver: "mlx5_core", lists: [][]statistic{{{a, value}, {b, value}}}}
		for key, got := range mustRead(t, NewReader(iface, glob.List{"*"}), k) {
			assert.True(t, utf8.ValidString(key.Name))
			assert.GreaterOrEqual(t, got, int64(0))
			assert.Equal(t, value, uint64(got))
		}
	})
}

func TestVirtualFunctionLeavesThePhysicalPortToItsParent(t *testing.T) {
	k := &fakeKernel{driver: "mlx5_core", lists: [][]statistic{{
		{"rx_vport_rdma_unicast_bytes", 1}, {"rx_prio3_pause", 2}, {"tx_prio3_discards", 3}, {"rx_crc_errors_phy", 4}, {"link_down_events_phy", 5},
	}}}
	assert.Len(t, mustRead(t, NewReader(iface, nil), k), 5)
	r := NewReader(iface, nil)
	r.SkipPhysical()
	assert.Equal(t, counters{{Kind: model.VportUnicastBytes}: 1}, mustRead(t, r, k))
}

func (*fakeKernel) Close() error { return nil }
