package nixl

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/ring"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/tenantdir"
)

// maxFilesPerProblem is how many files are named by the problem that stands for
// all files past maxSubjects.
const maxFilesPerProblem = 100

var (
	errNoRoom    = fmt.Errorf("%d rings are busy, or %d agents wait for a scrape", maxRings, maxUnreported)
	errContended = errors.New("the read position was moved")
)

// fault says how to report an error. In a list of faults, the last has no cause
// and matches any error.
type fault struct {
	cause           error
	message, remedy string
}

var directoryFaults = []fault{
	{fs.ErrNotExist, "A NIXL directory does not exist", "Create it, as NIXL does not, or correct nixl.directories."},
	{tenantdir.ErrTooMany, "A NIXL directory has too many entries to read them all", "Remove the files of agents that have exited."},
	{nil, "Cannot list a NIXL directory", "Name a directory, and let the collector's user read it."},
}

var fileFaults = []fault{
	{tenantdir.ErrSymlink, "Ignoring a symbolic link in a NIXL directory or on the way to one", "Name the real directory in nixl.directories, or remove the link."},
	{tenantdir.ErrNotRegular, "Ignoring something that is not a regular file in a NIXL directory", "Remove it."},
	{tenantdir.ErrLinked, "Ignoring a file with several links in a NIXL directory", "Remove the other hard links."},
	{tenantdir.ErrLeased, "Ignoring a leased file in a NIXL directory", "Keep only NIXL's files in this directory."},
	{ring.ErrForeign, "Ignoring a file that is not a NIXL ring", "Keep only NIXL's files in this directory."},
	{ring.ErrNotReady, "Ignoring a NIXL file that has no header", "Set NIXL_TELEMETRY_BUFFER_SIZE to a power of two, or remove the file."},
	{ring.ErrVersion, "Ignoring a NIXL ring of an unknown format version", "This receiver reads versions 1 to 4, which NIXL 0.5.1 to 1.4 write. Look for a newer one."},
	{ring.ErrTooLarge, "Ignoring a NIXL ring that is too large", "Lower NIXL_TELEMETRY_BUFFER_SIZE."},
	{ring.ErrBusy, "Leaving a NIXL ring to another receiver", "Name each directory in one receiver only, and put that receiver in every pipeline."},
	{fs.ErrPermission, "Ignoring a NIXL file that the collector may not read and write", "Run the collector as the file's owner or with CAP_DAC_OVERRIDE, or let its group write the file."},
	{syscall.EROFS, "Ignoring a NIXL ring on a read-only mount", "Mount the directory writable: the reader must store its position in the ring."},
	{errNoRoom, "Ignoring a NIXL ring until there is room for it", "Remove the files of agents that have exited."},
	{errContended, "Another program is taking events from a NIXL ring", "Stop the other reader: each event goes to only one."},
	{nil, "Cannot read a file in a NIXL directory", "See the error. The file will be tried again."},
}

func problemOf(faults []fault, err error, subject ...model.Field) model.Problem {
	f := faults[slices.IndexFunc(faults, func(f fault) bool { return f.cause == nil || errors.Is(err, f.cause) })]
	return model.Problem{Message: f.message, Remedy: f.remedy, Subject: subject, Details: model.ErrorDetails(err), Advisory: true}
}

// fileProblems returns a problem for each of the first maxSubjects files that
// have the same fault, and one more for all the others with that fault. Files
// that were found earlier come first, so a new file displaces no other.
func fileProblems(errs map[*file]error) (problems []model.Problem) {
	byMessage := map[string][]*file{}
	for _, f := range slices.SortedFunc(maps.Keys(errs), func(a, b *file) int { return a.number - b.number }) {
		p := problemOf(fileFaults, errs[f])
		byMessage[p.Message] = append(byMessage[p.Message], f)
		if len(byMessage[p.Message]) <= maxSubjects {
			p.Subject = []model.Field{{Key: "file", Value: f.path()}}
			problems = append(problems, p)
		}
	}
	for _, files := range byMessage {
		if others := files[min(len(files), maxSubjects):]; len(others) > 0 {
			var paths []string
			for _, f := range others[:min(len(others), maxFilesPerProblem)] {
				paths = append(paths, f.path())
			}
			p := problemOf(fileFaults, errs[others[0]])
			p.Details = append(p.Details, model.Field{Key: "count", Value: strconv.Itoa(len(others))}, model.Field{Key: "files", Value: strings.Join(paths, ", ")})
			problems = append(problems, p)
		}
	}
	return problems
}
