package screen

import (
	"flag"
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line is parsed later, and wins.
	os.Exit(m.Run())
}

// Run `go test ./internal/screen -update` to rewrite the files in testdata.
var update = flag.Bool("update", false, "rewrite the golden files")

var now = time.Date(2026, 3, 1, 12, 0, 3, 0, time.UTC)

type drawer = func(*status.Status, Options) []string

func sickHost(t require.TestingT) *status.Status {
	data, err := os.ReadFile("../../../../internal/status/testdata/status-1.json")
	require.NoError(t, err)
	s, err := status.Parse(data)
	require.NoError(t, err)
	return s
}

// hostWithFunctions has 8 adapters with 8 functions each. One function has a fault of its own.
func hostWithFunctions() *status.Status {
	s := &status.Status{Host: "gpu-018", Origin: status.FromCollector, Time: now}
	busy := status.Rate{Value: 251e9, Valid: true}
	for i := range 8 {
		rates := status.Rates{ReceivedBits: busy, SentBits: busy, Errors: status.Rate{Valid: true}}
		link := status.Link{Port: status.Port{Device: fmt.Sprint("mlx5_", i), Number: 1, State: status.StateActive, Rates: rates}, Speed: 400e9}
		for j := range 8 {
			pod := []string{fmt.Sprint("pod/ml/train-", j)}
			link.Functions = append(link.Functions, status.Port{Device: fmt.Sprint("mlx5_", 8+8*i+j), Number: 1, State: status.StateActive, Workloads: pod})
			link.Workloads = append(link.Workloads, pod...)
		}
		s.Links = append(s.Links, link)
	}
	s.Links[2].Functions[1].Conditions = []model.Condition{model.Down}
	s.Faults = []status.Fault{{
		Device: "mlx5_25", Port: 1, Condition: model.Down, Detail: "its physical port is up, but the function is not",
		Advice: model.Advice[model.ReasonFunctionDown], Since: now.Add(-3 * time.Hour), Workloads: []string{"pod/ml/train-1"},
	}}
	return s
}

func TestGolden(t *testing.T) {
	withoutCollector := &status.Status{
		Host: "gpu-019", Origin: status.FromHost, Time: now, Fallback: "no collector has written /run/otelcol-rdma/status.json",
		Links: []status.Link{
			{Port: status.Port{Device: "mlx4_0", Number: 1, State: status.StateUnknown}},
			{Port: status.Port{Device: "mlx4_0", Number: 2, State: status.StateDown}, Speed: 10e9},
		},
		Suspicions: []status.Fault{{
			Device: "mlx4_0", Port: 1, Condition: model.Unresponsive, Detail: "its firmware does not answer", Advice: model.Advice[model.ReasonFirmware],
		}},
	}
	hung := sickHost(t)
	hung.Links, hung.Problems = hung.Links[1:2], nil
	hung.Links[0].Conditions, hung.Links[0].Rates = []model.Condition{model.Stalled}, status.Rates{}
	hung.Workloads = []status.Workload{{Name: "slurm_job/4711", Account: hung.Workloads[1].Account, Devices: []string{"mlx5_1"}, Idle: new(93.0), Impaired: 90}}
	hung.Faults = []status.Fault{{
		Device: "mlx5_1", Port: 1, Condition: model.Stalled, Detail: "its sends keep timing out and make no progress",
		Advice: model.Advice[model.ReasonTimeouts], Since: now.Add(-93 * time.Second), Workloads: []string{"slurm_job/4711"},
		Accounts: model.Accounts{"slurm_job/4711": hung.Workloads[0].Account}, Peers: []netip.Addr{netip.MustParseAddr("10.1.0.2")},
	}}
	withoutRDMA := &status.Status{Host: "login-1", Origin: status.FromCollector, Problems: []status.Problem{{Message: "No RDMA devices", Normal: true}}}
	for name, c := range map[string]struct {
		draw    drawer
		status  *status.Status
		options Options
	}{
		"status-80":                {Status, sickHost(t), Options{Width: 80}},
		"status-all-120":           {Status, sickHost(t), Options{Width: 120, All: true}},
		"status-functions-80":      {Status, hostWithFunctions(), Options{Width: 80}},
		"status-without-collector": {Status, withoutCollector, Options{Width: 80}},
		"status-stalled-80":        {Status, hung, Options{Width: 80}},
		"status-without-rdma":      {Status, withoutRDMA, Options{Width: 80}},
		"top-links-80":             {Links, sickHost(t), Options{Width: 80}},
		"top-links-200":            {Links, sickHost(t), Options{Width: 200}},
		"top-workloads-80":         {Workloads, sickHost(t), Options{Width: 80}},
		"top-events-80":            {Events, sickHost(t), Options{Width: 80}},
	} {
		c.options.Now = now
		got, path := ansi.Strip(strings.Join(c.draw(c.status, c.options), "\n"))+"\n", "testdata/"+name+".txt"
		if *update {
			require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
		}
		want, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, string(want), got, name)
	}
}

