package nixltest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Capture is a ring that NIXL wrote, with what is known to be in it.
type Capture struct {
	// Name is the release and the case, as in "v1.4.0-basic".
	Name string `json:"-"`
	// Content is the file.
	Content []byte `json:"-"`

	Header struct{ Version, Capacity int }
	Unread int `json:"unread_events"`
	// Totals are by the event's name.
	Totals map[string]Total
	// Events are the unread ones, oldest first.
	Events []struct {
		Name  string
		Value int64
		Time  int64 `json:"timestamp_us"`
		// Transfer is absent if the event has none, or threads were interleaved.
		Transfer *int
	}
	// Transfers are what the writing process was told of its transfers.
	Transfers []struct {
		Transfer  int
		Operation string `json:"op"`
		Bytes     int64
		Post      int64 `json:"post_us"`
		Duration  int64 `json:"xfer_us"`
	} `json:"get_xfer_telemetry"`
}

// Total is the number and the sum of the events of one name.
type Total struct{ Count, Sum int64 }

// Captures loads the rings in the subdirectories of dir.
func Captures(tb testing.TB, dir string) []Capture {
	tb.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*", "*.bin"))
	require.NoError(tb, err)
	require.NotEmpty(tb, paths, "no rings in %s", dir)
	captures := make([]Capture, len(paths))
	for i, path := range paths {
		c, stem := &captures[i], strings.TrimSuffix(path, ".bin")
		text, err := os.ReadFile(stem + ".json")
		require.NoError(tb, err)
		require.NoError(tb, json.Unmarshal(text, c))
		c.Name = filepath.Base(filepath.Dir(path)) + "-" + filepath.Base(stem)
		c.Content, err = os.ReadFile(path)
		require.NoError(tb, err)
	}
	return captures
}

// AllCaptures loads the rings under $RDMA_TEST_NIXL, or skips the test.
func AllCaptures(tb testing.TB) []Capture {
	tb.Helper()
	dir := os.Getenv("RDMA_TEST_NIXL")
	if dir == "" {
		tb.Skip("RDMA_TEST_NIXL does not name a directory of further rings, laid out like testdata/nixl")
	}
	return Captures(tb, dir)
}

// Install writes the ring into dir under its name, and returns the path.
func (c *Capture) Install(tb testing.TB, dir string) string {
	tb.Helper()
	path := filepath.Join(dir, c.Name)
	require.NoError(tb, os.WriteFile(path, c.Content, 0o644))
	return path
}

// Full reports whether the ring has no free slot.
func (c *Capture) Full() bool {
	return c.Unread == c.Header.Capacity-1
}

// Errors returns the number of errors of each type that has any.
func (c *Capture) Errors() map[string]int64 {
	counts := map[string]int64{}
	for name, total := range c.Totals {
		if _, kind, ok := strings.Cut(strings.ToLower(name), "_err_"); ok {
			counts[kind] = total.Sum
		}
	}
	return counts
}

// Record is what a transfer's record should say. Times are in microseconds.
type Record struct {
	Operation       string
	Bytes, Duration int64
}

// Records returns, in any order, the transfers whose duration and bytes are
// both in the ring. The values are those that the writing process was told.
func (c *Capture) Records() []Record {
	parts := map[int]int{}
	for _, e := range c.Events {
		if e.Transfer != nil && (e.Name == "agent_xfer_time" || strings.HasSuffix(e.Name, "x_bytes")) {
			parts[*e.Transfer]++
		}
	}
	var records []Record
	for _, t := range c.Transfers {
		// A capture of interleaved threads lists just the unread transfers.
		if interleaved := len(parts) == 0 && c.Unread > 0; interleaved || parts[t.Transfer] == 2 {
			records = append(records, Record{t.Operation, t.Bytes, t.Duration})
		}
	}
	return records
}
