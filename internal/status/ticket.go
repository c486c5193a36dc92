package status

import (
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Hardware identifies a link's adapter and port, as a ticket must.
type Hardware struct {
	PCIAddress      string `json:"pci_address,omitempty"`
	BoardID         string `json:"board_id,omitempty"`
	Firmware        string `json:"firmware,omitempty"`
	NodeGUID        string `json:"node_guid,omitempty"`
	SystemImageGUID string `json:"sys_image_guid,omitempty"`
	// PortGUID and LID are those of an InfiniBand port. It has a LID once a subnet manager has given it one.
	PortGUID string `json:"port_guid,omitempty"`
	LID      int    `json:"lid,omitempty"`
}

func hardwareOf(d *model.Device, p *model.Port) Hardware {
	const noLID = 0xffff
	id := &d.Identity.Value
	h := Hardware{PCIAddress: d.PCIAddress, BoardID: id.BoardID, Firmware: id.Firmware, NodeGUID: id.NodeGUID, SystemImageGUID: id.SysImageGUID}
	if guid := p.GUID(); guid != 0 {
		h.PortGUID = guid.String()
	}
	if p.LID.Value != noLID {
		h.LID = p.LID.Value
	}
	return h
}

// errorTotalsOf returns the adapter's own counts of errors and falls. The kernel's counters go by
// their names, and ethtool's statistics by names that are the same on every driver.
func errorTotalsOf(p *model.Port) map[string]int64 {
	totals := map[string]int64{}
	for i := range p.Counters {
		if c := &p.Counters[i]; c.Name == model.LinkDowned || c.Terms != nil && c.Terms[0].Sum >= model.FirstError {
			totals[c.Name] = c.Value
		}
	}
	for i := range p.Ethernet { // A bond's members are added up.
		switch c := &p.Ethernet[i]; c.Kind {
		case model.PHYErrors:
			totals["phy_"+c.Name+"_errors"] += c.Value
		case model.CorrectedBits:
			totals["phy_corrected_bits"] += c.Value
		case model.LinkDowns:
			totals["phy_link_downs"] += c.Value
		default:
		}
	}
	if len(totals) == 0 {
		return nil
	}
	return totals
}

func recentFallsOf(p *model.Port) (falls []time.Time) {
	for i := range p.Links {
		falls = append(falls, p.Links[i].RecentFalls...)
	}
	slices.SortFunc(falls, time.Time.Compare)
	return falls
}
