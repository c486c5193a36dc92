package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/status"
)

func TestRetransmitsWarnAtTheLimitsOfTheirAlert(t *testing.T) {
	judge := func(resent, sent float64) Result {
		rates := status.Rates{Retransmits: status.Rate{Value: resent, Valid: true}, SentPackets: status.Rate{Value: sent, Valid: true}}
		return Judge(&status.Status{Links: []status.Link{{Port: status.Port{Device: "a", Number: 1, State: status.StateActive, Rates: rates}}}}, Default)
	}
	assert.Equal(t, "WARNING: a port 1 retransmits 3 times a second", judge(3, 100).String())
	assert.Equal(t, OK, judge(10, 100_000).Level, "a busy port")
	assert.Equal(t, OK, judge(1, 2).Level, "an idle port")
}
