// Package top is the live screen of rdmactl: four views of the latest status.
package top

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/screen"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

var views = []struct {
	name string
	draw func(*status.Status, screen.Options) []string
}{
	{"links", screen.Links},
	{"workloads", screen.Workloads},
	{"events", screen.Events},
	{"cables", screen.Cables},
}

// reading is the outcome of one read.
type reading struct {
	status *status.Status
	err    error
}

// Model is the state of the screen.
type Model struct {
	read     func() (*status.Status, error)
	interval time.Duration
	latest   reading

	width, height int
	view          int
	// offset is how many lines have been scrolled off the top.
	offset int
	all    bool
	// lines are those of the whole view. Laying out a large host takes longer than a
	// key takes to repeat, so scrolling only cuts another window from them.
	lines []string
}

// New returns a Model that shows first, and then calls read after each interval.
// The calls come one at a time, and never hold up a key.
func New(first *status.Status, read func() (*status.Status, error), interval time.Duration) Model {
	m := Model{read: read, interval: interval, latest: reading{status: first}, width: 80, height: 24}
	m.lines = m.draw()
	return m
}

// Init implements tea.Model.
func (m Model) Init() tea.Cmd {
	return m.readLater()
}

func (m Model) readLater() tea.Cmd {
	return tea.Tick(m.interval, func(time.Time) tea.Msg {
		s, err := m.read()
		return reading{s, err}
	})
}

// Update implements tea.Model.
func (m Model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	before := m
	switch msg := msg.(type) {
	case reading:
		m.latest, cmd = msg, m.readLater()
	case tea.WindowSizeMsg:
		// A serial console, or kubectl exec at first, reports no size.
		m.width, m.height = cmp.Or(msg.Width, m.width), cmp.Or(msg.Height, m.height)
	case tea.KeyPressMsg:
		m, cmd = m.press(msg.String())
	}
	_, isReading := msg.(reading)
	if isReading || m.width != before.width || m.view != before.view || m.all != before.all {
		m.lines = m.draw()
	}
	m.offset = max(0, min(m.offset, len(m.lines)-m.rows()))
	return m, cmd
}

func (m Model) press(key string) (Model, tea.Cmd) {
	switch key {
	case "q", "esc", "ctrl+c":
		return m, tea.Quit
	case "ctrl+z":
		return m, tea.Suspend
	case "tab", "right":
		m.view, m.offset = (m.view+1)%len(views), 0
	case "shift+tab", "left":
		m.view, m.offset = (m.view+len(views)-1)%len(views), 0
	case "1", "2", "3", "4":
		m.view, m.offset = int(key[0]-'1'), 0
	case "a":
		m.all = !m.all
	case "down", "j":
		m.offset++
	case "up", "k":
		m.offset--
	case "pgdown", "space":
		m.offset += m.rows()
	case "pgup":
		m.offset -= m.rows()
	}
	return m, nil
}

// rows is how many lines fit above the footer.
func (m Model) rows() int {
	return m.height - 1
}

func (m Model) draw() []string {
	options := screen.Options{Width: m.width, Now: time.Now(), All: m.all}
	if m.latest.err != nil {
		return screen.Failure(m.latest.err, options)
	}
	return views[m.view].draw(m.latest.status, options)
}

// View implements tea.Model.
func (m Model) View() tea.View {
	shown := make([]string, m.rows(), m.height)
	copy(shown, m.lines[m.offset:])
	shown = append(shown, m.footer(len(m.lines)-m.offset-m.rows()))
	view := tea.NewView(strings.Join(shown, "\n"))
	view.AltScreen = true
	return view
}

func (m Model) footer(below int) string {
	var b strings.Builder
	for i, view := range views {
		if i == m.view {
			b.WriteString(lipgloss.NewStyle().Reverse(true).Render(fmt.Sprintf("[%d %s]", i+1, view.name)))
		} else {
			fmt.Fprintf(&b, " %d %s ", i+1, view.name)
		}
	}
	b.WriteString("  a all  q quit")
	if below > 0 {
		fmt.Fprintf(&b, "  ↓ %d more", below)
	}
	return ansi.Truncate(b.String(), m.width, "")
}
