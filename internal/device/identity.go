package device

import (
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
)

// identity is what has been read of a device's description.
type identity struct {
	firmware, boardID, nodeGUID, sysImageGUID constant

	placed bool
	numa   snapshot.Optional[int]
	gpu    string

	uverbs, parentInterface string
}

// readIdentity describes the device. Of what can change, such as the version of
// firmware that is patched while it runs, it reads again only when due.
func (r *Reader) readIdentity(due bool) {
	if r.driver == nil {
		return
	}
	id := snapshot.Identity{
		Driver:     r.place.Driver,
		PCIAddress: r.place.PCIAddress(),
		Virtual:    r.place.Virtual(),
		Parent:     r.parent,
	}
	if r.wants.DeviceInfo {
		known := &r.identity
		if due {
			known.firmware.known = false
		}
		id.Firmware = r.readOnce(&known.firmware, "fw_ver")
		id.BoardID = r.readOnce(&known.boardID, "board_id")
		id.NodeGUID = r.readOnce(&known.nodeGUID, "node_guid")
		id.SysImageGUID = r.readOnce(&known.sysImageGUID, "sys_image_guid")
		r.readSurroundings(due)
		id.NUMANode, id.NearestGPU = known.numa, known.gpu
		id.Uverbs, id.ParentInterface = known.uverbs, known.parentInterface
		if !id.Virtual && len(r.ports) > 0 {
			id.ParentInterface = r.ports[0].iface
		}
	}
	r.pass.Keep(func() { r.out.Identity = snapshot.Some(id) })
}

func (r *Reader) readSurroundings(due bool) {
	known, host := &r.identity, r.target.Host
	if known.placed && !due {
		return
	}
	known.placed = r.pass.Try("device", func() error {
		if !known.placed {
			known.numa, known.gpu = host.NUMANode(r.place), host.NearestGPU(r.place.Function)
		}
		// The verbs device comes with a module that may be loaded later.
		if known.uverbs == "" {
			known.uverbs = host.Uverbs(r.place, r.name)
		}
		known.parentInterface = host.Interface(r.place.Physical, 1)
		return nil
	})
}