func TestEightAdaptersWithSixtyFourFunctionsFitOneScreen(t *testing.T) {
	assert.Less(t, len(Status(hostWithFunctions(), Options{Width: 80, Now: now})), 24)
}

// text returns the screen of `rdmactl status` without colour.
func text(s *status.Status, options Options) string {
	options.Now = now
	return ansi.Strip(strings.Join(Status(s, options), "\n"))
}

func TestTableShowsEveryCondition(t *testing.T) {
	s := hostWithFunctions()
	s.Links[0].Conditions = []model.Condition{model.Congested, model.Failing, model.Degraded}
	s.Links[0].Functions[0].Conditions = []model.Condition{model.Degraded}
	s.Links[0].Functions[1].Conditions = []model.Condition{model.Degraded, model.Stalled}
	screen := text(s, Options{Width: 80})
	assert.Regexp(t, `\nmlx5_0 +DEGRADED \+2 `, screen)
	assert.Regexp(t, `\n  mlx5_9 +DEGRADED \+1 `, screen, "a function's own fault shows under a graver one of its link")
	assert.NotContains(t, screen, "mlx5_8", "a function that only shares its link's fault has no row")
	assert.Regexp(t, `\nmlx5_0 +DEGRADED, FAILING, CONGESTED `, text(s, Options{Width: 80, All: true}))
}

func TestMissingAdapterHasTheFirstRow(t *testing.T) {
	s := hostWithFunctions()
	s.Faults = []status.Fault{{Condition: model.Missing}, {Device: "mlx5_99", Condition: model.Missing}}
	assert.Regexp(t, `USERS\nmlx5_99 +MISSING[ -]+\nmlx5_0 `, text(s, Options{Width: 80}))
}

func TestFaultNamesALongWorkloadInFull(t *testing.T) {
	s := hostWithFunctions()
	name := "pod/" + strings.Repeat("a-long-name-", 12) + "worker-17"
	s.Faults[0].Workloads = []string{name}
	assert.Contains(t, strings.ReplaceAll(text(s, Options{Width: 80}), "\n         ", ""), "  Hit    "+name+"\n")
}

func TestServiceThatIsOnlyIdleIsLeftOut(t *testing.T) {
	s := hostWithFunctions()
	s.Workloads = []status.Workload{
		{Name: "slurm_job/4720", Idle: new(420.0)},
		{Name: "systemd_unit/idle.service", Idle: new(420.0)},
		{Name: "systemd_unit/impaired.service", Idle: new(420.0), Impaired: 5},
	}
	screen := text(s, Options{Width: 80})
	assert.Contains(t, screen, "slurm_job/4720")
	assert.Contains(t, screen, "impaired.service")
	assert.NotContains(t, screen, "idle.service")
}

