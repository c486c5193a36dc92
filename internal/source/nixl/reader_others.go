//go:build !linux

package nixl

import (
	"sync/atomic"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// reader reads nothing on this platform, and is never up.
type reader struct{ up atomic.Bool }

func startReader(s *Source) *reader {
	s.problems.set("platform", model.Problem{Message: "NIXL telemetry can be read only on Linux", Remedy: "Remove nixl.directories."})
	return &reader{}
}

func (*reader) stop() {}
