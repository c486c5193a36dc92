package screen

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// tickets adds what a ticket about each link asks for.
func (p *page) tickets(s *status.Status) {
	for i := range s.Links {
		link := &s.Links[i]
		h := link.Hardware
		if h == (status.Hardware{}) && link.ErrorTotals == nil {
			continue
		}
		p.gap()
		p.line(span{nameOf(link), bold})
		p.field("Adapter", named("PCI", h.PCIAddress, "board", h.BoardID, "firmware", h.Firmware))
		p.field("GUIDs", named("port", h.PortGUID, "node", guid(h.NodeGUID), "system", guid(h.SystemImageGUID)))
		if h.LID != 0 {
			p.field("LID", fmt.Sprint(h.LID))
		}
		p.field("Totals", errorTotals(link.ErrorTotals))
		p.field("Falls", p.falls(link))
	}
}

func (p *page) field(label, text string) {
	if text != "" {
		p.paragraph(span{fmt.Sprintf("  %-9s", label), faint}, span{text: text})
	}
}

func nameOf(link *status.Link) string {
	return (&status.Fault{Device: link.Device, Port: link.Number}).Subject()
}

// named takes names and values in turn, and lists those that have a value.
func named(pairs ...string) string {
	var parts []string
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			parts = append(parts, pair[0]+" "+pair[1])
		}
	}
	return strings.Join(parts, ", ")
}

// guid spells the kernel's form of a GUID as InfiniBand's tools do.
func guid(text string) string {
	if text == "" {
		return ""
	}
	return "0x" + strings.ReplaceAll(text, ":", "")
}

func errorTotals(totals map[string]int64) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		if totals[name] != 0 {
			parts = append(parts, fmt.Sprintf("%s=%d", name, totals[name]))
		}
	}
	if len(parts) == 0 && len(totals) > 0 {
		return "no errors"
	}
	return strings.Join(parts, ", ")
}

func (p *page) falls(link *status.Link) string {
	var parts, times []string
	if link.Falls > 0 {
		parts = append(parts, fmt.Sprintf("%d since the collector started", link.Falls))
	}
	for _, fall := range link.RecentFalls {
		times = append(times, p.clock(fall))
	}
	if len(times) > 0 {
		parts = append(parts, "recently at "+strings.Join(times, ", "))
	}
	return strings.Join(parts, "; ")
}

// unknownFarEnds says what would make the far ends known, for each kind of link of which none is.
func (p *page) unknownFarEnds(s *status.Status) {
	for _, layer := range []struct{ name, needs string }{
		{model.LinkInfiniBand, "InfiniBand does not announce them, so they need the output of ibnetdiscover in the file that the collector's infiniband.topology_file names."},
		{model.LinkEthernet, "They need a switch that sends LLDP, and a collector with lldp.enabled and the privileges that the drop-in cables.conf or the chart's cables.access gives."},
	} {
		links := slices.DeleteFunc(slices.Clone(s.Links), func(l status.Link) bool { return l.LinkLayer != layer.name })
		if len(links) == 0 || slices.ContainsFunc(links, hasFarEnd) {
			continue
		}
		text := "The far ends of the " + layer.name + " links are not known. " + layer.needs
		if s.Origin == status.FromHost {
			text += " A direct reading does not use the collector's settings."
		}
		p.gap()
		p.paragraph(span{}, span{text, faint})
	}
}

func hasFarEnd(l status.Link) bool {
	return slices.ContainsFunc(l.Cables, func(c status.Cable) bool { return c.Neighbor != model.Neighbor{} })
}
