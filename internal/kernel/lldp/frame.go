// Package lldp listens to what a switch says of itself. It sends nothing.
package lldp

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// maxText bounds each text of a neighbor, since each becomes a label.
const maxText = 128

// The types of field, from IEEE 802.1AB.
const (
	endField = iota
	chassisField
	portField
	lifetimeField
	portDescriptionField
	systemNameField
	systemDescriptionField
	capabilitiesField
)

// idForms says which subtypes of an id are no text.
type idForms struct{ hardwareAddress, networkAddress byte }

var chassisForms, portForms = idForms{4, 5}, idForms{3, 4}

// Role is what a neighbor says that it is. The greater, the likelier it is at the far end of a cable.
type Role int

// The roles.
const (
	Station Role = iota
	Unstated
	// Forwarder says that it is a bridge or a router, but names its port by a hardware address. Some
	// switches do that, and so does lldpd on a host that runs containers or virtual machines.
	Forwarder
	Switch
)

// Announcement is one frame of a neighbor.
type Announcement struct {
	model.Neighbor
	Role Role
	// Lifetime is how long the frame holds. It is 0 if the neighbor is shutting down.
	Lifetime time.Duration
}

var errMalformed = errors.New("the LLDP frame is malformed")

// Parse reads a frame without its Ethernet header.
func Parse(frame []byte) (Announcement, error) {
	var fields [capabilitiesField + 1][]byte
	for len(frame) >= 2 {
		header := binary.BigEndian.Uint16(frame)
		kind, end := int(header>>9), 2+int(header&0x1ff)
		if kind == endField {
			break
		}
		if end > len(frame) {
			return Announcement{}, errMalformed
		}
		if kind < len(fields) && fields[kind] == nil {
			fields[kind] = frame[2:end]
		}
		frame = frame[end:]
	}
	if len(fields[chassisField]) < 2 || len(fields[portField]) < 2 || len(fields[lifetimeField]) < 2 {
		return Announcement{}, errMalformed
	}

	return Announcement{
		Neighbor: model.Neighbor{
			Name:      text(fields[systemNameField]),
			Port:      portName(fields[portField], text(fields[portDescriptionField])),
			ChassisID: chassisForms.format(fields[chassisField]),
		},
		Role:     roleOf(fields[capabilitiesField], fields[portField][0]),
		Lifetime: time.Duration(binary.BigEndian.Uint16(fields[lifetimeField])) * time.Second,
	}, nil
}

// portName returns what a technician would look for on the switch. That is the port's id,
// unless the id is an address, as Linux gives, or an index, as Junos does. Those have the
// name as their description, until an administrator writes something else there.
func portName(field []byte, description string) string {
	const interfaceName = 5
	subtype, id := field[0], portForms.format(field)
	isAddress := subtype == portForms.hardwareAddress || subtype == portForms.networkAddress
	isIndex := subtype != interfaceName && strings.Trim(id, "0123456789") == ""
	switch {
	case description == "" || !isAddress && !isIndex:
		return id
	case isAddress || !strings.Contains(description, " ") && strings.ContainsAny(description, "0123456789"):
		return description
	default:
		return model.ShortLine(id+" ("+description+")", maxText)
	}
}

// roleOf reads the capabilities that are enabled, which follow those that are supported.
func roleOf(field []byte, portSubtype byte) Role {
	const bridge, router, stationOnly = 0x04, 0x10, 0x80
	if len(field) < 4 {
		return Unstated
	}
	switch enabled := binary.BigEndian.Uint16(field[2:]); {
	case enabled&stationOnly != 0:
		return Station
	case enabled&(bridge|router) == 0:
		return Unstated
	case portSubtype == portForms.hardwareAddress:
		return Forwarder
	default:
		return Switch
	}
}

func (forms idForms) format(field []byte) string {
	const ethernetAddress = 6
	subtype, id := field[0], field[1:]
	if subtype == forms.hardwareAddress && len(id) == ethernetAddress {
		return net.HardwareAddr(id).String()
	}
	// A network address begins with the number of its family.
	if address, ok := netip.AddrFromSlice(id[1:]); ok && subtype == forms.networkAddress {
		return address.String()
	}
	return text(id)
}

func text(b []byte) string {
	return model.ShortLine(strings.Trim(string(b), " \x00"), maxText)
}
