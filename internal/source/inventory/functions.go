package inventory

import (
	"maps"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// minLikeAdapters is how many adapters of a kind must work before one that does not stands out.
const minLikeAdapters = 3

// finder tells the history what PCI functions show of the devices that are not listed.
type finder struct {
	tree  *sysfs.Tree
	bases map[model.DeviceKey]string
}

func (f finder) IsHidden(key model.DeviceKey) bool {
	return f.tree.HasHiddenDevice(f.bases[key])
}

func (f finder) IsPassedThrough(address string) bool {
	return drivers.IsPassThrough(f.tree.DriverAt(address))
}

// bareFunction is a PCI function without an RDMA device, and a device on one of its kind.
type bareFunction struct {
	address string
	like    model.DeviceKey
}

// listBareFunctions puts in the snapshot the adapters that no job can use. The bus is searched
// only when the devices are located. A function that a guest has is as it should be, and so
// is the second function of a hardware bond.
func (s *Source) listBareFunctions(snap *model.Snapshot) {
	if !s.bare.Valid {
		s.bare = model.Some(s.findBareFunctions(snap.Devices))
	}
	for _, f := range s.bare.Value {
		driver := s.tree.DriverAt(f.address)
		hasInterface, bonded := s.tree.InterfacesAt(f.address)
		if !bonded && !drivers.IsPassThrough(driver) && !s.tree.HasDevice(f.address) {
			snap.BareFunctions = append(snap.BareFunctions, model.BareFunction{Address: f.address, Driver: driver, HasInterface: hasInterface, Like: f.like})
		}
	}
}

// findBareFunctions takes a kind of which half or more have no device to be so on purpose.
func (s *Source) findBareFunctions(devices []model.Device) (found []bareFunction) {
	working := map[sysfs.FunctionKind][]model.DeviceKey{}
	for i := range devices {
		if d := &devices[i]; d.IsAdapter() && d.PCIAddress != "" {
			kind := s.tree.KindOf(d.PCIAddress)
			working[kind] = append(working[kind], d.Key)
		}
	}
	maps.DeleteFunc(working, func(kind sysfs.FunctionKind, keys []model.DeviceKey) bool {
		return kind == sysfs.FunctionKind{} || len(keys) < minLikeAdapters
	})
	if len(working) == 0 {
		return nil
	}
	addresses := s.tree.BareFunctions(slices.Collect(maps.Keys(working)))
	kinds, bare := map[string]sysfs.FunctionKind{}, map[sysfs.FunctionKind]int{}
	for _, address := range addresses {
		kinds[address] = s.tree.KindOf(address)
		bare[kinds[address]]++
	}
	for _, address := range addresses {
		if like := working[kinds[address]]; bare[kinds[address]] < len(like) {
			found = append(found, bareFunction{address, like[0]})
		}
	}
	return found
}
