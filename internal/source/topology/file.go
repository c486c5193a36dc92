package topology

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/ibnetdiscover"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// maxSize allows for about two million ports. A subnet has at most 49,151 LIDs.
const maxSize = 256 << 20

var (
	errNotAFile = errors.New("it is not a regular file")
	errTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", maxSize>>20)
	errHung     = fmt.Errorf("a read has not returned for %v", model.Spell(patience))
)

// reading is what the file says of some ports. It never changes.
type reading struct {
	// version is that of the file. It is nil if another try may give another result.
	version fs.FileInfo
	wanted  []model.GUID
	// listed has the far ends that the file gives, and known also those that only earlier files gave.
	listed, known map[model.GUID]model.Neighbor
	err           error
}

// refresh returns the last reading if the file is still the same, and otherwise a new one.
// It can hang for as long as the file system does.
func refresh(path string, wanted []model.GUID, last *reading) *reading {
	version, err := os.Stat(path)
	if err == nil && last.covers(version, wanted) {
		return last
	}
	r := &reading{wanted: wanted, known: map[model.GUID]model.Neighbor{}, err: err}
	if err == nil {
		r.listed, r.err = read(path, version, wanted)
	}
	_, ofFileSystem := errors.AsType[*fs.PathError](r.err)
	if !ofFileSystem {
		r.version = version
	}
	// A port that is down is absent from the file, just when its far end is needed.
	maps.Copy(r.known, last.known)
	maps.Copy(r.known, r.listed)
	maps.DeleteFunc(r.known, func(guid model.GUID, _ model.Neighbor) bool { return !slices.Contains(wanted, guid) })
	return r
}

// covers reports whether the reading is of this version of the file, and has looked for all of these ports.
func (r *reading) covers(version fs.FileInfo, wanted []model.GUID) bool {
	if r.version == nil || !os.SameFile(r.version, version) {
		return false
	}
	isNew := func(guid model.GUID) bool { return !slices.Contains(r.wanted, guid) }
	return r.version.Size() == version.Size() && r.version.ModTime().Equal(version.ModTime()) && !slices.ContainsFunc(wanted, isNew)
}

// lacks reports whether the reading has looked for a port in vain.
func (r *reading) lacks(guid model.GUID) bool {
	_, listed := r.listed[guid]
	return !listed && slices.Contains(r.wanted, guid)
}

func read(path string, version fs.FileInfo, wanted []model.GUID) (map[model.GUID]model.Neighbor, error) {
	switch {
	case !version.Mode().IsRegular():
		return nil, errNotAFile
	case version.Size() > maxSize:
		return nil, errTooLarge
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ibnetdiscover.FarEnds(io.LimitReader(file, maxSize), wanted)
}
