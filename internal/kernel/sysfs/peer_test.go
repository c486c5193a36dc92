package sysfs

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseACS(t *testing.T) {
	config := make([]byte, configSize)
	binary.LittleEndian.PutUint32(config[0x100:], 0x148<<20|0x0001) // Advanced error reporting comes first.
	binary.LittleEndian.PutUint32(config[0x148:], acsID)
	binary.LittleEndian.PutUint32(config[0x14c:], 0x001d_005f)
	acs, err := ParseACS(bytes.NewReader(config))
	require.NoError(t, err)
	assert.Equal(t, ACS{Present: true, Capability: 0x5f, Control: 0x1d}, acs)
	assert.True(t, acs.Redirects())

	_, err = ParseACS(bytes.NewReader(config[:ConfigHeaderSize]))
	require.ErrorIs(t, err, ErrConfigHidden)

	binary.LittleEndian.PutUint32(config[0x148:], 0x100<<20|0x0002)
	for name, config := range map[string][]byte{"a ring": config, "conventional PCI": config[:256], "off the bus": bytes.Repeat([]byte{0xff}, configSize)} {
		acs, err = ParseACS(bytes.NewReader(config))
		require.NoError(t, err, name)
		assert.Zero(t, acs, name)
	}
}

func FuzzParseACS(f *testing.F) {
	f.Add(ACS{Present: true, Capability: 0x5f, Control: 0x1d}.Config())
	f.Fuzz(func(t *testing.T, config []byte) {
		acs, err := ParseACS(bytes.NewReader(config))
		if err != nil {
			return
		}
		again, err := ParseACS(bytes.NewReader(acs.Config()))
		require.NoError(t, err)
		assert.Equal(t, acs, again)
	})
}
