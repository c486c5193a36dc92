package screen

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// cableRow is a cable with its link.
type cableRow struct {
	link *status.Link
	status.Cable
}

// cables adds the table of cables, and reports whether anything is known of any.
func (p *page) cables(s *status.Status) (known bool) {
	var rows []cableRow
	for i := range s.Links {
		link := &s.Links[i]
		for _, cable := range link.Cables {
			rows = append(rows, cableRow{link, cable})
		}
		if link.Cables == nil && link.Temperature != 0 {
			rows = append(rows, cableRow{link: link})
		}
	}
	if rows == nil {
		return false
	}
	name := portNamer(s)
	p.gap()
	table(p, rows, []column[cableRow]{
		{title: "LINK", cell: textCell(func(r cableRow) string { return name(&r.link.Port) })},
		{title: "INTERFACE", drop: 3, cell: textCell(func(r cableRow) string { return r.Interface })},
		{title: "FAR END", least: 20, cell: textCell(func(r cableRow) string { return r.Neighbor.String() })},
		{title: "MODULE", cell: textCell(func(r cableRow) string { return r.Module.SerialNumber })},
		{title: "PART", drop: 6, cell: textCell(func(r cableRow) string { return strings.TrimSpace(r.Module.Vendor + " " + r.Module.PartNumber) })},
		{title: "WEAKEST", right: true, cell: textCell(cableRow.weakestLight)},
		{title: "OPTIC", right: true, drop: 1, cell: textCell(func(r cableRow) string { return celsius(r.Temperature) })},
		{title: "CHIP", right: true, drop: 2, cell: textCell(func(r cableRow) string { return celsius(r.link.Temperature) })},
		{title: "MTU", right: true, drop: 4, cell: textCell(cableRow.mtu)},
		{title: "PFC", drop: 5, cell: textCell(func(r cableRow) string { return strings.ReplaceAll(strings.Trim(fmt.Sprint(r.PFC), "[]"), " ", ",") })},
	})
	return true
}

// weakestLight returns the least light that any lit lane receives.
func (r cableRow) weakestLight() string {
	weakest := math.Inf(1)
	for _, lane := range r.Lanes {
		if lane.Received > 0 {
			weakest = min(weakest, lane.Received)
		}
	}
	switch {
	case r.Lanes == nil:
		return ""
	case math.IsInf(weakest, 1):
		return "dark"
	default:
		return fmt.Sprintf("%.1f dBm", 10*math.Log10(weakest*1000))
	}
}

func (r cableRow) mtu() string {
	if r.MTU == 0 {
		return ""
	}
	return strconv.Itoa(r.MTU)
}

func celsius(degrees float64) string {
	if degrees == 0 {
		return ""
	}
	return fmt.Sprintf("%.0f C", degrees)
}
