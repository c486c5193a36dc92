package rules

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestDarkLaneAmongLitOnes(t *testing.T) {
	// Each lane is lit (x) or dark (.).
	for _, c := range []struct{ sent, received, want string }{
		{".xxx", "xxxx", "Lane 1 sends"},
		{".xxx", "....", "Lane 1 sends"},
		{"xxx.", "....", "Lane 4 sends"},
		{"xxxx", "xx.x", "Lane 3 receives"},
		{"....", "xx.x", "Lane 3 receives"},
		{"x.xx", ".xxx", "Lane 2 sends"},
		{"xxxxxxx.", "........", "Lane 8 sends"},
		{".....xxx", "........", "Lane 5 sends"},
		{"xxxx", "xxxx", ""},
		{"xxxx", "....", ""},
		{"....", "....", ""},
		{"xx..", "xx..", ""},
		{"xxxx....", "xxxx....", ""},
		{"....xxxx", "....xxxx", ""},
	} {
		var module model.Module
		power := map[byte]float64{'x': 1e-3}
		for i := range len(c.sent) {
			lane := model.Lane{Number: i + 1, Power: [2]float64{model.Receive: power[c.received[i]], model.Transmit: power[c.sent[i]]}}
			if lane.Power != [2]float64{} {
				module.Lanes = append(module.Lanes, lane)
			}
		}
		assert.Equal(t, c.want, strings.TrimSuffix(darkLane(&module), darkLaneText), "%+v", c)
	}
}
