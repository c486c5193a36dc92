package status

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// maxFileSize is far above that of the largest host.
	maxFileSize = 64 << 20
	// maxClockStep is how far the clock may be set back before a file counts as
	// stale. Otherwise a dead collector's file would stay fresh for that long.
	maxClockStep = 5 * time.Second
)

// Read returns the status that a running collector has published. The error of a
// file that is missing, damaged, stale or of a newer format says so in a few words.
func Read(path string) (*Status, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("no collector has written %s", path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxFileSize:
		return nil, fmt.Errorf("not a status file: %s", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s, err := Parse(data)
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
