package nixl

import (
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/ring"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/tenantdir"
)

// file is what is known of a directory entry, for as long as it is listed.
type file struct {
	id        tenantdir.ID
	dir, name string
	// matched is set if a pattern led to dir, which may then be a pod's volume.
	matched bool
	// trouble is the last that was logged, or nil. refusals.mu guards it.
	trouble *trouble

	// Only discovery uses these.
	stamp tenantdir.Stamp
	// changed is when the stamp was first seen, and due when to look inside next.
	changed, due time.Time
	// listed is the last pass that found the file.
	listed int
	// header is the last valid one, if peeked is set.
	header ring.Header
	peeked bool
	// leaseless is set if the file had no lease when it got its stamp.
	leaseless bool

	// Reader.mu guards these.
	open bool
	// tried is set once the ring has been open. From then on only events open it.
	tried bool
	// searched is set once the writer of a waiting file has been looked for,
	// and live while there is a sign of one.
	searched, live bool
}
