package rdmareceiver

import (
	"go.opentelemetry.io/collector/receiver"

	rdma "github.com/otel-rdma/rdmareceiver/receiver"
)

// Config is the receiver's configuration.
type Config = rdma.Config

// NewFactory returns the factory of the rdma receiver.
func NewFactory() receiver.Factory {
	return rdma.NewFactory()
}