func TestHostWithoutRDMASaysWhyTheFileWasNotUsed(t *testing.T) {
	s := &status.Status{Host: "login-1", Origin: status.FromHost, Fallback: "open s.json: permission denied"}
	assert.Equal(t, "No RDMA device was found on login-1 (read directly, because open s.json: permission denied).", text(s, Options{Width: 120}))
}

func TestSavedDirectReadingShowsItsAge(t *testing.T) {
	s := sickHost(t)
	s.Origin, s.Time = status.FromHost, now.Add(-26*time.Hour)
	assert.Contains(t, text(s, Options{Width: 120}), "at 2026-02-28 10:00:03, 1d 2h ago, read directly")
}

var colors = regexp.MustCompile("\x1b\\[[0-9;]*m")

func TestNoTextLeavesItsLineOrTheScreen(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"\n", "\r", "\x1b[2J", "\x1b[5;35m", "\u009b", "\u202e", "\u2028", "\xff", "\t", " ", "界", "OK  ", "name-"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 40).Draw(t, "text"), "")
		names := []string{"process/" + text, "pod/" + text}
		s := sickHost(t)
		s.Links[0].Interface, s.Links[0].Workloads = text, names
		s.Links[1].State, s.Links[1].Conditions = status.PortState(text), nil
		s.Faults[0] = status.Fault{Device: "a", Condition: model.Down, Detail: text, Advice: text, Workloads: names}
		s.Workloads[0].Name, s.Workloads[0].Devices, s.Workloads[0].Agents[0].Name = names[0], names, text
		s.Workloads[1].Account = model.Account{UserName: text, SlurmAccount: text, Partition: text, ArrayID: text}
		s.Events[0].Text, s.Events[0].Workloads = text, names
		s.Problems[0] = status.Problem{Message: text, Remedy: text, Subjects: names}

		options := Options{Width: rapid.IntRange(1, 220).Draw(t, "width"), Now: now, All: rapid.Bool().Draw(t, "all")}
		for _, line := range rapid.SampledFrom([]drawer{Status, Links, Workloads, Events, Cables}).Draw(t, "screen")(s, options) {
			require.NotContains(t, line, "\x1b[5;35m")
			line = colors.ReplaceAllString(line, "")
			require.False(t, strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) }), "%q", line)
			require.LessOrEqual(t, ansi.StringWidth(line), options.Width, "%q", line)
			require.False(t, strings.HasPrefix(line, "OK "), "%q forges a verdict", line)
		}
	})
}

func TestUnits(t *testing.T) {
	rate := func(value float64) status.Rate { return status.Rate{Value: value, Valid: true} }
	for value, want := range map[float64]string{0: "0", 8: "8 b/s", 999.4: "999 b/s", 999_600: "1 Mb/s", 1.254e9: "1.25 Gb/s", 312.4e9: "312 Gb/s", 3.2e12: "3.2 Tb/s"} {
		assert.Equal(t, want, throughput(rate(value), "b").text)
	}
	for value, want := range map[float64]string{0: "0", 0.001: "1/min", 0.067: "4/min", 0.999: "60/min", 41.3: "41/s", 12800: "12.8k/s"} {
		assert.Equal(t, want, frequency(rate(value), plain).text)
	}
	for seconds, want := range map[float64]string{0: "-", 84e-5: "840 us", 0.0025: "2.5 ms", 0.9999: "1 s", 10: "10 s"} {
		assert.Equal(t, want, latency(seconds))
	}
	assert.Equal(t, "2.5G", speed(2.5e9))
	assert.Equal(t, "0s", duration(-time.Second))
}

func TestNarrowColumnKeepsTheWholeIDOfAJob(t *testing.T) {
	row := linkRow{Port: &status.Port{Workloads: []string{"slurm_job/1234567"}}}
	assert.Equal(t, "slurm_job/1234567", row.users(17).text)
	assert.Equal(t, "1234567", row.users(16).text)
}
