// Package screen lays a status out as lines of text for a terminal.
//
// All text reaches a line through a span, which escapes whatever could move the
// cursor or begin another line. Colour only repeats what the words say.
package screen

import (
	"strings"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Options says how to lay a status out.
type Options struct {
	// Width is the most columns that a line has.
	Width int
	// Now is what ages are counted from. Times are shown in its location.
	Now time.Time
	// All lists the virtual functions and workloads that are otherwise only counted.
	All bool
}

// style is how a span looks.
type style int

const (
	plain style = iota
	faint
	bold
	good
	warning
	bad
	graph
)

var styles = [...]lipgloss.Style{
	faint:   lipgloss.NewStyle().Faint(true),
	bold:    lipgloss.NewStyle().Bold(true),
	good:    lipgloss.NewStyle().Foreground(lipgloss.Green),
	warning: lipgloss.NewStyle().Foreground(lipgloss.Yellow).Bold(true),
	bad:     lipgloss.NewStyle().Foreground(lipgloss.Red).Bold(true),
	graph:   lipgloss.NewStyle().Foreground(lipgloss.Cyan),
}

// span is a piece of one line.
type span struct {
	text  string
	style style
}

func (s span) width() int {
	return ansi.StringWidth(model.OneLine(s.text))
}

// cut returns the span with its text escaped, in at most width columns.
func (s span) cut(width int) span {
	return span{ansi.Truncate(model.OneLine(s.text), width, "..."), s.style}
}

// page is a screen that is being written.
type page struct {
	Options
	lines []string
}

// line adds the spans side by side, as far as they fit.
func (p *page) line(spans ...span) {
	var b strings.Builder
	room := p.Width
	for _, s := range spans {
		if shown := s.cut(room); shown.style == plain {
			b.WriteString(shown.text)
		} else {
			b.WriteString(styles[shown.style].Render(shown.text))
		}
		room = max(0, room-s.width())
	}
	p.lines = append(p.lines, strings.TrimRight(b.String(), " "))
}

// gap separates two sections.
func (p *page) gap() {
	if len(p.lines) > 0 {
		p.line()
	}
}

// paragraph adds text that wraps between words, and hangs beside its label. The
// libraries' wrapping also breaks at hyphens, and so would split the names of pods.
// Only a word that is longer than a line is split, so that none of it is lost.
func (p *page) paragraph(label, text span) {
	indent := span{text: strings.Repeat(" ", label.width())}
	room := max(1, p.Width-label.width())
	current := span{style: text.style}
	for _, word := range words(text.text, room) {
		switch longer := (span{current.text + " " + word, text.style}); {
		case current.text == "":
			current.text = word
		case longer.width() <= room:
			current = longer
		default:
			p.line(label, current)
			label, current.text = indent, word
		}
	}
	p.line(label, current)
}

// words returns the escaped words of text, with any that is wider than width in pieces.
func words(text string, width int) (all []string) {
	for word := range strings.FieldsSeq(model.OneLine(text)) {
		all = append(all, strings.Fields(ansi.Hardwrap(word, width, false))...)
	}
	return all
}
