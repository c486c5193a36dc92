package screen

import (
	"cmp"
	"slices"
	"strings"
)

const (
	columnGap = 2
	// maxCell keeps one long name from pushing the other columns out.
	maxCell = 40
)

// column describes one column of a table with rows of type R. A column whose
// cells are all empty is left out.
type column[R any] struct {
	title string
	// cell returns a row's text for a column of some width.
	cell  func(row R, width int) span
	right bool
	// drop orders the columns that a narrow screen goes without: the highest goes
	// first, and 0 never.
	drop int
	// least is set for a column that can make do with this width. Such columns share
	// the room that the others leave.
	least int

	width, wanted int
}

// textCell makes the cell of a column whose text has no style, and is the same at any width.
func textCell[R any](of func(row R) string) func(R, int) span {
	return func(row R, _ int) span { return span{text: of(row)} }
}

// table adds a line of titles, and a line for each row.
func table[R any](p *page, rows []R, columns []column[R]) {
	columns = fit(measure(columns, rows, p.Width), p.Width)
	addRow(p, columns, func(c *column[R]) span { return span{c.title, faint} })
	for _, row := range rows {
		addRow(p, columns, func(c *column[R]) span { return c.cell(row, c.width) })
	}
}

func measure[R any](all []column[R], rows []R, width int) (columns []column[R]) {
	for _, c := range all {
		for _, row := range rows {
			c.wanted = max(c.wanted, c.cell(row, width).width())
		}
		if c.wanted == 0 {
			continue
		}
		c.wanted = max(c.wanted, len(c.title))
		if c.least == 0 {
			c.wanted = min(c.wanted, maxCell)
		}
		c.width = min(c.wanted, cmp.Or(c.least, maxCell))
		columns = append(columns, c)
	}
	return columns
}

// fit drops columns until the rest fit, and shares out the room that is left.
func fit[R any](columns []column[R], width int) []column[R] {
	room := width + columnGap
	for _, c := range columns {
		room -= c.width + columnGap
	}
	for room < 0 {
		last := slices.MaxFunc(columns, func(a, b column[R]) int { return a.drop - b.drop })
		if last.drop == 0 {
			break
		}
		columns = slices.DeleteFunc(columns, func(c column[R]) bool { return c.title == last.title })
		room += last.width + columnGap
	}
	for grown := true; grown; {
		grown = false
		for i := range columns {
			if c := &columns[i]; room > 0 && c.width < c.wanted {
				c.width, room, grown = c.width+1, room-1, true
			}
		}
	}
	return columns
}

func addRow[R any](p *page, columns []column[R], cellOf func(*column[R]) span) {
	var spans []span
	pending := 0 // Spaces are added only before text, so that none ends the line.
	for i := range columns {
		c := &columns[i]
		cell := cellOf(c).cut(c.width)
		before, after := 0, c.width-cell.width()
		if c.right {
			before, after = after, 0
		}
		pending += before
		if cell.text != "" {
			spans, pending = append(spans, span{text: strings.Repeat(" ", pending)}, cell), 0
		}
		pending += after + columnGap
	}
	p.line(spans...)
}
