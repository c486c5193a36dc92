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
)

// idForms says which subtypes of an id are no text.
type idForms struct{ hardwareAddress, networkAddress byte }

var chassisForms, portForms = idForms{4, 5}, idForms{3, 4}

// Announcement is one frame of a neighbor.
type Announcement struct {
	model.Neighbor
	// Lifetime is how long the frame holds. It is 0 if the neighbor is shutting down.
	Lifetime time.Duration
}

var errMalformed = errors.New("the LLDP frame is malformed")

// Parse reads a frame without its Ethernet header.
func Parse(frame []byte) (Announcement, error) {
	var fields [systemNameField + 1][]byte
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

	a := Announcement{Lifetime: time.Duration(binary.BigEndian.Uint16(fields[lifetimeField])) * time.Second}
	a.Name, a.ChassisID, a.Port = text(fields[systemNameField]), chassisForms.format(fields[chassisField]), portForms.format(fields[portField])
	// A switch that runs Linux gives its port's address as the id, and its name as the description.
	if description := text(fields[portDescriptionField]); description != "" && fields[portField][0] == portForms.hardwareAddress {
		a.Port = description
	}
	return a, nil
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
