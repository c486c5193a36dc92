//go:build linux

package receiver

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
)

// likeAdapters returns adapters whose PCI functions have the ids of one model.
func likeAdapters(host *hosttest.Host, count int) (all []*hosttest.Device) {
	for i := range count {
		d := host.MLX5(fmt.Sprint("mlx5_", i))
		d.PCI.Set("vendor", "0x15b3").Set("device", "0x1021")
		all = append(all, d)
	}
	return all
}

// unbind takes a device and its driver off their function, and binds another driver if one is named.
func unbind(host *hosttest.Host, d *hosttest.Device, driver string) hosttest.Dir {
	d.Unregister()
	d.PCI.Remove("infiniband").Remove("driver")
	if driver != "" {
		d.PCI.Link("driver", host.Mkdir("sys/bus/pci/drivers/"+driver))
	}
	return d.PCI
}

// missingScopes returns the scope of each missing adapter by its name.
func (r *rig) missingScopes() map[string]string {
	scopes := map[string]string{}
	for _, p := range r.scrape().Of("rdma.device.vanished") {
		scopes[p.Attributes["rdma.device.name"]] = p.Attributes["rdma.fault.scope"]
	}
	return scopes
}

func TestLikeAdapterThatNoJobCanUseStandsOut(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*hosttest.Host, []*hosttest.Device)
		scope string
	}{
		"no driver":      {func(h *hosttest.Host, all []*hosttest.Device) { unbind(h, all[7], "") }, "node"},
		"no RDMA device": {func(h *hosttest.Host, all []*hosttest.Device) { unbind(h, all[7], "mlx5_core") }, "node"},
		"a plain network card": {func(h *hosttest.Host, all []*hosttest.Device) {
			unbind(h, all[7], "mlx5_core").Mkdir("net/eth7")
		}, "port"},
		"a member of a bond": {func(h *hosttest.Host, all []*hosttest.Device) {
			unbind(h, all[7], "mlx5_core").Mkdir("net/eth7/bonding_slave")
		}, ""},
		"a guest's":     {func(h *hosttest.Host, all []*hosttest.Device) { unbind(h, all[7], "vfio-pci") }, ""},
		"another model": {func(h *hosttest.Host, all []*hosttest.Device) { unbind(h, all[7], "").Set("device", "0x101d") }, ""},
		"half of them": {func(h *hosttest.Host, all []*hosttest.Device) {
			for _, d := range all[4:] {
				unbind(h, d, "")
			}
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			host := hosttest.New(t)
			host.Set("proc/stat", "btime 1")
			all := likeAdapters(host, 8)
			c.spoil(host, all)
			address, want := filepath.Base(all[7].PCI.Path), map[string]string{}
			assert.Empty(t, newRig(t, host.Root, fmt.Sprintf("health: {ignore: [%q]}", address)).missingScopes())
			if c.scope != "" {
				want[address] = c.scope
			}
			assert.Equal(t, want, newRig(t, host.Root, "").missingScopes())
		})
	}
}

func TestAdapterThatIsExcludedIsNotUnusable(t *testing.T) {
	host := hosttest.New(t)
	likeAdapters(host, 8)
	assert.Empty(t, newRig(t, host.Root, "devices: {exclude: mlx5_7}").missingScopes())
}

func TestAdapterThatIsBoundToVFIOIsNotMissing(t *testing.T) {
	host := hosttest.New(t)
	all := likeAdapters(host, 8)
	r := newRig(t, host.Root, "")
	r.scrape()
	unbind(host, all[6], "vfio-pci")
	unbind(host, all[7], "")
	assert.Equal(t, map[string]string{"mlx5_7": "node"}, r.missingScopes())
}
