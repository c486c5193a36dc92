package health

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// stallTime is longer than a connection takes to recover from one lost burst.
	stallTime = 1500 * time.Millisecond
	// maxPeers bounds the addresses in an event. A job can have thousands of peers.
	maxPeers = 16
)

// stall is a stall that has been found on a port.
type stall struct {
	Reason model.Reason `json:"reason"`
	// Stuck has the workloads that it holds up, and what showed that.
	Stuck map[string]witness `json:"stuck,omitempty"`
}

// witness is what has shown a workload to be stuck.
type witness string

const (
	// byFailedQueuePair is for a workload that was moving data until a queue pair of
	// its own failed, and that still has a failed one. Such a workload hangs.
	byFailedQueuePair witness = "failed_queue_pair"
	// byQueuePairs is for any other workload whose own queue pairs have stopped or failed.
	byQueuePairs witness = "queue_pairs"
	// byPort is for a workload that is only known to be on a port that has stalled.
	byPort witness = "port"
)

// isOwn reports whether the workload's own queue pairs are the witness.
func (w witness) isOwn() bool {
	return w == byFailedQueuePair || w == byQueuePairs
}

func (s *stall) holdsUp(id model.Workload) bool {
	return s.Stuck[id.String()] != ""
}

// stalled judges one function's own sends. Other functions on its cable have other peers.
func (m *Monitor) stalled(p *port) finding {
	switch {
	case p.isMirror() || !p.read.State.Valid:
		return finding{}
	case !p.active(): // The condition down says more.
		p.Stall = nil
		return finding{outcome: healthy}
	case p.Stall != nil && m.stallIsOver(p):
		p.Stall, p.sends.run = nil, nil
	}
	if p.sends.read {
		m.findStall(p)
	}
	switch {
	case p.Stall != nil:
		return m.stallFinding(p)
	case p.sends.read:
		return finding{outcome: healthy}
	default:
		return finding{outcome: lapsed}
	}
}

// suspects sorts the workloads on a port by what their queue pairs show.
type suspects struct {
	// stopped have a queue pair that has failed, or stopped as the timeouts began.
	// idle stopped at another time. Of unseen, the queue pairs' progress is not known.
	stopped, idle, unseen []model.Workload
	// allMove says that the port has workloads, and that each of them moves data.
	allMove bool
	// keepsTimingOut says that a stall's worth of timeouts has followed the stop of one.
	keepsTimingOut bool
}

func (p *port) suspects() (s suspects) {
	h, seen := &p.sends, p.device.seen
	workloads := seen.WorkloadsOn(p.Number)
	for _, id := range workloads {
		usage := seen.UsageOf(id)
		switch motion := usage.MotionOn(p.Number); {
		case h.ranOutOfRetries && usage.HasFailedQueuePair(p.Number):
			s.stopped = append(s.stopped, id)
		case motion.Value.Moved:
		case motion.Valid && h.stoppedAtOnset(motion.Value.Last):
			s.stopped = append(s.stopped, id)
			s.keepsTimingOut = s.keepsTimingOut || h.timeoutsSince(motion.Value.Last) >= stallTimeouts
		case motion.Valid:
			s.idle = append(s.idle, id)
		default:
			s.unseen = append(s.unseen, id)
		}
	}
	s.allMove = len(workloads) > 0 && len(s.stopped)+len(s.idle)+len(s.unseen) == 0
	return s
}

// findStall begins a stall, or adds the workloads that one has caught since.
func (m *Monitor) findStall(p *port) {
	h, seen, suspects := &p.sends, p.device.seen, p.suspects()
	wholePort := h.isStalled() && !suspects.allMove
	if !wholePort && !suspects.keepsTimingOut && !h.ranOutOfRetries {
		return
	}

	if p.Stall == nil {
		p.Stall = &stall{Reason: model.ReasonTimeouts}
	}
	if h.ranOutOfRetries {
		p.Stall.Reason = model.ReasonRetriesExceeded
	}
	stuck := suspects.stopped
	switch {
	case len(stuck) > 0 || slices.ContainsFunc(slices.Collect(maps.Values(p.Stall.Stuck)), witness.isOwn):
		// Queue pairs have shown whose stall it is.
	case p.device.users.hasLeft(p.Number, m.now):
		// The workload that has just left has probably died of it.
	case wholePort:
		// One that looks idle may have been stuck since before the receiver started.
		stuck = slices.Concat(suspects.idle, suspects.unseen)
	default:
		// The queue pair that has failed is not listed. It may also be the kernel's own.
		stuck = suspects.unseen
	}
	for _, id := range stuck {
		usage := seen.UsageOf(id)
		switch motion := usage.MotionOn(p.Number); {
		case !motion.Valid || !slices.Contains(suspects.stopped, id):
			p.Stall.add(id, byPort)
		// An idle service may have kept a queue pair in state ERR since an ordinary disconnect.
		case h.ranOutOfRetries && usage.HasFailedQueuePair(p.Number) && h.movedUntilOnset(motion.Value.Last):
			p.Stall.add(id, byFailedQueuePair)
		default:
			p.Stall.add(id, byQueuePairs)
		}
	}
}

