package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/check"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

const (
	// Plugging a cable in causes a few errors and falls, but not this many.
	manyErrors = 1000
	manyFalls  = 5
	// roceMTU has room for RoCE's largest payload of 4,096 bytes, and for its headers.
	roceMTU = 4200
	// quorum is how many like ports must agree for a single other one to be wrong.
	quorum = 3
)

// count returns how many ports like p, itself included, pass a test.
func (n *Node) count(p *Port, test func(*Port) bool) (count int) {
	for i := range n.Ports {
		if other := &n.Ports[i]; p.Link.Group != "" && other.Link.Group == p.Link.Group && test(other) {
			count++
		}
	}
	return count
}

// checkEvidence covers what no single port shows.
func checkEvidence(n *Node) Finding {
	mayBeUp := func(p Port) bool { return p.isUp() || p.Link.State == status.StateUnknown }
	switch verdict := check.Judge(n.Status, check.Default); {
	case len(n.Ports) > 0 && !slices.ContainsFunc(n.Ports, mayBeUp):
		return Finding{Result: Fail, Seen: "no link is up", Advice: "check the cables, the switches and the subnet manager"}
	case verdict.Level == check.Unknown && len(n.Status.Suspicions) == 0:
		return Finding{Result: NotChecked, Seen: verdict.Reason}
	case n.MayHideDevices:
		return Finding{Result: NotChecked, Seen: "pods may hold further devices", Advice: "run as root on the host to see those"}
	default:
		return Finding{}
	}
}

func checkState(n *Node, p *Port) Finding {
	switch {
	case p.isUp():
		return pass("up")
	case p.Link.SetDown:
		return Finding{Result: Note, Seen: "its interface is set down"}
	case n.count(p, (*Port).isUp) > 0:
		return Finding{Result: Fail, Seen: "not up, although like ports are", Advice: "check the cable and the switch port, or name a spare port with --ignore"}
	default:
		return Finding{Result: Note, Seen: "not up, and no like port is"}
	}
}

func checkSpeed(_ *Node, p *Port) Finding {
	if !p.isUp() || p.Link.Speed == 0 {
		return Finding{}
	}
	return pass("%s", gigabits(float64(p.Link.Speed)))
}

func gigabits(bits float64) string {
	return humanize.FtoaWithDigits(bits/1e9, 1) + " Gb/s"
}

func checkFirmware(_ *Node, p *Port) Finding {
	if p.Link.Hardware.Firmware == "" {
		return Finding{}
	}
	return pass("%s", p.Link.Hardware.Firmware)
}

func checkLog(n *Node) Finding {
	switch {
	case !n.LogRead:
		return Finding{Result: NotChecked, Seen: "the kernel's log was not read", Advice: "run as root on the host to see whether any firmware has crashed"}
	case slices.ContainsFunc(n.Ports, func(p Port) bool { return p.Fatal != "" }):
		return Finding{}
	default:
		return pass("no driver has reported a fatal fault")
	}
}

// checkReports also shows a crash that the adapter has recovered from, and that is no fault any more.
func checkReports(_ *Node, p *Port) Finding {
	if p.Fatal == "" {
		return Finding{}
	}
	return Finding{Result: Note, Seen: "its driver has reported that " + p.Fatal, Advice: "read `dmesg`, and update the firmware or replace the adapter if that recurs"}
}

func checkErrors(_ *Node, p *Port) Finding {
	seen := fmt.Sprintf("%s %s errors since the counters began", humanize.Comma(p.Errors.Value), strings.ReplaceAll(p.ErrorType, "_", " "))
	switch {
	case !p.Errors.Valid:
		return Finding{}
	case p.Errors.Value == 0:
		return pass("none on the wire")
	case p.Errors.Value < manyErrors || !p.isUp():
		return Finding{Result: Note, Seen: seen, Advice: "see whether they rise under load; a few are normal after plugging in"}
	default:
		return Finding{Result: Fail, Seen: seen, Advice: "clean or replace the cable or the optic, then reset the counters or reboot"}
	}
}

