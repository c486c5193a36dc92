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
	// Stuck has the workloads that it holds up. The value is true for a workload
	// whose own queue pairs showed that, and false for one that is only on the port.
	Stuck map[string]bool `json:"stuck,omitempty"`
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

// findStall begins a stall, or adds the workloads that one has caught since.
func (m *Monitor) findStall(p *port) {
	h, seen := &p.sends, p.device.seen
	// The workloads on the port are stopped by the timeouts, moving, or else silent.
	stopped, silent, moving := map[string]bool{}, map[string]bool{}, 0
	keepsTimingOut := false
	for _, id := range seen.WorkloadsOn(p.Number) {
		usage := seen.UsageOf(id)
		switch motion := usage.MotionOn(p.Number); {
		case h.ranOutOfRetries && usage.HasFailedQueuePair(p.Number):
			stopped[id.String()] = motion.Valid
		case motion.Value.Moved:
			moving++
		case motion.Valid && h.stoppedAtOnset(motion.Value.Last):
			stopped[id.String()] = true
			keepsTimingOut = keepsTimingOut || h.timeoutsSince(motion.Value.Last) >= stallTimeouts
		default:
			silent[id.String()] = false
		}
	}
	allMove := moving > 0 && len(stopped)+len(silent) == 0
	if !h.ranOutOfRetries && !keepsTimingOut && (!h.isStalled() || allMove) {
		return
	}

	if p.Stall == nil {
		p.Stall = &stall{Reason: model.ReasonTimeouts}
	}
	if h.ranOutOfRetries {
		p.Stall.Reason = model.ReasonRetriesExceeded
	}
	// A workload that has just left has probably died of it.
	if len(stopped) == 0 && !p.device.users.hasLeft(p.Number, m.now) && !slices.Contains(slices.Collect(maps.Values(p.Stall.Stuck)), true) {
		stopped = silent
	}
	maps.Copy(stopped, p.Stall.Stuck)
	p.Stall.Stuck = stopped
}

// stallIsOver drops the workloads that have left or move again. The stall ends with
// the last of them, or when no send has timed out for a while.
func (m *Monitor) stallIsOver(p *port) bool {
	s, h, seen := p.Stall, &p.sends, p.device.seen
	if len(s.Stuck) == 0 {
		return h.progressed || m.now.Sub(h.troubled) >= timeoutGap
	}
	present := map[string]model.Workload{}
	for _, id := range seen.WorkloadsOn(p.Number) {
		present[id.String()] = id
	}
	maps.DeleteFunc(s.Stuck, func(name string, byQueuePairs bool) bool {
		id, here := present[name]
		return !here && seen.UsersListed || seen.UsageOf(id).MotionOn(p.Number).Value.Moved || !byQueuePairs && h.progressed
	})
	quiet := timeoutGap
	if s.Reason == model.ReasonRetriesExceeded { // Nothing is sent any more, so nothing times out.
		quiet = max(quiet, m.cfg.FlapWindow)
	}
	return len(s.Stuck) == 0 || m.now.Sub(h.troubled) >= quiet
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
		if p.Stall.Stuck[seen.Users[i].Workload.String()] && h.stoppedAtOnset(last) && last.Before(now) {
			return last
		}
	}
	if h.run != nil && !h.progressed && !h.progress.Before(h.onset.Add(-onsetTime)) {
		return h.progress
	}
	if h.progressed || h.run == nil {
		return now
	}
	return h.onset
}

// spared returns the workloads on the port that its stall does not hold up.
func (p *port) spared() []model.Workload {
	return slices.DeleteFunc(p.device.seen.WorkloadsOn(p.Number), func(id model.Workload) bool {
		_, stuck := p.Stall.Stuck[id.String()]
		return stuck
	})
}

// stuckPeers returns the addresses that the stuck workloads are connected to.
func (p *port) stuckPeers() (peers []netip.Addr) {
	for i := range p.device.seen.Users {
		usage := &p.device.seen.Users[i]
		if _, stuck := p.Stall.Stuck[usage.Workload.String()]; !stuck {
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
