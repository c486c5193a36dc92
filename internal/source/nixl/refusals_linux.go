package nixl

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/ring"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/tenantdir"
)

// maxFilesPerLine is how many files a log line names.
const maxFilesPerLine = 100

var (
	errNoPlace   = fmt.Errorf("there are %d agents already", maxSources)
	errContended = errors.New("the read position was moved")
)

// trouble says what to log about a file.
type trouble struct {
	cause           error
	message, remedy string
}

// troubles are tried in order, and the last matches any error.
var troubles = []*trouble{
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
	{errNoPlace, "Ignoring a NIXL ring until there is room for it", "Remove the files of agents that have exited."},
	{errContended, "Another program is taking events from a NIXL ring", "Stop the other reader: each event goes to only one."},
	{nil, "Cannot read a file in a NIXL directory", "See the error. The file will be tried again."},
}

// refusals logs a file's trouble once when it begins and once when it clears.
// Files with the same trouble share a line, as the Collector's logger passes
// only ten equal messages in ten seconds.
type refusals struct {
	mu    sync.Mutex
	lines []*line
}

type line struct {
	trouble *trouble
	// err is that of the first file, or nil if the trouble has cleared.
	err   error
	files []string
	count int
}

func (r *refusals) raise(f *file, err error) {
	t := troubles[slices.IndexFunc(troubles, func(t *trouble) bool { return t.cause == nil || errors.Is(err, t.cause) })]
	r.mu.Lock()
	defer r.mu.Unlock()
	if f.trouble != t {
		f.trouble = t
		r.add(f, err)
	}
}

func (r *refusals) clear(f *file) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if f.trouble != nil {
		r.add(f, nil)
		f.trouble = nil
	}
}

func (r *refusals) add(f *file, err error) {
	i := slices.IndexFunc(r.lines, func(l *line) bool { return l.trouble == f.trouble && (l.err == nil) == (err == nil) })
	if i < 0 {
		i, r.lines = len(r.lines), append(r.lines, &line{trouble: f.trouble, err: err})
	}
	l := r.lines[i]
	if l.count++; l.count <= maxFilesPerLine {
		// Quoting keeps a tenant's bytes as text.
		quoted := strconv.Quote(f.dir + "/" + f.name)
		l.files = append(l.files, quoted[1:len(quoted)-1])
	}
}

// flush writes the lines that have gathered.
func (r *refusals) flush(log *zap.Logger) {
	r.mu.Lock()
	lines := r.lines
	r.lines = nil
	r.mu.Unlock()
	for _, l := range lines {
		count, files := zap.Int("count", l.count), zap.Strings("files", l.files)
		if l.err == nil {
			log.Info("A problem has cleared", zap.String("problem", l.trouble.message), count, files)
		} else {
			log.Warn(l.trouble.message, zap.String("remedy", l.trouble.remedy), count, files, zap.Error(l.err))
		}
	}
}
