//go:build linux

package receiver

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
)

func TestTypedFormGivesWhatTheCleanOneDoes(t *testing.T) {
	for typed, clean := range map[string]string{
		`devices: {include: mlx5_0}`:                             `devices: {include: [mlx5_0]}`,
		`devices: {include: "mlx5_0, mlx5_1,"}`:                  `devices: {include: [mlx5_0, mlx5_1]}`,
		`devices: {include: "=mlx5_0:1,mlx5_1:1"}`:               `devices: {include: [mlx5_0, mlx5_1]}`,
		`devices: {exclude: ["mlx5_0,mlx5_[1,2]"]}`:              `devices: {exclude: [mlx5_0, "mlx5_[1,2]"]}`,
		`health: {ignore: "0xA088C203005EC4E0, =mlx4_0:1"}`:      `health: {ignore: ["a088:c203:005e:c4e0", "mlx4_0:1"]}`,
		`health: {ignore: "0000:AF:00.0"}`:                       `health: {ignore: ["0000:af:00.0"]}`,
		`devices: {attributes: rdma.port.lid}`:                   `devices: {attributes: [rdma.port.lid]}`,
		`nixl: {directories: "/run/a, /run/b"}`:                  `nixl: {directories: [/run/a, /run/b]}`,
		`health: {expect: {devices: mlx5_*, count: "8"}}`:        `health: {expect: [{devices: ["mlx5_*"], count: 8}]}`,
		`health: {pause_limit: "0.2", flap_count: 4.0}`:          `health: {pause_limit: 0.2, flap_count: 4}`,
		`health: {flap_window: 1d}`:                              `health: {flap_window: 24h}`,
		`nixl: {min_duration: 0}`:                                `{}`,
		`collection_interval: 30 s`:                              `collection_interval: 30s`,
		`ethtool: {enabled: "false"}`:                            `ethtool: {enabled: false}`,
		`ethtool: {enabled: no, virtual_functions: On}`:          `ethtool: {enabled: false, virtual_functions: true}`,
		`metrics: {rdma.port.up: {enabled: "False"}}`:            `metrics: {rdma.port.up: {enabled: false}}`,
		`{ethtool: {enabled: }, workloads: {limit: }, health: }`: `{}`,
		`metrics: {rdma.port.up: {enabled: }}`:                   `{}`,
	} {
		got, err := loadConfig(typed)
		require.NoError(t, err, typed)
		want, err := loadConfig(clean)
		require.NoError(t, err, clean)
		assert.Equal(t, want, got, typed)
	}
}

func TestAmbiguousFormIsRefusedWithItsFix(t *testing.T) {
	for typed, want := range map[string]string{
		`devices: {include: ["mlx5_[0-11]"]}`:            `write ["mlx5_[0-9]", "mlx5_1[0-1]"]`,
		`health: {expect: [{devices: ["mlx5_[8-23]"]}]}`: `write ["mlx5_[8-9]", "mlx5_1[0-9]", "mlx5_2[0-3]"]`,
		`health: {expect: {devices: "mlx5_[0-3,8-11]"}}`: `write ["mlx5_[0-3]", "mlx5_[8-9]", "mlx5_1[0-1]"]`,
		`devices: {include: "mlx5_[0,1,10]"}`:            `write ["mlx5_0", "mlx5_1", "mlx5_10"]`,
		`devices: {include: "mlx[4-5]_[!9-11]"}`:         `are ["mlx[4-5]_9", "mlx[4-5]_1[0-1]"], so list the other names`,
		`health: {ignore: "mlx5_[!0-11]"}`:               "list the other names",
		`devices: {include: "mlx5_[0-3, 8 - 11,]"}`:      `write ["mlx5_[0-3]", "mlx5_[8-9]", "mlx5_1[0-1]"]`,
		`devices: {include: "mlx5_[0, 1 10]"}`:           `write ["mlx5_0", "mlx5_1", "mlx5_10"]`,
		`devices: {include: "mlx5_[0 - 3]"}`:             `write ["mlx5_[0-3]"]`,
		`devices: {include: "mlx5_[0..3]"}`:              `write ["mlx5_[0-3]"]`,
		`devices: {include: ["mlx5_.*"]}`:                "shell pattern: write mlx5_*",
		`counters: {exclude: ['^rx_\d+$']}`:              "shell pattern: write rx_[0-9]*",
		`health: {ignore: "mlx5_(0|1)"}`:                 "list each name",
		`devices: {include: "^mlx5_0"}`:                  "list them under exclude",
		`devices: {exclude: "mlx4_0:2"}`:                 "selected whole: write mlx4_0",
		`devices: {exclude: "mlx4_0:1"}`:                 "move it to health::ignore",
		`devices: {exclude: "a088:c203:005e:c4e0"}`:      "only health::ignore takes a GUID",
		`health: {expect: {devices: "0000:17:00.0"}}`:    "only health::ignore takes a GUID",
		`health: {ignore: "mlx4_0:0"}`:                   "names a port",
		`devices: {include: "mlx5_{0,1}"}`:               `"mlx5_{0,1}" has braces`,
		`tags: "cluster:east"`:                           "write cluster=east",
		`device_tags: [{devices: a, tags: {rail:0}}]`:    "write rail=0",
		`helth: {}`:                                   "invalid keys: helth; the nearest is health",
		`health: {expect: [{device: a}]}`:             "health::expect::0::device; the nearest is devices",
		`flap_window: 1m`:                             "the nearest is health::flap_window",
		`include: mlx5_0`:                             "the nearest is counters::include or devices::include",
		`collectionInterval: 1s`:                      "the nearest is collection_interval",
		`metrics: {rdma_port_up: {enabled: false}}`:   "the nearest is rdma.port.up",
		`ethtool: false`:                              "ethtool is false: it is a section, with keys such as enabled",
		`ethtool: {enabled: maybe}`:                   `ethtool::enabled is "maybe": write true or false`,
		`health: {error_limit: 2.5}`:                  "whole number",
		`health: {expect: [{count: 7.5}]}`:            "whole number",
		`health: {flap_count: 2.5}`:                   "whole number",
		`health: {expect: [{speed_gbps: 400G}]}`:      "without a unit",
		`health: {flap_window: 10min}`:                "one of the units",
		`nixl: {directories: /a, min_duration: 5000}`: "give it a unit, as in 5000s or 5000ms",
	} {
		_, err := loadConfig(typed)
		assert.ErrorContains(t, err, want, typed)
	}
}

