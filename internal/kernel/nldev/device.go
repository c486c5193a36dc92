package nldev

import (
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/internal/uapi"
)

// Index identifies a device. It survives a rename and a move to another
// namespace; a device that registers again gets a new one.
type Index uint32

// Device is an RDMA device.
type Device struct {
	Index Index
	Name  string
}

// Port is the state of a port, in the kernel's numbers.
type Port struct {
	State         int
	PhysicalState int
	// LID is valid if HasLID, which is so on InfiniBand.
	LID    int
	HasLID bool
	// Interface is the port's network interface, if it is in this namespace.
	Interface string
}

// Devices lists the devices that this namespace sees. The kernel sends one
// datagram for each, so this costs a system call per device.
func (c *Conn) Devices() ([]Device, error) {
	var devices []Device
	err := c.dump(uapi.CmdGet, func(reply []byte) error {
		var d decoder
		devices = append(devices, Device{
			Index: Index(d.uint32(d.find(reply, uapi.DevIndex))),
			Name:  string(text(d.find(reply, uapi.DevName))),
		})
		return d.err
	})
	if err != nil {
		return nil, wrap("devices", err)
	}
	return devices, nil
}

// Port reads a port's state with one query of the driver.
func (c *Conn) Port(dev Index, port int) (Port, error) {
	var p Port
	err := c.get(uapi.CmdPortGet, func(reply []byte) error {
		var d decoder
		p.State = int(d.uint8(d.find(reply, uapi.PortState)))
		p.PhysicalState = int(d.uint8(d.find(reply, uapi.PortPhysState)))
		for attr, payload := range d.attributes(reply) {
			switch attr {
			case uapi.LID:
				p.LID, p.HasLID = int(d.uint32(payload)), true
			case uapi.NetdevName:
				p.Interface = string(text(payload))
			default:
			}
		}
		return d.err
	}, onDevice(dev), onPort(port))
	if err != nil {
		return Port{}, wrap("a port's state", err)
	}
	return p, nil
}

// PortCounters reads a port's hardware counters with one query of the driver.
// The name is valid only during the call to visit, which must not use c.
//
// An unknown device, a port without counters and a failure in the driver all
// give EINVAL. More counters than fit in about a page give EMSGSIZE.
func (c *Conn) PortCounters(dev Index, port int, visit func(name []byte, value uint64)) error {
	return wrap("a port's counters", c.get(uapi.CmdStatGet, func(reply []byte) error {
		var d decoder
		d.namedValues(d.find(reply, uapi.HWCounters), hardwareCounters, visit)
		return d.err
	}, onDevice(dev), onPort(port)))
}

func onDevice(dev Index) argument { return uint32Argument(uapi.DevIndex, uint32(dev)) }

func onPort(port int) argument { return uint32Argument(uapi.PortIndex, uint32(port)) }
