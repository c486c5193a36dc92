package status

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFileBeyondTheLimitsIsRefusedBeforeItIsDecoded(t *testing.T) {
	for content, want := range map[string]string{
		`{"links":[` + strings.Repeat("{},", 8<<20/3) + `{}]}`:         "more values than the limit of 400000",
		`{"host":"\\","links":[` + strings.Repeat("0,", 4<<20) + `0]}`: "more values than the limit of 400000",
		`{"host":"` + strings.Repeat("x", MaxFileSize) + `"}`:          "larger than the limit of 16 MiB",
	} {
		path := filepath.Join(t.TempDir(), "status.json")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Read(path)
		runtime.ReadMemStats(&after)
		require.ErrorContains(t, err, want)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(2*MaxFileSize))
	}
}

func TestTheLargestHostIsWithinTheLimits(t *testing.T) {
	const devices = 1280
	var link Link
	require.NoError(t, json.Unmarshal([]byte(`{"device":"mlx5_1279","port":1,"state":"active","conditions":["failing","degraded"],
		"rates":{"received_bits":4e11,"sent_bits":4e11,"errors":1,"retransmits":1,"timeouts":1},"workloads":["pod a/b"],
		"interface":"ib1279","link_layer":"InfiniBand","speed":400000000000,"group":"a","temperature":60,
		"hardware":{"pci_address":"a","board_id":"a","firmware":"a","node_guid":"a","sys_image_guid":"a","port_guid":"a","lid":1},
		"error_totals":{"a":1,"b":1,"c":1,"d":1,"e":1,"f":1,"g":1,"h":1,"i":1,"j":1,"k":1},"falls":3}`), &link))
	link.RecentFalls = slices.Repeat([]time.Time{time.Now()}, 3)
	link.History = slices.Repeat([]int64{400e9}, MaxHistory)
	// A tenant's text is not counted, whatever it has in it.
	text := strings.Repeat(`\",{[`, 60)
	fault := Fault{Device: link.Device, Port: 1, Condition: "failing", Reason: "a", Detail: text, Advice: text, Since: time.Now(), Workloads: []string{text}}
	s := Status{
		Version: Version, Time: time.Now(), NextDue: time.Now().Add(time.Hour),
		Links: slices.Repeat([]Link{link}, devices), Faults: slices.Repeat([]Fault{fault}, 4*devices),
		Workloads: slices.Repeat([]Workload{{Name: text, Devices: []string{link.Device}}}, devices),
	}
	path := filepath.Join(t.TempDir(), "status.json")
	require.NoError(t, s.Write(path))
	got, err := Read(path)
	require.NoError(t, err)
	assert.Len(t, got.Links, devices)
}

// FuzzCountValues holds the count to what a decoder finds.
func FuzzCountValues(f *testing.F) {
	f.Add(`{"a\"":[1,{"b":"\\"},[]],"c":",{["}`)
	f.Fuzz(func(t *testing.T, text string) {
		counted := CountValues([]byte(text))
		var decoded any
		if json.Unmarshal([]byte(text), &decoded) == nil {
			assert.GreaterOrEqual(t, counted, elementsOf(decoded))
		}
	})
}

func elementsOf(value any) (count int) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			count += 1 + elementsOf(element)
		}
	case map[string]any:
		for _, element := range value {
			count += 1 + elementsOf(element)
		}
	}
	return count
}
