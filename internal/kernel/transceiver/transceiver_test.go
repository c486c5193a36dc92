package transceiver

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const imageSize = 128 * 0x13

// image is a module's lower page and then its upper pages. It notes what is read.
type image struct {
	data  []byte
	reads []string
}

func (m *image) at(page, offset int) []byte { return m.data[128*page+offset:] }

func (m *image) words(page, offset int, values ...uint16) {
	for i, value := range values {
		binary.BigEndian.PutUint16(m.at(page, offset+2*i), value)
	}
}

func (m *image) read(page uint8, offset, length int) ([]byte, error) {
	m.reads = append(m.reads, fmt.Sprintf("%#x:%d-%d", page, offset, offset+length-1))
	return m.at(int(page), offset)[:length], nil
}

func cmis() *image {
	m := &image{data: make([]byte, imageSize)}
	m.data[0] = 0x19
	copy(m.at(0, 129), "Vendor          ")
	copy(m.at(0, 148), "Part            ")
	copy(m.at(0, 166), "SN0042          ")
	m.words(0, 14, 45*256+128)
	m.words(2, 128, 80*256, 0xfb00, 75*256, 0)
	m.words(2, 176, 40000, 1000, 30000, 2000)
	m.words(2, 192, 40000, 300, 30000, 500)
	m.words(0x11, 154, 10000, 0, 12000)
	m.words(0x11, 186, 8000, 1, 126)
	return m
}

func sff8636() *image {
	m := &image{data: make([]byte, imageSize)}
	m.data[0] = 0x11
	copy(m.at(0, 148), "Vendor          ")
	copy(m.at(0, 168), "Part            ")
	copy(m.at(0, 196), "SN0042          ")
	m.words(0, 22, 45*256+128)
	m.words(3, 128, 80*256, 0xfb00, 75*256, 0)
	m.words(3, 176, 40000, 300, 30000, 500)
	m.words(3, 192, 40000, 1000, 30000, 2000)
	m.words(0, 50, 10000, 0, 12000)
	m.words(0, 34, 8000, 1, 126)
	return m
}

var identity = model.ModuleIdentity{Vendor: "Vendor", PartNumber: "Part", SerialNumber: "SN0042"}

func TestBothStandardsGiveTheSameValuesAndLeaveTheFlagsAlone(t *testing.T) {
	want := model.Module{
		ModuleIdentity: identity, Temperature: model.Some(45.5),
		Lanes: []model.Lane{{Number: 1, Power: [2]float64{watts(8000), watts(10000)}}, {Number: 3, Power: [2]float64{watts(126), watts(12000)}}},
		ModuleLimits: model.ModuleLimits{
			TemperatureLimits: model.Limits{High: 75},
			PowerLimits:       [2]model.Limits{{Low: watts(500), High: watts(30000)}, {Low: watts(2000), High: watts(30000)}},
		},
	}
	for steady, m := range map[string]*image{
		"0x0:0-2 0x0:129-212 0x0:14-15 0x11:154-201": cmis(),
		"0x0:0-2 0x0:147-211 0x0:22-23 0x0:34-57":    sff8636(),
	} {
		got, err := Read(m.read, &model.Module{})
		require.NoError(t, err)
		assert.Equal(t, want, got)

		m.reads = nil
		again, err := Read(m.read, &got)
		require.NoError(t, err)
		assert.Equal(t, want, again)
		assert.Equal(t, steady, strings.Join(m.reads, " "), "the thresholds are read once")
	}
}

func TestAnotherModuleHasItsOwnThresholds(t *testing.T) {
	m := cmis()
	first, _ := Read(m.read, &model.Module{})
	copy(m.at(0, 166), "SN0043")
	m.words(2, 132, 0, 0) // It has alarms, but no warnings.
	second, err := Read(m.read, &first)
	require.NoError(t, err)
	assert.Equal(t, model.Limits{Low: -5, High: 80}, second.TemperatureLimits)
}

func TestCopperHasOnlyItsIdentity(t *testing.T) {
	flat, active, paged := cmis(), cmis(), sff8636()
	flat.data[2], active.data[212], paged.data[147] = 0x80, 0x0c, 0xa0
	for _, m := range []*image{flat, active, paged} {
		got, err := Read(m.read, &model.Module{})
		require.NoError(t, err)
		assert.Equal(t, model.Module{ModuleIdentity: identity}, got)
		assert.Len(t, m.reads, 2)
	}
}

func TestBlankModuleGivesNothing(t *testing.T) {
	for _, fill := range []byte{0, 0xff} {
		for _, identifier := range []byte{fill, 0x11, 0x18} {
			m := &image{data: bytes.Repeat([]byte{fill}, imageSize)}
			m.data[0] = identifier
			got, err := Read(m.read, &model.Module{})
			require.NoError(t, err)
			assert.Zero(t, got)
		}
	}
}

func TestFailedOrShortReadKeepsWhatCameBeforeIt(t *testing.T) {
	for _, failure := range []error{syscall.EIO, nil} {
		m := cmis()
		got, err := Read(func(page uint8, offset, length int) ([]byte, error) {
			if page != 0 {
				return nil, failure
			}
			return m.read(page, offset, length)
		}, &model.Module{})
		require.Error(t, err)
		assert.Equal(t, model.Module{ModuleIdentity: identity}, got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(cmis().data)
	f.Add(sff8636().data)
	f.Fuzz(func(t *testing.T, data []byte) {
		m := &image{data: append(bytes.Clone(data), make([]byte, imageSize)...)}
		got, err := Read(m.read, &model.Module{})
		require.NoError(t, err)
		text := got.Vendor + got.PartNumber + got.SerialNumber
		assert.False(t, strings.ContainsFunc(text, unicode.IsControl))
		assert.LessOrEqual(t, len(text), 3*4*textSize)
		assert.LessOrEqual(t, len(got.Lanes), 8)
	})
}