// add keeps a workload's first witness, unless its queue pair has failed since.
func (s *stall) add(id model.Workload, shown witness) {
	if s.Stuck == nil {
		s.Stuck = map[string]witness{}
	}
	if !s.holdsUp(id) || shown == byFailedQueuePair {
		s.Stuck[id.String()] = shown
	}
}

// stallIsOver drops the workloads that have left or move again. Once no send has timed
// out for a while, it also drops those that are not seen to hang. The stall ends with
// the last of them.
func (m *Monitor) stallIsOver(p *port) bool {
	s, h, seen := p.Stall, &p.sends, p.device.seen
	if len(s.Stuck) == 0 {
		return h.progressed || m.now.Sub(h.troubled) >= timeoutGap
	}
	present := map[string]model.Workload{}
	for _, id := range seen.WorkloadsOn(p.Number) {
		present[id.String()] = id
	}
	quiet := timeoutGap
	if s.Reason == model.ReasonRetriesExceeded { // Nothing is sent any more, so nothing times out.
		quiet = max(quiet, m.cfg.FlapWindow)
	}
	for name, shown := range s.Stuck {
		id, here := present[name]
		usage := seen.UsageOf(id)
		if shown == byFailedQueuePair && seen.QueuePairsListed && !p.showsHang(usage) {
			s.Stuck[name] = byQueuePairs
		}
		left := !here && seen.UsersListed
		moved := usage.MotionOn(p.Number).Value.Moved || shown == byPort && h.progressed
		// A list that fails is no repair, but without any lists no repair could be seen.
		hangs := s.Stuck[name] == byFailedQueuePair && p.device.listsQueuePairs
		if left || moved || !hangs && m.now.Sub(h.troubled) >= quiet {
			delete(s.Stuck, name)
		}
	}
	return len(s.Stuck) == 0
}

// showsHang reports whether a workload has a failed queue pair on the port, and only
// queue pairs that would show it if the workload moved.
func (p *port) showsHang(usage *model.Usage) bool {
	return usage.HasFailedQueuePair(p.Number) && usage.ConnectionsOn(p.Number) != nil
}

func (m *Monitor) stallFinding(p *port) finding {
	f := fault(model.ReasonRetriesExceeded, "a send has run out of retries")
	if p.Stall.Reason == model.ReasonTimeouts {
		f = fault(model.ReasonTimeouts, "its sends keep timing out and make no progress")
		f.wait = stallTime
	}
	f.since = p.stallBegan(m.now)
	return f
}

// stallBegan returns when the stuck workloads last moved, or else the port did. If
// they had been idle, the stall began with the timeouts.
func (p *port) stallBegan(now time.Time) time.Time {
	h, seen := &p.sends, p.device.seen
	for i := range seen.Users {
		last := seen.Users[i].MotionOn(p.Number).Value.Last
		if p.Stall.Stuck[seen.Users[i].Workload.String()].isOwn() && h.stoppedAtOnset(last) {
			return last
		}
	}
	switch {
	case h.run == nil || h.progressed:
		return now
	case h.progress.Before(h.run.onset.Add(-onsetTime)):
		return h.run.onset
	default:
		return h.progress
	}
}

// spared returns the workloads on the port that its stall does not hold up.
func (p *port) spared() []model.Workload {
	return slices.DeleteFunc(p.device.seen.WorkloadsOn(p.Number), p.Stall.holdsUp)
}

// stuckPeers returns the addresses that the stuck workloads are connected to.
func (p *port) stuckPeers() (peers []netip.Addr) {
	for i := range p.device.seen.Users {
		usage := &p.device.seen.Users[i]
		if !p.Stall.holdsUp(usage.Workload) {
			continue
		}
		for _, peer := range usage.Peers {
			if peer.Port == p.Number {
				peers = append(peers, peer.Address)
			}
		}
	}
	slices.SortFunc(peers, netip.Addr.Compare)
	peers = slices.Compact(peers)
	return slices.Clone(peers[:min(len(peers), maxPeers)])
}
