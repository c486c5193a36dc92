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
	m.at(1, 160)[0] = 0x06
	m.words(2, 128, 80*256, 0xfb00, 75*256, 0)
	m.words(2, 176, 40000, 1000, 30000, 2000)
	m.words(2, 192, 40000, 300, 30000, 500)
	m.words(0x11, 154, 10000, 0, 12000)
	m.words(0x11, 186, 8000, 1, 126)
	return m
}

func sff8636() *image {
	m := &image{data: make([]byte, imageSize)}
	m.data[0], m.data[1], m.data[220] = 0x11, 0x08, 0x0c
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
			PowerLimits:       [2]model.Limits{{Low: watts(500), High: watts(30000)}, {Low: watts(2000), High: watts(40000)}},
		},
	}
	for steady, m := range map[string]*image{
		"0x0:0-2 0x0:129-212 0x0:14-15 0x11:154-201": cmis(),
		"0x0:0-2 0x0:147-211 0x0:22-23 0x0:34-57":    sff8636(),
	} {
		var reader Reader
		got, err := reader.Read(m.read)
		require.NoError(t, err)
		assert.Equal(t, want, got)

		m.reads = nil
		again, err := reader.Read(m.read)
		require.NoError(t, err)
		assert.Equal(t, want, again)
		assert.Equal(t, steady, strings.Join(m.reads, " "), "the thresholds are read once")
	}
}

func TestAnotherModuleHasItsOwnThresholds(t *testing.T) {
	m := cmis()
	var reader Reader
	_, err := reader.Read(m.read)
	require.NoError(t, err)
	copy(m.at(0, 166), "SN0043")
	m.words(2, 132, 0, 0) // It has alarms, but no warnings.
	second, err := reader.Read(m.read)
	require.NoError(t, err)
	assert.Equal(t, model.Limits{Low: -5, High: 80}, second.TemperatureLimits)
}

func TestCopperHasOnlyItsIdentity(t *testing.T) {
	flat, active, paged := cmis(), cmis(), sff8636()
	flat.data[2], active.data[212], paged.data[147] = 0x80, 0x0c, 0xa0
	for _, m := range []*image{flat, active, paged} {
		got, err := new(Reader).Read(m.read)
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
			got, err := new(Reader).Read(m.read)
			require.NoError(t, err)
			assert.Zero(t, got)
		}
	}
}

func TestFailedOrShortReadKeepsWhatCameBeforeIt(t *testing.T) {
	for _, failure := range []error{syscall.EIO, nil} {
		m := cmis()
		got, err := new(Reader).Read(func(page uint8, offset, length int) ([]byte, error) {
			if page != 0 {
				return nil, failure
			}
			return m.read(page, offset, length)
		})
		require.Error(t, err)
		assert.Equal(t, model.Module{ModuleIdentity: identity, Temperature: model.Some(45.5)}, got)
	}
}

func TestOnlyMonitorsThatAModuleHasAreRead(t *testing.T) {
	for name, c := range map[string]struct {
		image          *image
		change         func(*image)
		received, sent bool
	}{
		"SFF-8636 at 0 °C":            {sff8636(), func(m *image) { m.words(0, 22, 0) }, false, false},
		"SFF-8636 at all ones":        {sff8636(), func(m *image) { m.words(0, 22, 0xffff) }, false, false},
		"SFF-8636 without sent light": {sff8636(), func(m *image) { m.data[220] = 0x08 }, true, false},
		"SFF-8436, which cannot say":  {sff8636(), func(m *image) { m.data[1], m.data[220] = 0, 0x08 }, true, true},
		"CMIS without light":          {cmis(), func(m *image) { m.at(1, 160)[0] = 0x01 }, false, false},
		"CMIS with only sent light":   {cmis(), func(m *image) { m.at(1, 160)[0] = 0x02 }, false, true},
	} {
		c.change(c.image)
		got, err := new(Reader).Read(c.image.read)
		require.NoError(t, err, name)
		var lit [2]bool
		for _, lane := range got.Lanes {
			for direction, power := range lane.Power {
				lit[direction] = lit[direction] || power > 0
			}
		}
		assert.Equal(t, [2]bool{c.received, c.sent}, lit, name)
		assert.True(t, !got.Temperature.Valid || got.Temperature.Value == 45.5, name)
	}
}

func TestRefusedPagesAreNotAskedForAgain(t *testing.T) {
	for refusal, requests := range map[error]int{syscall.EINVAL: 1, syscall.EOPNOTSUPP: 1, syscall.EIO: maxFailures} {
		for lanes, m := range map[int]*image{0: cmis(), 2: sff8636()} {
			var reader Reader
			refused := 0
			memory := func(page uint8, offset, length int) ([]byte, error) {
				if page != 0 {
					refused++
					return nil, refusal
				}
				return m.read(page, offset, length)
			}
			for range 10 {
				_, _ = reader.Read(memory)
			}
			got, err := reader.Read(memory)
			require.NoError(t, err)
			assert.Equal(t, requests, refused, refusal)
			assert.True(t, reader.Refused())
			assert.True(t, got.Temperature.Valid)
			assert.Len(t, got.Lanes, lanes, "SFF-8636 has its light in page 0")

			m.data[170]++ // Both standards have a label there.
			got, err = reader.Read(m.read)
			require.NoError(t, err)
			assert.False(t, reader.Refused(), "another module gets another try")
			assert.NotZero(t, got.ModuleLimits)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(cmis().data)
	f.Add(sff8636().data)
	f.Fuzz(func(t *testing.T, data []byte) {
		m := &image{data: append(bytes.Clone(data), make([]byte, imageSize)...)}
		got, err := new(Reader).Read(m.read)
		require.NoError(t, err)
		text := got.Vendor + got.PartNumber + got.SerialNumber
		assert.False(t, strings.ContainsFunc(text, unicode.IsControl))
		assert.LessOrEqual(t, len(text), 3*4*textSize)
		assert.LessOrEqual(t, len(got.Lanes), 8)
	})
}
