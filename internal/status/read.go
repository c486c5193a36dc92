package status

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// MaxFileSize limits a status file.
	MaxFileSize = 16 << 20
	// MaxValues bounds a reader's memory. The file's size alone would not, since two
	// bytes in a list become a Link of hundreds.
	MaxValues = 400_000
	// maxClockStep is how far the clock may be set back before a file counts as
	// stale. Otherwise a dead collector's file would stay fresh for that long.
	maxClockStep = 5 * time.Second
	gzipMagic    = "\x1f\x8b"
)

// Load returns the status in a file, however old it is. The error of a file that
// is missing, damaged or of a newer format says so in a few words.
func Load(path string) (*Status, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("no collector has written %s", path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("not a status file: %s", path)
	case info.Size() > MaxFileSize:
		return nil, fmt.Errorf("the status file is larger than the limit of %d MiB: %s", MaxFileSize>>20, path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(data, []byte(gzipMagic)) {
		return nil, fmt.Errorf("%s is compressed, and so is no status file: read a capture with --root", path)
	}
	return Parse(bytes.TrimPrefix(data, []byte("\uFEFF"))) // An editor may have added the mark.
}

// Read is Load for the status of a running collector. It refuses a stale file.
func Read(path string) (*Status, error) {
	s, err := Load(path)
	if err != nil {
		return nil, err
	}
	switch now := time.Now(); {
	case !now.Before(s.NextDue):
		return nil, fmt.Errorf("the status file is stale (%v): collector down, hung or reloading", model.Spell(now.Sub(s.Time)))
	case s.Time.Sub(now) > maxClockStep:
		return nil, errors.New("the status file is stale: its time is in the future")
	}
	return s, nil
}

// Parse reads the JSON form of a status, however old the status is.
func Parse(data []byte) (*Status, error) {
	if CountValues(data) > MaxValues {
		return nil, fmt.Errorf("the status file has more values than the limit of %d", MaxValues)
	}
	var s Status
	err := json.Unmarshal(data, &s)
	switch {
	case s.Version > Version:
		return nil, fmt.Errorf("the status file has format %d, and this rdmactl reads up to %d", s.Version, Version)
	case err != nil:
		return nil, fmt.Errorf("the status file is damaged: %w", err)
	// Without its lists, a file would look like that of a healthy host.
	case s.Version < 1 || s.Time.IsZero() || s.Links == nil || s.Faults == nil:
		return nil, errors.New("the status file is damaged: it lacks its version, time, links or faults")
	}
	return &s, nil
}

// CountValues counts the elements of all arrays and objects in JSON, without decoding it.
func CountValues(data []byte) (values int) {
	inString := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			i++
		case !inString && (c == ',' || c == '[' || c == '{'):
			values++
		}
	}
	return values
}
