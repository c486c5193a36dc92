package lldp

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func field(kind int, value string) []byte {
	return append(binary.BigEndian.AppendUint16(nil, uint16(kind<<9|len(value))), value...)
}

const mac = "\x02\x00\x00\x00\x00\x07"

func frame(chassis, port string, more ...[]byte) []byte {
	return slices.Concat(field(chassisField, chassis), field(portField, port), field(lifetimeField, "\x00\x78"), slices.Concat(more...), field(endField, ""))
}

func TestParse(t *testing.T) {
	name, description := field(systemNameField, "leaf-07"), field(portDescriptionField, "swp17")
	for want, data := range map[model.Neighbor][]byte{
		{Name: "leaf-07", Port: "Ethernet17/1", ChassisID: "02:00:00:00:00:07"}: frame("\x04"+mac, "\x05Ethernet17/1", description, field(127, "vendor's"), name),
		{Name: "leaf-07", Port: "swp17", ChassisID: "10.0.0.7"}:                 frame("\x05\x01\x0a\x00\x00\x07", "\x03"+mac, name, description),
		{Port: "02:00:00:00:00:07", ChassisID: "local"}:                         append(frame("\x07local\x00", "\x03"+mac), "padding"...),
		{Name: `a\nb\x1b[2J`, Port: strings.Repeat("p", maxText), ChassisID: "c"}: frame("\x07c", "\x05"+strings.Repeat("p", 500),
			field(systemNameField, "a\nb\x1b[2J")),
	} {
		got, err := Parse(data)
		require.NoError(t, err)
		assert.Equal(t, Announcement{want, Unstated, 2 * time.Minute}, got)
	}
}

func TestPortIsNamedAsATechnicianWouldFindIt(t *testing.T) {
	for _, c := range []struct{ id, description, want string }{
		{"\x07531", "et-0/0/17", "et-0/0/17"},
		{"\x07531", "to gpu-2", "531 (to gpu-2)"},
		{"\x07531", "uplink", "531 (uplink)"},
		{"\x07531", "", "531"},
		{"\x07Eth1/17", "gpu-2", "Eth1/17"},
		{"\x0517", "gpu-2", "17"},
		{"\x04\x01\x0a\x00\x00\x07", "swp17", "swp17"},
	} {
		got, err := Parse(frame("\x07c", c.id, field(portDescriptionField, c.description)))
		require.NoError(t, err)
		assert.Equal(t, c.want, got.Port)
	}
}

func TestRoleFollowsTheCapabilitiesThatAreEnabled(t *testing.T) {
	for capabilities, want := range map[string]Role{
		"\x00\x14\x00\x04": Switch, "\x00\x14\x00\x10": Switch, "\x00\x9c\x00\x80": Station, "\x00\x14\x00\x00": Unstated, "\x00": Unstated,
	} {
		got, err := Parse(frame("\x07c", "\x05p", field(capabilitiesField, capabilities)))
		require.NoError(t, err)
		assert.Equal(t, want, got.Role, "%q", capabilities)
	}
}

func TestHostThatRoutesForContainersRanksBelowASwitch(t *testing.T) {
	role := func(port string, more ...[]byte) Role {
		got, err := Parse(frame("\x04"+mac, port, more...))
		require.NoError(t, err)
		return got.Role
	}
	routes := field(capabilitiesField, "\x00\x9c\x00\x14")
	assert.Less(t, role("\x03"+mac, routes), role("\x05swp17", routes))
	assert.Greater(t, role("\x03"+mac, routes), role("\x03"+mac), "a switch with such port ids still outranks an adapter's own agent")
}

func TestFrameWithoutItsThreeFirstFieldsIsRefused(t *testing.T) {
	whole := frame("\x04"+mac, "\x05Ethernet17/1")
	for length := range len(whole) - 2 {
		_, err := Parse(whole[:length])
		assert.ErrorIs(t, err, errMalformed, length)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(frame("\x04"+mac, "\x04\x01\x0a\x00\x00\x07", field(systemNameField, "leaf-07")))
	f.Fuzz(func(t *testing.T, data []byte) {
		a, _ := Parse(data)
		for _, text := range []string{a.Name, a.Port, a.ChassisID} {
			assert.LessOrEqual(t, len(text), maxText)
			assert.True(t, utf8.ValidString(text))
			assert.False(t, strings.ContainsFunc(text, unicode.IsControl))
		}
	})
}