func checkFalls(_ *Node, p *Port) Finding {
	switch {
	case !p.Falls.Valid:
		return Finding{}
	case p.Falls.Value < manyFalls:
		return pass("fewer than %d since the counters began", manyFalls)
	default:
		return Finding{Result: Note, Seen: fmt.Sprintf("%d since the counters began", p.Falls.Value), Advice: "unless work on the switch explains them, " + model.Advice[model.ReasonFalls]}
	}
}

func checkSubnet(n *Node, p *Port) Finding {
	return compare(n, p, func(p *Port) string { return p.Subnet }, "unless the rails are separate subnets, check which switch the cable leads to")
}

func checkPartitions(n *Node, p *Port) Finding {
	return compare(n, p, func(p *Port) string { return p.Partitions }, "unless that is intended, add the port to the same partitions in the subnet manager")
}

// compare fails only the one port that differs from several that all agree. Sites
// give rails or storage cards values of their own, but not a single port.
func compare(n *Node, p *Port, valueOf func(*Port) string, advice string) Finding {
	own := valueOf(p)
	if own == "" {
		return Finding{}
	}
	others := map[string]int{}
	differing := n.count(p, func(other *Port) bool {
		value := valueOf(other)
		if value == "" || value == own {
			return false
		}
		others[value]++
		return true
	})
	agreeing := n.count(p, func(other *Port) bool { return valueOf(other) == own })
	switch {
	case differing == 0 || agreeing > differing:
		return pass("%s", own)
	case agreeing == 1 && len(others) == 1 && differing >= quorum:
		return Finding{Result: Fail, Seen: fmt.Sprintf("%s, unlike all %d like ports", own, differing), Advice: advice}
	default:
		return Finding{Result: Note, Seen: "differs among like ports", Advice: advice}
	}
}

// isRoCE reports whether the port is an active Ethernet port with an interface. EFA has none.
func (p *Port) isRoCE() bool {
	return p.isUp() && p.Link.LinkLayer == model.LinkEthernet && p.Link.Interface != ""
}

func checkAddress(n *Node, p *Port) Finding {
	const advice = "give the interface an IP address, unless jobs use virtual functions or bring their own"
	switch {
	case !p.isRoCE():
		return Finding{}
	case p.HasAddress:
		return pass("has an IP address")
	case len(p.Link.Functions) == 0 && n.count(p, func(other *Port) bool { return other.HasAddress }) > 0:
		return Finding{Result: Fail, Seen: "no IP address, although like ports have one", Advice: advice}
	default:
		return Finding{Result: Note, Seen: "no IP address", Advice: advice}
	}
}

func checkMTU(_ *Node, p *Port) Finding {
	if !p.isRoCE() || len(p.Link.Cables) == 0 {
		return Finding{}
	}
	switch mtu := p.Link.Cables[0].MTU; {
	case mtu == 0:
		return Finding{}
	case mtu < roceMTU:
		return Finding{Result: Note, Seen: fmt.Sprintf("%d, which keeps RoCE's packets small", mtu), Advice: fmt.Sprintf("set at least %d, here and on the switches", roceMTU)}
	default:
		return pass("%d", mtu)
	}
}

func checkCongestion(_ *Node, p *Port) Finding {
	switch {
	case !p.isRoCE():
		return Finding{}
	case p.PFC.Value != 0:
		return pass("PFC is on")
	case p.Notified:
		return pass("ECN has been at work")
	case !p.PFC.Valid:
		return Finding{Result: NotChecked, Seen: "PFC cannot be read, and ECN has not been seen"}
	default:
		return Finding{Result: Note, Seen: "PFC is off, and ECN has not been seen", Advice: "unless the fabric is lossy on purpose, turn PFC or ECN on"}
	}
}
