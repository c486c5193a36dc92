//go:build !linux

package nixl

import "github.com/otel-rdma/rdmareceiver/internal/model"

// Reader reads nothing on this platform.
type Reader struct{}

// Start returns a Reader that is never up.
func Start(_ Config, opts Options) *Reader {
	opts.Log.Warn("NIXL telemetry can be read only on Linux")
	return &Reader{}
}

// Shutdown does nothing.
func (*Reader) Shutdown() {}

// Up returns false.
func (*Reader) Up() bool { return false }

// Agents returns none.
func (*Reader) Agents() []model.Agent { return nil }

// TakeTransfers returns none.
func (*Reader) TakeTransfers() []model.Transfer { return nil }
