package ethtool

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// load reads the output of `ethtool -S`.
func load(t *testing.T, path string) []statistic {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var list []statistic
	for line := range strings.Lines(string(text)) {
		if at := strings.LastIndex(line, ": "); at >= 0 {
			value, err := strconv.ParseUint(strings.TrimSpace(line[at+1:]), 10, 64)
			require.NoError(t, err)
			list = append(list, statistic{strings.TrimSpace(line[:at]), value})
		}
	}
	return list
}

func TestDrivers(t *testing.T) {
	const tx = model.Transmit
	for driver, want := range map[string]counters{
		"mlx5_core": {
			{Kind: model.VportUnicastPackets}:                           5,
			{Kind: model.VportUnicastBytes}:                             6,
			{Kind: model.VportUnicastPackets, Direction: tx}:            7,
			{Kind: model.VportUnicastBytes, Direction: tx}:              8,
			{Kind: model.VportMulticastPackets}:                         9,
			{Kind: model.VportMulticastBytes}:                           10,
			{Kind: model.VportMulticastPackets, Direction: tx}:          11,
			{Kind: model.VportMulticastBytes, Direction: tx}:            12,
			{Kind: model.PHYErrors, Name: "crc"}:                        13,
			{Kind: model.PHYErrors, Name: "symbol"}:                     14,
			{Kind: model.LinkDowns}:                                     17,
			{Kind: model.PHYErrors, Name: "pcs_symbol"}:                 18,
			{Kind: model.CorrectedBits}:                                 19,
			{Kind: model.PriorityDiscards}:                              22,
			{Kind: model.PriorityDiscards, Priority: 3}:                 23,
			{Kind: model.PauseFrames, Priority: 3}:                      24,
			{Kind: model.PauseMicroseconds, Priority: 3}:                25,
			{Kind: model.PauseFrames, Priority: 3, Direction: tx}:       26,
			{Kind: model.PauseMicroseconds, Priority: 3, Direction: tx}: 27,
			{Kind: model.GlobalPauseFrames}:                             29,
			{Kind: model.GlobalPauseMicroseconds}:                       30,
		},
		"bnxt_en": {
			{Kind: model.PHYErrors, Name: "crc"}:                        3,
			{Kind: model.GlobalPauseFrames}:                             4,
			{Kind: model.PauseFrames}:                                   6,
			{Kind: model.PauseFrames, Priority: 7}:                      7,
			{Kind: model.PauseFrames, Priority: 3, Direction: tx}:       9,
			{Kind: model.LinkDowns}:                                     10,
			{Kind: model.PauseMicroseconds, Priority: 3}:                11,
			{Kind: model.PHYErrors, Name: "pcs_symbol"}:                 13,
			{Kind: model.CorrectedBits}:                                 14,
			{Kind: model.PHYErrors, Name: "fec_uncorrectable"}:          17,
			{Kind: model.PauseMicroseconds, Priority: 3, Direction: tx}: 18,
		},
		"ionic": {
			{Kind: model.PHYErrors, Name: "crc"}:                        2,
			{Kind: model.PauseMicroseconds, Priority: 3, Direction: tx}: 6,
			{Kind: model.PauseMicroseconds}:                             7,
			{Kind: model.PauseMicroseconds, Priority: 3}:                8,
			{Kind: model.GlobalPauseMicroseconds}:                       9,
		},
	} {
		t.Run(driver, func(t *testing.T) {
			k := &fakeKernel{driver: driver, lists: [][]statistic{load(t, filepath.Join("testdata", driver+".txt"))}}
			assert.Equal(t, want, mustRead(t, NewReader(iface, nil), k))
		})
	}
}

func TestNoTwoNamesOfADriverShareAKey(t *testing.T) {
	for driver, table := range drivers.EthtoolStatistics {
		names := map[model.EthernetKey]string{}
		for name, key := range table {
			assert.NotContains(t, names, key, "%s: %s", driver, name)
			assert.Less(t, len(name), nameSize, "%s: %s", driver, name)
			names[key] = name
		}
	}
}

func TestRecordedIonic(t *testing.T) {
	hosts := os.Getenv("RDMA_TEST_HOSTS")
	if hosts == "" {
		t.Skip("RDMA_TEST_HOSTS does not name a directory of recorded hosts")
	}
	k := &fakeKernel{driver: "ionic", lists: [][]statistic{load(t, filepath.Join(hosts, "ionic-pf-ethtool-S.txt"))}}
	got := mustRead(t, NewReader(iface, glob.List{"octets_rx_ok"}), k)

	for name, key := range drivers.EthtoolStatistics["ionic"] {
		assert.Contains(t, got, key, name)
	}
	assert.EqualValues(t, 75542062581996, got[extra("octets_rx_ok")])
	assert.Len(t, got, len(drivers.EthtoolStatistics["ionic"])+1)
}
