package check

import (
	"fmt"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

func isUp(link status.Link) bool {
	return link.State == status.StateActive
}

func isUnread(link status.Link) bool {
	return !link.Ignored && link.State == status.StateUnknown
}

// isLossy reports whether a link has passed the limits of RDMARetransmitsHigh since the scrape before.
func isLossy(link status.Link) bool {
	resent, sent := link.Rates.Retransmits, link.Rates.SentPackets
	return !link.Ignored && resent.Valid && sent.Valid &&
		resent.Value > model.MaxRetransmitsPerSecond && resent.Value > model.MaxRetransmitsPerPacket*sent.Value
}

// deadRails returns the largest group of like links if none of them is up, and
// no other group of that size has a link up either. Those are the links that the
// host was built for, even if the collector has never seen one of them work.
func deadRails(links []status.Link) []status.Link {
	groups := map[string][]status.Link{}
	var largest []status.Link
	for i := range links {
		link := &links[i]
		if link.Ignored || link.Group == "" {
			continue
		}
		groups[link.Group] = append(groups[link.Group], *link)
		if len(groups[link.Group]) > len(largest) {
			largest = groups[link.Group]
		}
	}
	for _, group := range groups {
		if len(group) == len(largest) && slices.ContainsFunc(group, isUp) {
			return nil
		}
	}
	return largest
}

// judgeLinks gives the answer for a host without faults. A link that health.ignore
// names is not judged, and is no evidence for the others.
func judgeLinks(links []status.Link) Result {
	var up, judged, judgedUp int
	for i := range links {
		if isUp(links[i]) {
			up++
		}
		if links[i].Ignored {
			continue
		}
		judged++
		if isUp(links[i]) {
			judgedUp++
		}
	}
	lossy := slices.IndexFunc(links, isLossy)
	switch {
	case len(links) == 0:
		return Result{Level: Unknown, Reason: "no RDMA device was found"}
	case judged == 0:
		return Result{Level: OK, Reason: "health.ignore names every link"}
	case up == 0: // A host that has lost its memory takes dead links for spare ports.
		return Result{Level: Unknown, Reason: "no link is up, and none is known to be needed"}
	case judgedUp == 0:
		return Result{Level: Unknown, Reason: "only ignored links are up, and no other is known to be needed"}
	case lossy >= 0:
		link := &links[lossy]
		return Result{Level: Warning, Reason: fmt.Sprintf("%s port %d retransmits %.0f times a second", link.Device, link.Number, link.Rates.Retransmits.Value)}
	case len(links) == 1:
		return Result{Level: OK, Reason: "the link is up and has no fault"}
	default:
		return Result{Level: OK, Reason: fmt.Sprintf("%d of %d links are up, and none has a fault", up, len(links))}
	}
}