func TestClassOfSingleDigitsIsAccepted(t *testing.T) {
	for _, class := range []string{"[0125]", "[10]", "[02-7]", "[13-5]", "[0-37-9]", "[0-3,5]", "[0-3, 5]", "[!0-3]"} {
		_, err := loadConfig(`devices: {include: "mlx5_` + class + `"}`)
		assert.NoError(t, err, class)
	}
}

func TestReservedKeyOfTheStringFormIsRenamedWithOneLogLine(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	r := newRig(t, host.Root, `{tags: "job=llama,instance=p5,team=ml", device_tags: [{devices: mlx5_0, tags: "le=1"}]}`)
	point := r.scrape().One(t, "rdma.port.up", "tag.le=1")
	assert.Subset(t, point.Resource, map[string]string{"tag.job": "llama", "tag.instance": "p5", "team": "ml"})
	require.Equal(t, 1, r.log.Len())
	assert.Equal(t, []any{"instance", "job", "le"}, r.log.All()[0].ContextMap()["keys"])
}

func TestTagsWithoutCommasGiveOneWarning(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	r := newRig(t, host.Root, `{tags: "a=1 b=2,url=http://x/?q=1,note=two words", device_tags: [{devices: mlx5_0, tags: "rail=0; plane=a"}, {devices: mlx5_0, tags: {cmd: "train lr=1"}}]}`)
	assert.Equal(t, "1 b=2", r.scrape().One(t, "rdma.port.up").Resource["a"])
	require.Equal(t, 1, r.log.Len())
	assert.Equal(t, []any{"a", "rail"}, r.log.All()[0].ContextMap()["keys"])
}

func TestPatternThatMatchesNothingGivesOneWarning(t *testing.T) {
	host := hosttest.New(t)
	host.RoCE("mlx5_0", "eth0")
	host.MLX5("mlx5_1")
	r := newRig(t, host.Root, `
devices: {include: ["mlx5_*", mlx5], exclude: [mlx5_1, mlx5_9]}
counters: {exclude: [symbol_error, symbol_errors]}
ethtool: {extra_statistics: ["port.*", "port.rx_.*"]}
device_tags: [{devices: [mlx5_0, ib0], tags: {rail: 0}}]`, withStatistic(&oneStatistic{name: "port.rx_bytes"}))
	for range 3 {
		r.scrape()
	}
	var patterns []any
	for _, line := range r.log.All() {
		assert.Equal(t, "warn", line.Level.String())
		patterns = append(patterns, line.ContextMap()["pattern"])
	}
	assert.Equal(t, []any{"mlx5", "mlx5_9", "ib0", "symbol_errors", "port.rx_.*"}, patterns)
}
