package screen

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/check"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// linkRow is a link, one of its functions, or an adapter that is missing.
type linkRow struct {
	*status.Port
	name string
	// link is empty unless the row is a link.
	link status.Link
}

// links adds the table of links, with the faulty ones first. If peak is set, each
// gets a graph of its traffic on that scale.
func (p *page) links(s *status.Status, peak int64) {
	table(p, p.linkRows(s), []column[linkRow]{
		{title: "LINK", cell: textCell(func(r linkRow) string { return r.name })},
		{title: "INTERFACE", drop: 7, cell: textCell(func(r linkRow) string { return r.link.Interface })},
		{title: "STATE", cell: func(r linkRow, _ int) span { return r.state(p.All) }},
		{title: "FELL", right: true, cell: p.lastFall},
		{title: "SPEED", right: true, drop: 4, cell: textCell(linkRow.speed)},
		{title: "RECEIVE", right: true, cell: func(r linkRow, _ int) span { return throughput(r.Rates.ReceivedBits, "b") }},
		{title: "SEND", right: true, cell: func(r linkRow, _ int) span { return throughput(r.Rates.SentBits, "b") }},
		{title: "TRAFFIC", right: true, least: 12, drop: 1, cell: func(r linkRow, width int) span { return sparkline(r.link.History, peak, width) }},
		{title: "ERRORS", right: true, drop: 3, cell: func(r linkRow, _ int) span { return frequency(r.Rates.Errors, warning) }},
		{title: "RESENT", right: true, drop: 6, cell: func(r linkRow, _ int) span { return frequency(r.Rates.Retransmits, plain) }},
		{title: "VFS", right: true, drop: 5, cell: textCell(linkRow.functions)},
		{title: "FAR END", drop: 8, cell: textCell(linkRow.farEnd)},
		{title: "USERS", least: 14, drop: 2, cell: linkRow.users},
	})
}

// lastFall tells of a recent fall of a link that has no condition to show for it.
func (p *page) lastFall(r linkRow, _ int) span {
	falls := r.link.RecentFalls
	if len(falls) == 0 || len(r.Conditions) > 0 {
		return span{}
	}
	return span{duration(p.Now.Sub(falls[len(falls)-1])) + " ago", warning}
}

// users leaves out the kind of a lone workload whose name would otherwise be cut.
func (r linkRow) users(width int) span {
	cell := span{text: list(r.Workloads, "workloads", width)}
	if _, name, hasKind := strings.Cut(cell.text, "/"); hasKind && cell.width() > width {
		cell.text = name
	}
	return cell
}

// portNamer returns what the tables call a port. That has its number only if its device has several.
func portNamer(s *status.Status) func(*status.Port) string {
	ports := map[string]int{}
	for i := range s.Links {
		ports[s.Links[i].Device]++
	}
	return func(port *status.Port) string {
		if ports[port.Device] > 1 || port.Number > 1 {
			return fmt.Sprintf("%s:%d", port.Device, port.Number)
		}
		return port.Device
	}
}

func (p *page) linkRows(s *status.Status) (rows []linkRow) {
	name := portNamer(s)

	// A missing adapter has no link, and the table would look healthy without it.
	for i := range s.Faults {
		if f := &s.Faults[i]; f.Condition == model.Missing && f.Device != "" {
			rows = append(rows, linkRow{Port: &status.Port{Conditions: []model.Condition{f.Condition}}, name: f.Device})
		}
	}

	links := slices.Clone(s.Links)
	slices.SortStableFunc(links, func(a, b status.Link) int { return gravity(a.Conditions) - gravity(b.Conditions) })
	for i := range links {
		link := &links[i]
		rows = append(rows, linkRow{&link.Port, name(&link.Port), *link})
		// A function gets a row if it has a condition that its link's row does not show.
		isOwn := func(c model.Condition) bool { return !slices.Contains(link.Conditions, c) }
		for j := range link.Functions {
			if f := &link.Functions[j]; p.All || slices.ContainsFunc(f.Conditions, isOwn) {
				rows = append(rows, linkRow{Port: f, name: "  " + name(f)})
			}
		}
	}
	return rows
}

func gravestFirst(conditions []model.Condition) []model.Condition {
	return slices.SortedFunc(slices.Values(conditions), func(a, b model.Condition) int { return a.Gravity() - b.Gravity() })
}

func gravity(conditions []model.Condition) int {
	if len(conditions) == 0 {
		return math.MaxInt16
	}
	return gravestFirst(conditions)[0].Gravity()
}

func styleOf(c model.Condition) style {
	if slices.Contains(check.Default.FailOn, c) {
		return bad
	}
	return warning
}

// state is in capitals for a fault, so that it stands out without colour too. It names
// the gravest condition and counts the others, unless all are asked for.
func (r linkRow) state(all bool) span {
	switch {
	case len(r.Conditions) > 0:
		conditions := gravestFirst(r.Conditions)
		text := strings.Join(check.Names(conditions), ", ")
		if others := len(conditions) - 1; others > 0 && !all {
			text = fmt.Sprintf("%s +%d", conditions[0], others)
		}
		return span{strings.ToUpper(text), styleOf(conditions[0])}
	case r.link.Ignored:
		return span{"ignored", faint}
	case r.State == status.StateActive:
		return span{"up", good}
	case r.State == status.StateUnknown:
		return span{"unknown", warning}
	case r.State == status.StateDown:
		return span{"inactive", faint}
	default:
		return span{text: string(r.State)}
	}
}

// speed is not shown for a link that is down, since drivers make one up.
func (r linkRow) speed() string {
	switch {
	case r.link.Device == "":
		return ""
	case r.State == status.StateDown:
		return notKnown
	default:
		return speed(r.link.Speed)
	}
}

func (r linkRow) farEnd() string {
	if len(r.link.Cables) != 1 {
		return ""
	}
	return r.link.Cables[0].Neighbor.String()
}

// functions returns how many of the link's functions are in use, as in "3/8".
func (r linkRow) functions() string {
	if len(r.link.Functions) == 0 {
		return ""
	}
	used := 0
	for i := range r.link.Functions {
		used += min(1, len(r.link.Functions[i].Workloads))
	}
	return fmt.Sprintf("%d/%d", used, len(r.link.Functions))
}

var bars = []rune("_▁▂▃▄▅▆▇█")

// sparkline draws the latest samples that fit, with the newest on the right. Any
// traffic at all gets a bar, and a sample that was not read gets none.
func sparkline(history []int64, peak int64, width int) span {
	if peak == 0 || len(history) == 0 {
		return span{}
	}
	width = min(width, status.MaxHistory)
	history = history[max(0, len(history)-width):]
	drawn := slices.Repeat([]rune{' '}, width-len(history))
	for _, sample := range history {
		if sample < 0 {
			drawn = append(drawn, ' ')
		} else {
			drawn = append(drawn, bars[int(math.Ceil(float64(sample)/float64(peak)*float64(len(bars)-1)))])
		}
	}
	return span{string(drawn), graph}
}

// peakOf returns the highest sample of any link, and at least 1.
func peakOf(links []status.Link) (peak int64) {
	for i := range links {
		for _, sample := range links[i].History {
			peak = max(peak, sample)
		}
	}
	return cmp.Or(peak, 1)
}
