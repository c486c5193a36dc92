//go:build linux

package receiver

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/emit/emittest"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
)

// lost returns the metrics that have fewer points after damage than before it.
func lost(before, after emittest.Points) []string {
	return slices.DeleteFunc(before.Names(), func(name string) bool { return len(after.Of(name)) >= len(before.Of(name)) })
}

// ofSymbols are the metrics that come from the counter symbol_error.
var ofSymbols = []string{"rdma.port.errors", "rdma.symbol_error"}

func TestValueThatAHealthyDeviceLacksIsLoggedOnceAndIsNoError(t *testing.T) {
	const file = "ports/1/counters/symbol_error"
	for name, lack := range map[string]func(*hosttest.Device){
		"no PMA":   func(d *hosttest.Device) { d.Set(file, "N/A (no PMA)") },
		"all ones": func(d *hosttest.Device) { d.Set(file, "18446744073709551615") },
		"2^63":     func(d *hosttest.Device) { d.Set(file, "9223372036854775808") },
		"EINVAL": func(d *hosttest.Device) {
			require.NoError(t, os.Symlink("/sys/class/net/lo/speed", filepath.Join(d.Remove(file).Path, file)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			host := hosttest.New(t)
			d := host.MLX5("mlx5_0")
			before := newRig(t, host.Root, "").scrape()
			lack(d)
			r := newRig(t, host.Root, "")
			for range 5 {
				after := r.scrape()
				assert.Equal(t, ofSymbols, lost(before, after))
				assert.Zero(t, after.One(t, "rdma.device.read_errors").Value)
			}
			require.Equal(t, 1, r.log.Len())
			assert.Equal(t, zap.InfoLevel, r.log.All()[0].Level)
			assert.Contains(t, fmt.Sprint(r.log.All()[0].ContextMap()), "symbol_error")
		})
	}
}

func TestEachFaultCostsOnlyItsOwnValue(t *testing.T) {
	const symbolError = "ports/1/counters/symbol_error"
	set := func(name, value string) func(*hosttest.Device) {
		return func(d *hosttest.Device) { d.Set(name, value) }
	}
	remove := func(name string) func(*hosttest.Device) { return func(d *hosttest.Device) { d.Remove(name) } }
	link := func(name, target string) func(*hosttest.Device) {
		return func(d *hosttest.Device) {
			require.NoError(t, os.Symlink(target, filepath.Join(d.Remove(name).Path, name)))
		}
	}
	for name, c := range map[string]struct {
		damage func(*hosttest.Device)
		lost   []string
		errors int64
	}{
		"empty":         {set(symbolError, ""), ofSymbols, 1},
		"negative":      {set(symbolError, "-1"), ofSymbols, 1},
		"EACCES":        {link(symbolError, "/proc/sys/vm/drop_caches"), ofSymbols, 1},
		"ENOENT":        {link(symbolError, "nowhere"), ofSymbols, 1},
		"overflow":      {set("ports/1/counters/port_rcv_data", "4611686018427387904"), []string{"rdma.port.io"}, 0},
		"no board_id":   {remove("board_id"), nil, 0},
		"no hca_type":   {remove("hca_type"), nil, 0},
		"bad fw_ver":    {link("fw_ver", "/sys/class/net/lo/speed"), nil, 1},
		"bad numa_node": {link("device/numa_node", "/sys/class/net/lo/speed"), nil, 1},
		"bad class":     {link("device/class", "/sys/class/net/lo/speed"), nil, 1},
		"bad GID":       {link("ports/1/gids/1", "/sys/class/net/lo/speed"), nil, 1},
		"empty rate":    {set("ports/1/rate", ""), []string{"rdma.port.speed"}, 0},
		"zero rate":     {set("ports/1/rate", "0 GB/sec"), []string{"rdma.port.speed"}, 0},
		"garbled rate":  {set("ports/1/rate", "fast"), []string{"rdma.port.speed"}, 1},
		"new state":     {set("ports/1/state", "9: UNKNOWN"), nil, 0},
		"no AER":        {remove("device/aer_dev_fatal"), []string{"rdma.pcie.errors"}, 0},
		"garbled limit": {set("device/max_link_width", "wide"), []string{"rdma.pcie.lanes.limit"}, 1},
		"no link":       {set("device/current_link_speed", "Unknown"), []string{"rdma.pcie.speed"}, 0},
		"no device link": {remove("device"), []string{
			"rdma.pcie.errors", "rdma.pcie.lanes", "rdma.pcie.lanes.limit", "rdma.pcie.speed", "rdma.pcie.speed.limit",
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			host := hosttest.New(t)
			d := host.MLX5("mlx5_0")
			before := newRig(t, host.Root, "").scrape()
			c.damage(d)
			r := newRig(t, host.Root, "")
			after := r.scrape()
			assert.ElementsMatch(t, c.lost, lost(before, after))
			assert.Equal(t, c.errors, after.One(t, "rdma.device.read_errors").Value)
			for range 5 {
				r.scrape()
			}
			assert.EqualValues(t, c.errors, r.log.Len(), "%v", r.log.All())
		})
	}
}

func TestOddTrees(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("no_counters").Remove("ports/1/counters")
	host.MLX5("no_hw_counters").Remove("ports/1/hw_counters")
	host.Device("no_ports")
	plain := host.Device("plain")
	plain.Port(1).Set("rate", "2.5 Gb/sec (1X SDR)").Set("state", "9: UNKNOWN").Set("hw_counters/RNR sent", "1")
	plain.Port(2).Set("hw_counters/TxUnVLErr,32", "2").Set("hw_counters/bad\xff", "3")
	plain.Set("ports/README", "not a port").Set("board_id", "\xff\xfe\r")
	host.Set("sys/class/infiniband/stray", "not a device")
	require.NoError(t, os.Symlink("../../devices/gone", filepath.Join(host.Root, "sys/class/infiniband/dangling")))

	r := newRig(t, host.Root, "")
	r.scrape()
	got := r.scrape()
	assert.Len(t, got.Of("rdma.device.info"), 4)
	got.One(t, "rdma.out_of_buffer", "no_counters")
	got.One(t, "rdma.symbol_error", "no_hw_counters")
	assert.EqualValues(t, 312_500_000, got.One(t, "rdma.port.speed", "plain", "rdma.port.number=1").Value)
	assert.EqualValues(t, 9, got.One(t, "rdma.port.state", "plain", "rdma.port.number=1").Value)
	assert.Zero(t, got.One(t, "rdma.port.up", "plain", "rdma.port.number=1").Value)
	assert.EqualValues(t, 1, got.One(t, "rdma.driver.counter", "RNR sent").Value)
	assert.EqualValues(t, 2, got.One(t, "rdma.driver.counter", "TxUnVLErr,32", "rdma.port.number=2").Value)
	assert.Len(t, got.Of("rdma.driver.counter"), 3)
	for _, p := range got {
		for _, value := range p.Attributes {
			assert.True(t, utf8.ValidString(value), "%q", value)
		}
	}
	require.Equal(t, 1, r.log.Len())
	assert.Regexp(t, "^dangling: .*; stray: ", r.log.All()[0].ContextMap()["entries"])
}

func TestUnreadablePortsAreAnError(t *testing.T) {
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0").Remove("ports")
	require.NoError(t, os.Symlink("ports", filepath.Join(d.Path, "ports"))) // Unlike a mode, a loop stops root too.
	r := newRig(t, host.Root, "")
	assert.EqualValues(t, 1, r.scrape().One(t, "rdma.device.read_errors").Value)
	assert.Equal(t, 1, r.log.Len())
}

func TestHostWithoutRDMA(t *testing.T) {
	host := hosttest.New(t)
	r := newRig(t, host.Root, "")
	r.scrape()
	got := r.scrape()
	assert.Equal(t, []string{"rdma.source.up"}, got.Names())
	assert.EqualValues(t, 1, got[0].Value)
	assert.Equal(t, 1, r.log.FilterMessageSnippet("No RDMA devices").Len())

	host.MLX5("mlx5_0")
	r.scrape().One(t, "rdma.port.up")
	assert.Equal(t, 2, r.log.Len())
}

func TestRootWithoutSys(t *testing.T) {
	r := newRig(t, t.TempDir(), "")
	assert.Zero(t, r.scrape().One(t, "rdma.source.up", "sysfs").Value)
	assert.Equal(t, 1, r.log.FilterMessageSnippet("root_path").Len())
}

func TestValuesAreFreshHoweverTheFileIsWritten(t *testing.T) {
	const file = "ports/1/hw_counters/out_of_buffer"
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0")
	r := newRig(t, host.Root, "")
	r.scrape()
	d.Set(file, "1")
	assert.EqualValues(t, 1, r.scrape().One(t, "rdma.out_of_buffer").Value)
	d.Replace(file, "2")
	assert.EqualValues(t, 2, r.scrape().One(t, "rdma.out_of_buffer").Value)
	d.Set(file, "N/A (no PMA)")
	assert.Empty(t, r.scrape().Of("rdma.out_of_buffer"))
	d.Set(file, "3").Set("ports/1/hw_counters/new", "4")
	got := r.scrape()
	assert.EqualValues(t, 3, got.One(t, "rdma.out_of_buffer").Value)
	assert.EqualValues(t, 4, got.One(t, "rdma.driver.counter", "new").Value)
	d.Remove(file)
	assert.Empty(t, r.scrape().Of("rdma.out_of_buffer"))
	assert.Equal(t, 2, r.log.Len(), "once when it fails, and once when it clears")
}

func TestBlockedReadCostsOnlyItsOwnValue(t *testing.T) {
	const file = "ports/1/counters/symbol_error"
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	d := host.MLX5("mlx5_1")
	whole := newRig(t, host.Root, "").scrape()
	release := d.Block(file)

	r := newRig(t, host.Root, "")
	got := r.scrapeUntilIdle()
	assert.Equal(t, ofSymbols, lost(whole, got))
	assert.EqualValues(t, 1, got.One(t, "rdma.device.read_errors", "mlx5_1").Value)

	got = r.scrape()
	assert.Equal(t, ofSymbols, lost(whole, got))
	assert.EqualValues(t, 2, got.One(t, "rdma.device.read_errors", "mlx5_1").Value)
	assert.Equal(t, 1, r.log.Len())

	d.Replace(file, "7")
	release()
	assert.Eventually(t, func() bool { return len(r.scrape().Of("rdma.symbol_error", "mlx5_1")) == 1 }, time.Minute, time.Millisecond)
}

// From another namespace's view, that read crashes some kernels.
func TestDeviceCountersAreNotReadUnlessAPortHasCounters(t *testing.T) {
	host := hosttest.New(t)
	d := host.Device("efa_0")
	d.Set("hw_counters/submitted_cmds", "1")
	d.Port(1)
	r := newRig(t, host.Root, "")
	assert.Empty(t, r.scrape().Of("rdma.driver.counter"))
	require.NoError(t, os.Symlink("counters", filepath.Join(d.Path, "ports/1/counters")))
	assert.Empty(t, r.scrape().Of("rdma.driver.counter"), "a directory that cannot be listed may not be there")
	d.Mkdir("ports/1/hw_counters")
	r.scrape().One(t, "rdma.driver.counter", "submitted_cmds")
}

func TestTimeoutKeepsTheRepeatedAttributes(t *testing.T) {
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0")
	r := newRig(t, host.Root, "devices: {attributes: [rdma.port.link_layer, rdma.device.driver]}")
	before := r.scrape().One(t, "rdma.out_of_buffer")
	defer d.Block("fw_ver")()
	defer d.Block("ports/1/gids/0")()
	for range 3 {
		got := r.scrapeUntilIdle()
		assert.Positive(t, got.One(t, "rdma.device.read_errors").Value)
		assert.Equal(t, before.Attributes, got.One(t, "rdma.out_of_buffer").Attributes)
	}
}

func TestReadErrorsStartWithTheReceiver(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	began := time.Now()
	r := newRig(t, host.Root, "")
	first := r.scrape().One(t, "rdma.device.read_errors")
	assert.WithinRange(t, first.Start.AsTime(), began, first.Time.AsTime())

	host.MLX5("mlx5_1")
	got := r.scrape()
	assert.Equal(t, first.Start, got.One(t, "rdma.device.read_errors", "mlx5_0").Start)
	assert.Equal(t, first.Time, got.One(t, "rdma.device.read_errors", "mlx5_1").Start)
}

func TestDescriptionThatFailsIsReadAgainAndNeverForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := hosttest.New(t)
		d := host.MLX5("mlx5_0")
		host.PCIFunction("pci0000:00/0000:00:02.0").Set("class", "0x030200").Set("vendor", "0x10de")
		whole := newRig(t, host.Root, "").scrape()
		require.Contains(t, whole.One(t, "rdma.device.info").Attributes, "rdma.device.nearest_gpu")

		// Each file becomes a link to another, which can be spoiled without editing the tree.
		var files []string
		for i, name := range []string{"fw_ver", "device/numa_node", "ports/1/gids/0", "device/../../0000:00:02.0/vendor"} {
			files = append(files, filepath.Join(t.TempDir(), strconv.Itoa(i)))
			require.NoError(t, os.Rename(d.Path+"/"+name, files[i]+".good"))
			require.NoError(t, os.Symlink(files[i], d.Path+"/"+name))
		}
		r := newRig(t, host.Root, "")
		var errs int64
		for _, works := range []bool{false, true, false} {
			for _, file := range files {
				target := map[bool]string{true: file + ".good", false: "/sys/class/net/lo/speed"}[works]
				require.NoError(t, errors.Join(os.RemoveAll(file), os.Symlink(target, file)))
			}
			got := r.scrape()
			if !works {
				errs += int64(len(files))
			}
			assert.Equal(t, errs, got.One(t, "rdma.device.read_errors").Value)
			if works || errs > int64(len(files)) {
				assert.Equal(t, whole.One(t, "rdma.device.info").Attributes, got.One(t, "rdma.device.info").Attributes)
				assert.Equal(t, whole.One(t, "rdma.port.info").Attributes, got.One(t, "rdma.port.info").Attributes)
				time.Sleep(time.Hour)
			}
		}
	})
}
