package sysfs

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseRate(t *testing.T) {
	for text, want := range map[string]Rate{
		"400 Gb/sec (4X NDR)\n": {400e9, 4},
		"2.5 Gb/sec (1X SDR)":   {2.5e9, 1},
		"40 Gb/sec (4X)\r\n":    {40e9, 4},
		"168 Gb/sec (12X FDR)":  {168e9, 12},
		"10 Gb/sec":             {10e9, 0},
		"0 GB/sec":              {},
		"\n":                    {},
	} {
		got, err := ParseRate([]byte(text))
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"fast", "-1 Gb/sec", "NaN Gb/sec", "1e300 Gb/sec", "5 Mb/sec"} {
		_, err := ParseRate([]byte(text))
		assert.ErrorContains(t, err, text)
	}
}

func TestParsePCIe(t *testing.T) {
	for text, want := range map[string]int64{"32.0 GT/s PCIe\n": 32e9, "2.5 GT/s": 2.5e9, "8 GT/s": 8e9, "Unknown speed": 0} {
		got, err := ParseLinkSpeed([]byte(text))
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]int64{"16\n": 16, "0": 0, "63": AllOnes, "255": 0} {
		got, err := ParseLinkWidth([]byte(text))
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	_, err := ParseAER([]byte("RxErr 1\n"))
	assert.ErrorContains(t, err, "total")
}

func TestParseTrafficClass(t *testing.T) {
	for text, want := range map[string]int{"Global tclass=106\n": 106, "": -1, "src_ip=1.1.1.1,tclass=8\n": -1} {
		got, err := ParseTrafficClass([]byte(text))
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func FuzzParseCounterAgreesWithStrconv(f *testing.F) {
	for _, seed := range []string{"0\n", "", "N/A (no PMA)", "9223372036854775807", "9223372036854775808", "18446744073709551615", "92233720368547758070", "+1", " 7\r\n", "1 2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, wantErr := strconv.ParseUint(strings.TrimSpace(text), 10, 63)
		got, err := ParseCounter([]byte(text))
		require.Equal(t, wantErr == nil, err == nil)
		if err == nil {
			require.EqualValues(t, want, got)
		}
	})
}

func FuzzParsersGiveNothingNegative(f *testing.F) {
	for _, seed := range []string{"4: ACTIVE", "0x2a", "2.5 Gb/sec (1X SDR)", "32.0 GT/s PCIe", "RxErr 0\nTOTAL_ERR_COR 3\n", "Global tclass=3"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		state, _ := ParseState(data)
		lid, _ := ParseLID(data)
		class, _ := ParseTrafficClass(data)
		rate, _ := ParseRate(data)
		speed, _ := ParseLinkSpeed(data)
		width, _ := ParseLinkWidth(data)
		total, _ := ParseAER(data)
		require.GreaterOrEqual(t, min(state, lid, class+1, rate.Lanes), 0)
		require.GreaterOrEqual(t, min(rate.BitsPerSecond, speed, width, total), int64(0))
	})
}
