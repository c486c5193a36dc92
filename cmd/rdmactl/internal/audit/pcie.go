package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// leastShare is the part of a link's nominal speed that its PCIe path must carry. It
	// leaves room for the link's own encoding, which is a fifth on old InfiniBand.
	leastShare = 0.75
	// manyCorrected is more corrected errors than the training of a link explains.
	manyCorrected = 100

	noGPU = "this host has no GPU"
)

// capacity returns the bits per second of a hop, or 0 if they are not known.
func capacity(hop model.PCIeHop) float64 {
	const gen3 = 8e9
	encoding := 128.0 / 130
	if hop.Speed.Value < gen3 {
		encoding = 8.0 / 10
	}
	return float64(hop.Speed.Value) * float64(hop.Lanes.Value) * encoding
}

// narrowest returns the index of the slowest hop that is known, or -1.
func narrowest(hops []model.PCIeHop) int {
	at := -1
	for i, hop := range hops {
		if capacity(hop) > 0 && (at < 0 || capacity(hop) < capacity(hops[at])) {
			at = i
		}
	}
	return at
}

func checkPCIe(n *Node, p *Port) Finding {
	at := narrowest(p.PCIe.Hops)
	if at < 0 || !p.isUp() || p.Link.Speed == 0 {
		return Finding{}
	}
	hop := p.PCIe.Hops[at]
	carried := capacity(hop)
	for _, hops := range p.OtherPaths {
		if i := narrowest(hops); i >= 0 {
			carried += capacity(hops[i])
		}
	}
	link, card := float64(p.Link.Speed), n.speedOfCard(p.Card)
	seen := fmt.Sprintf("%s GT/s x%d carries %s", humanize.Ftoa(float64(hop.Speed.Value)/1e9), hop.Lanes.Value, gigabits(carried))
	if len(p.OtherPaths) > 0 {
		seen += " with the card's other slot"
	}
	tooSlow := seen + ", but the link has " + gigabits(link)
	switch {
	case carried >= leastShare*card:
		return pass("%s", seen)
	case carried >= leastShare*link:
		return Finding{Result: Note, Seen: seen + ", but the card's cables have " + gigabits(card) + " together"}
	case hop.PortUnknown:
		return Finding{Result: Note, Seen: tooSlow, Advice: "measure it, since a virtual machine may show a made-up slot"}
	case at > 0 && len(p.Bridges) > 0 && capacity(p.PCIe.Hops[0]) >= leastShare*link:
		return Finding{Result: Note, Seen: "towards the processor, " + tooSlow, Advice: "nothing, if the traffic goes to a GPU on the same switch"}
	default:
		return Finding{Result: Fail, Seen: tooSlow, Advice: "move the adapter to a faster slot, or raise the slot's limit in the BIOS"}
	}
}

// speedOfCard adds up the active cables of one card.
func (n *Node) speedOfCard(card string) (bits float64) {
	for i := range n.Ports {
		if p := &n.Ports[i]; p.Card == card && p.isUp() {
			bits += float64(p.Link.Speed) * float64(max(1, len(p.Link.Cables)))
		}
	}
	return bits
}

func checkPCIeErrors(_ *Node, p *Port) Finding {
	if len(p.PCIe.Errors) == 0 {
		return Finding{}
	}
	var seen []string
	for _, e := range slices.Concat(p.PCIe.Errors, p.PCIe.Uncorrected) {
		text := fmt.Sprintf("%s %s at %s", humanize.Comma(e.Value), e.Severity, e.Place)
		if (e.Value >= manyCorrected || e.Value > 0 && e.Severity != "correctable") && !slices.Contains(seen, text) {
			seen = append(seen, text)
		}
	}
	if seen == nil {
		return pass("none uncorrected, and fewer than %d corrected", manyCorrected)
	}
	return Finding{Result: Note, Seen: strings.Join(seen, ", "), Advice: "if they rise under load, " + model.Advice[model.ReasonPCIe]}
}

func checkGPUDirect(n *Node) Finding {
	loaded := func(module string) bool {
		_, is := n.Modules[module]
		return is
	}
	switch {
	case n.GPUs == 0:
		return Finding{}
	case loaded("nvidia_peermem") || loaded("nv_peer_mem"):
		return pass("NVIDIA's module for peer memory is loaded")
	case n.Modules["nvidia"]:
		return Finding{Result: Fail, Seen: "NVIDIA's proprietary driver is loaded without nvidia_peermem", Advice: "run `modprobe nvidia_peermem`, or install NVIDIA's open driver"}
	case loaded("nvidia"):
		return pass("NVIDIA's open driver offers dma-buf")
	case loaded("amdgpu"):
		return pass("amdgpu offers dma-buf")
	default:
		return Finding{Result: Note, Seen: "neither NVIDIA's nor AMD's driver is loaded", Advice: "load the GPUs' driver, unless they are for virtual machines"}
	}
}

func checkIOMMU(n *Node, p *Port) Finding {
	switch {
	case p.IOMMU == "":
		return Finding{}
	case p.IOMMU == "none":
		return pass("off")
	case p.IOMMU == "identity":
		return pass("passes addresses through")
	case n.GPUs == 0:
		return pass("translates (%s), but %s", p.IOMMU, noGPU)
	default:
		return Finding{Result: Note, Seen: fmt.Sprintf("translates (%s), which can slow or break GPUDirect", p.IOMMU), Advice: "boot with iommu=pt, unless this is a virtual machine or an Arm host that needs it"}
	}
}

func checkACS(_ *Node, p *Port) Finding {
	var redirecting []string
	for _, b := range p.Bridges {
		switch {
		case b.NeedsRoot:
			return Finding{Result: NotChecked, Seen: "only root can read it", Advice: "run as root to see whether traffic to the GPUs takes a detour"}
		case !b.Redirects.Valid:
			return Finding{Result: NotChecked, Seen: "the PCIe switch's settings cannot be read"}
		case b.Redirects.Value:
			redirecting = append(redirecting, b.Address)
		}
	}
	switch {
	case len(p.Bridges) == 0:
		return Finding{}
	case redirecting == nil:
		return pass("traffic to the nearest GPU stays in the switch")
	default:
		return Finding{
			Result: Note, Seen: "traffic to the nearest GPU is sent through the processor by " + strings.Join(redirecting, ", "),
			Advice: "turn ACS off in the BIOS, unless virtual machines or a direct-DMA layout need it",
		}
	}
}
