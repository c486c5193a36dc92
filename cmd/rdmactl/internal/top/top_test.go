package top

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/otel-rdma/rdmareceiver/internal/status"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line is parsed later, and wins.
	os.Exit(m.Run())
}

func hostWith(links int) *status.Status {
	s := &status.Status{Host: "gpu7", Origin: status.FromCollector, Time: time.Now(), Events: []status.Event{{Text: "an event"}}}
	for i := range links {
		s.Links = append(s.Links, status.Link{Port: status.Port{Device: fmt.Sprint("mlx5_", i), State: status.StateActive}})
	}
	return s
}

func key(code rune) tea.Msg { return tea.KeyPressMsg{Code: code} }

func shown(m tea.Model, messages ...tea.Msg) string {
	for _, msg := range messages {
		m, _ = m.Update(msg)
	}
	return ansi.Strip(m.View().Content)
}

func TestKeysSwitchViewsAndScroll(t *testing.T) {
	m := New(hostWith(40), nil, time.Second)
	assert.NotContains(t, shown(m), "mlx5_39")
	assert.Contains(t, shown(m), "↓ 24 more")
	assert.Contains(t, shown(m, key(tea.KeyPgDown), key(tea.KeyPgDown)), "mlx5_39")
	assert.Contains(t, shown(m, tea.WindowSizeMsg{Width: 200, Height: 60}), "mlx5_39")
	assert.Contains(t, shown(m, key(tea.KeyTab)), "No workload is known")
	assert.Contains(t, shown(m, key('3')), "an event")

	_, cmd := m.Update(key('q'))
	assert.Equal(t, tea.QuitMsg{}, cmd())
}

func TestFailedReadIsShownAndReadingGoesOn(t *testing.T) {
	answers := []reading{{err: errors.New("the host hangs")}, {status: hostWith(2)}}
	var m tea.Model = New(hostWith(1), func() (*status.Status, error) {
		answer := answers[0]
		answers = answers[1:]
		return answer.status, answer.err
	}, time.Millisecond)

	m, cmd := m.Update(m.Init()())
	assert.Contains(t, shown(m), "UNKNOWN  the host hangs")
	assert.Contains(t, shown(m, cmd()), "2 of 2 links are up")
}

func TestScreenAlwaysFillsTheWindow(t *testing.T) {
	keys := rapid.SampledFrom([]rune{tea.KeyTab, tea.KeyLeft, tea.KeyUp, tea.KeyDown, tea.KeyPgUp, tea.KeyPgDown, '2', 'a', 'x'})
	rapid.Check(t, func(t *rapid.T) {
		var m tea.Model = New(hostWith(8), nil, time.Second)
		for range 5 {
			size := tea.WindowSizeMsg{Width: rapid.IntRange(1, 200).Draw(t, "width"), Height: rapid.IntRange(1, 50).Draw(t, "height")}
			for _, msg := range []tea.Msg{size, key(keys.Draw(t, "key")), reading{status: hostWith(rapid.IntRange(0, 30).Draw(t, "links"))}} {
				m, _ = m.Update(msg)
			}
			lines := strings.Split(shown(m), "\n")
			require.Len(t, lines, size.Height)
			for _, line := range lines {
				require.LessOrEqual(t, ansi.StringWidth(line), size.Width)
			}
		}
	})
}

func TestScrollingCostsTheSameOnAnyHost(t *testing.T) {
	allocations := func(links int) float64 {
		m := New(hostWith(links), nil, time.Second)
		return testing.AllocsPerRun(3, func() { shown(m, key(tea.KeyDown)) })
	}
	assert.Less(t, allocations(1280), 2*allocations(40))
}

func BenchmarkScroll(b *testing.B) {
	m := New(hostWith(1280), nil, time.Second)
	for b.Loop() {
		shown(m, key(tea.KeyDown))
	}
}
