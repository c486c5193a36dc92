//go:build linux

package status

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func fixture(tb testing.TB) []byte {
	tb.Helper()
	data, err := os.ReadFile("testdata/status-1.json")
	require.NoError(tb, err)
	return data
}

// Scripts read this format, so no field of the fixture may be renamed or dropped.
func TestFormatOneIsReadAndWrittenWhole(t *testing.T) {
	s, err := Parse(fixture(t))
	require.NoError(t, err)
	written, err := json.Marshal(s)
	require.NoError(t, err)
	assert.JSONEq(t, string(fixture(t)), string(written))
}

func TestFileIsFreshUntilTheNextIsDueOrTheCollectorStops(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "status.json")
	synctest.Test(t, func(t *testing.T) {
		p := NewPublisher(path, "gpu7", 20*time.Second)
		publish := func() {
			p.Publish(&model.Snapshot{Time: time.Now()})
			synctest.Wait()
		}
		publish()
		time.Sleep(21 * time.Second)
		s, err := Read(path)
		require.NoError(t, err)
		assert.Equal(t, "gpu7", s.Host)

		time.Sleep(time.Second)
		_, err = Read(path)
		require.EqualError(t, err, "the status file is stale (22s): collector down, hung or reloading")

		publish()
		_, err = Read(path)
		require.NoError(t, err)
		p.Close(t.Context())
		_, err = Read(path)
		require.ErrorContains(t, err, "stale")
	})
}

func TestEveryUserCanReadTheFileWhateverTheUmask(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "status.json")
	defer syscall.Umask(syscall.Umask(0o077))
	require.NoError(t, (&Status{}).Write(path))
	for path, want := range map[string]os.FileMode{path: 0o644, filepath.Dir(path): 0o755} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, want, info.Mode().Perm(), path)
	}
}

func TestFailedWriteIsAProblemUntilOneWorks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "status.json")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	synctest.Test(t, func(t *testing.T) {
		p := NewPublisher(path, "gpu7", time.Second)
		defer p.Close(t.Context())
		p.Publish(at(0))
		synctest.Wait()
		require.Len(t, p.Problems(), 1)
		assert.Contains(t, p.Problems()[0].Details[0].Value, "is not a regular file")
		_, err := Read(path)
		require.ErrorContains(t, err, "not a status file")

		require.NoError(t, os.Remove(path))
		p.Publish(at(1))
		synctest.Wait()
		assert.Empty(t, p.Problems())
	})
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	assert.Len(t, entries, 1, "no temporary file stays")
}

func TestReaderNeverSeesHalfAFile(t *testing.T) {
	s, err := Parse(fixture(t))
	require.NoError(t, err)
	s.Time, s.NextDue = time.Now(), time.Now().Add(time.Hour)
	path, done := filepath.Join(t.TempDir(), "status.json"), make(chan error)
	require.NoError(t, s.Write(path))
	go func() {
		defer close(done)
		for range 200 {
			done <- s.Write(path)
		}
	}()
	for written := range done {
		_, err := Read(path)
		assert.NoError(t, errors.Join(written, err))
	}
}

func TestBadFileIsRefusedWithItsCause(t *testing.T) {
	good := string(fixture(t))
	for text, want := range map[string]string{
		"":                 "damaged",
		"null":             "damaged",
		"[]":               "damaged",
		good[:len(good)/2]: "damaged",
		good + good:        "damaged",
		"\x1f\x8b\x08":     "read a capture with --root",
		`{"version": 1, "time": "2026-03-01T12:00:00Z", "next_due": "2999-01-01T00:00:00Z"}`: "damaged",
		`{"version": 2, "links": "of another type"}`:                                         "format 2",
		good: "stale",
		strings.ReplaceAll(good, "2026-03", "2999-03"): "in the future",
	} {
		path := filepath.Join(t.TempDir(), "status.json")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := Read(path)
		assert.ErrorContains(t, err, want, "%.40s", text)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(fixture(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, err := Parse(data); err == nil {
			assert.Equal(t, Version, s.Version)
			assert.NotNil(t, s.Faults)
		}
	})
}
