package screen

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/fleet"
)

func TestFleetScreensAreShortAndKeepNamesAsText(t *testing.T) {
	name := "a\nb\u009b2J" + strings.Repeat("long", 30)
	port := fleet.Port{Host: name, Device: name, Number: 1}
	fault := fleet.Fault{Port: port, Condition: "down", Detail: name}
	incidents := []fleet.Incident{{Kind: fleet.Switch, Switch: name, Jobs: []fleet.JobID{{Name: name}}}}
	options := Options{Width: 80, Now: time.Now()}
	for _, lines := range [][]string{
		Fleet(&fleet.Overview{Incidents: incidents, Faults: slices.Repeat([]fleet.Fault{fault}, 1000)}, options),
		Jobs([]fleet.Job{{User: name, Incidents: incidents, Faults: slices.Repeat([]fleet.PastFault{{Fault: fault}}, 1000)}}, options),
		BadCables(&fleet.BadCables{Cables: slices.Repeat([]fleet.Cable{{Port: port, Switch: name, Serial: name, Falls: 2}}, 1000)}, options),
	} {
		assert.Contains(t, strings.Join(lines, " "), "980 more")
		for _, line := range lines {
			assert.LessOrEqual(t, ansi.StringWidth(line), 80)
			assert.False(t, strings.ContainsAny(line, "\n\u009b"), line)
		}
	}
}

func TestJobThatTheRulesSawOnceHasNoLength(t *testing.T) {
	lines := Jobs([]fleet.Job{{Span: fleet.Span{From: now, To: now}}}, Options{Width: 80, Now: now})
	assert.Equal(t, "  Ran    around 12:00:03", ansi.Strip(lines[1]))
}

func TestALongFarEndKeepsItsGUIDAndPort(t *testing.T) {
	cable := fleet.Cable{
		Port:   fleet.Port{Host: "gpu-node-0017", Device: "mlx5_10", Number: 1},
		Switch: "Quantum-2 Mellanox Technologies 0xa088c20300aabbcc", SwitchPort: "17", Falls: 2,
	}
	lines := BadCables(&fleet.BadCables{Cables: []fleet.Cable{cable}}, Options{Width: 80, Now: time.Now()})
	assert.Regexp(t, `Quantum-2.*0xa088c20300aabbcc port 17 +2 +0$`, ansi.Strip(lines[len(lines)-1]))
}
