package model

import (
	"cmp"
	"iter"
	"strings"
)

// Cable is what is known of a link beside its speed and its counters.
type Cable struct {
	// Trouble is the adapter's reason for a link that is down. It is empty if it gives none.
	Trouble Reason
	MTU     Optional[int]
	// PFC has a bit for each priority that has priority flow control on.
	PFC      Optional[uint8]
	Module   Module
	Neighbor Neighbor
}

// Priorities returns those that have priority flow control on.
func (c *Cable) Priorities() (priorities []int) {
	for priority := range 8 {
		if c.PFC.Value&(1<<priority) != 0 {
			priorities = append(priorities, priority)
		}
	}
	return priorities
}

// Neighbor is the switch and port at the far end of a link. Its zero value is not
// known. The status file has its JSON form.
type Neighbor struct {
	Name      string `json:"name,omitempty"`
	Port      string `json:"port,omitempty"`
	ChassisID string `json:"chassis_id,omitempty"`
}

// String returns text such as "leaf-07 Ethernet17/1" or "leaf-07 port 17", or nothing.
func (n Neighbor) String() string {
	name, port := cmp.Or(n.Name, n.ChassisID), n.Port
	// Unmanaged InfiniBand switches of one model share a name, such as "Quantum-2 Mellanox Technologies".
	if strings.HasSuffix(n.Name, "Mellanox Technologies") {
		name += " " + n.ChassisID
	}
	if port != "" && strings.Trim(port, "0123456789") == "" {
		port = "port " + port
	}
	return strings.TrimSpace(name + " " + port)
}

// ModuleIdentity tells one optic or cable from another. Its zero value is not
// known. The status file has its JSON form.
type ModuleIdentity struct {
	Vendor       string `json:"vendor,omitempty"`
	PartNumber   string `json:"part_number,omitempty"`
	SerialNumber string `json:"serial_number,omitempty"`
}

// Module is the optic, or the end of a cable, that is plugged into a port.
type Module struct {
	ModuleIdentity
	// Temperature is in degrees Celsius.
	Temperature Optional[float64]
	// Lanes has those with light in either direction. Copper has none.
	Lanes []Lane
	ModuleLimits
}

// ModuleLimits are the module's own thresholds.
type ModuleLimits struct {
	TemperatureLimits Limits
	// PowerLimits is indexed by Direction.
	PowerLimits [2]Limits
}

// Limits are the lowest and the highest healthy value. The zero value is no limit.
type Limits struct{ Low, High float64 }

// Lane is one lane of an optic.
type Lane struct {
	// Number counts from 1.
	Number int
	// Power is in watts, and is indexed by Direction. It is 0 if there is no light.
	Power [2]float64
}

// DriverReport is a fault that a driver has written to the kernel's log.
type DriverReport struct {
	Reason Reason
	// Meaning says in our own words what has happened, without a final stop.
	Meaning string
	// Fatal says that the adapter has stopped working.
	Fatal bool
	// Lasting says that the adapter then stays dead until it registers again, although it seems to answer.
	Lasting bool
}

// LocalLinks yields the cables of a physical function whose network interfaces are
// in the receiver's own namespace, each with its port.
func (d *Device) LocalLinks() iter.Seq2[*Port, *Link] {
	return func(yield func(*Port, *Link) bool) {
		for i := range d.Ports {
			p := &d.Ports[i]
			for j := range p.Links {
				if d.Kind == PhysicalFunction && p.Role != Representor && p.Links[j].Local && !yield(p, &p.Links[j]) {
					return
				}
			}
		}
	}
}

// IsUp reports whether one of the port's links carries traffic.
func (p *Port) IsUp(l *Link) bool {
	return p.State.Value.IsActive() && l.Carrier != Some(false)
}
