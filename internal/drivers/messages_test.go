package drivers

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestReportsInDriversLines(t *testing.T) {
	for _, c := range []struct {
		module, line string
		reason       model.Reason
		fatal        bool
	}{
		{"mlx5_core", "ACCESS_REG(0x805) timeout. Will cause a leak of a command resource", model.ReasonFirmwareFault, true},
		{"mlx5_core", "ACCESS_REG(0x805) op_mod(0x1) failed, status bad parameter(0x3)", "", false},
		{"mlx5_core", "health recovery succeeded", "", false},
		{"mlx5_core", "Port module event: module 0, Cable plugged", "", false},
		{"mlx5_core", "Port module event[error]: module 0, Cable error, High Temperature", model.ReasonModule, false},
		{"bnxt_en", "FW STALL Detected. cmdq[0xe]=0x3 waited (102721 > 100000) msec", model.ReasonFirmwareFault, true},
		{"efa", "Admin queue is closed", model.ReasonFirmwareFault, true},
		{"ionic", "FW heartbeat stalled at 7", model.ReasonFirmwareFault, true},
		{"ionic", "FW heartbeat restored at 8", "", false},
		{"ice", "Fatal error", "", false},
	} {
		report, found := Of(c.module, "").ReportIn(c.line)
		assert.Equal(t, c.reason != "", found, c.line)
		assert.Equal(t, c.reason, report.Reason, c.line)
		assert.Equal(t, c.fatal, report.Fatal, c.line)
	}
}

func TestEveryMessageHasAdvice(t *testing.T) {
	for _, d := range drivers {
		for _, m := range d.messages {
			assert.NotEmpty(t, model.Advice[m.Reason], m.fragment)
		}
	}
}
