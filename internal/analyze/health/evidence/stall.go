package evidence

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// maxPeers bounds the addresses in an event. A job can have thousands of peers.
const maxPeers = 16

// Stall is a time in which a port's sends have not got through.
type Stall struct {
	// GaveUp says that a send has run out of retries.
	GaveUp bool
	// Stuck has the workloads that it may hold up, each with the sign of that.
	Stuck map[string]Sign
	// Abrupt says that the port was moving data until the tries began.
	Abrupt bool
	// Peak is the rate of received packets before it.
	Peak float64
	// Began is when the stuck workloads last moved. It is zero after a restart.
	Began time.Time
}

// Sign is what has shown a workload to be stuck.
type Sign string

// The signs.
const (
	// FailedQueuePair is for a workload that was moving data until a queue pair of
	// its own failed, and that still has a failed one. Such a workload hangs.
	FailedQueuePair Sign = "failed_queue_pair"
	// StoppedQueuePairs is for any other workload whose own queue pairs have stopped or failed.
	StoppedQueuePairs Sign = "queue_pairs"
	// FailedPort is for a workload on a port that was moving data until a send failed.
	// A job or pod hangs until the port moves data again. A service may just be idle.
	FailedPort Sign = "failed_port"
	// StalledPort is for a workload that is only known to be on a port that has stalled.
	StalledPort Sign = "port"
)

func (s Sign) isOwn() bool {
	return s == FailedQueuePair || s == StoppedQueuePairs
}

// HoldsUp reports whether a workload is among those that may be stuck.
func (s *Stall) HoldsUp(id model.Workload) bool {
	return s.Stuck[id.String()] != ""
}

// IsAmbiguous reports whether some of the stuck workloads may only have paused.
func (s *Stall) IsAmbiguous() bool {
	signs := slices.Collect(maps.Values(s.Stuck))
	return len(signs) > 1 && slices.ContainsFunc(signs, func(sign Sign) bool { return sign != FailedQueuePair })
}

func (p *Port) updateStall() {
	switch {
	case p.IsMirror() || !p.Read.State.Valid:
		return
	case !p.Active():
		p.Stall = nil
		return
	case p.Stall != nil && p.releaseStuck():
		p.Stall = nil
		if !p.Sends.ranOut && !p.Sends.hasFailedSince(p.Sends.progress, p.Host.Now) {
			p.Sends.tries = nil
		}
	}
	if p.Sends.Read && p.Sends.tries != nil {
		p.findStall()
	}
}

// suspects sorts the workloads on a port by what their queue pairs show.
type suspects struct {
	// failed have a queue pair that has failed, and stopped have stopped as the tries
	// began. idle stopped at another time. Of unseen, the queue pairs' progress is not known.
	failed, stopped, idle, unseen []model.Workload
	// allMove says that the port has workloads, and that each of them moves data.
	allMove bool
	// keepsTrying says that a stall's worth of tries has followed the stop of one.
	keepsTrying bool
}

func (p *Port) findSuspects(gaveUp bool) (found suspects) {
	s, device := &p.Sends, p.Device.Read
	workloads, moving := device.WorkloadsOn(p.Number), 0
	for _, id := range workloads {
		usage := device.UsageOf(id)
		motion := usage.MotionOn(p.Number)
		last := motion.Value.Last
		failedUnheard := motion.Valid && s.movedUntilOnset(last) && s.hasFailedSince(last, p.Host.Now)
		switch {
		case (gaveUp || failedUnheard) && usage.HasFailedQueuePair(p.Number):
			found.failed = append(found.failed, id)
		case motion.Value.Moved:
			moving++
		case motion.Valid && s.stoppedAtOnset(last):
			found.stopped = append(found.stopped, id)
			found.keepsTrying = found.keepsTrying || s.hasTriedSince(last)
		case motion.Valid:
			found.idle = append(found.idle, id)
		default:
			found.unseen = append(found.unseen, id)
		}
	}
	found.allMove = moving > 0 && moving == len(workloads)
	return found
}

// findStall begins a stall, or adds the workloads that one has caught since.
func (p *Port) findStall() {
	s, now := &p.Sends, p.Host.Now
	gaveUp := s.ranOut || s.hasFailedSince(s.progress, now)
	found := p.findSuspects(gaveUp)
	gaveUp = gaveUp || found.failed != nil
	wholePort := s.hasTriedSince(s.progress) && !found.allMove
	if !wholePort && !found.keepsTrying && !gaveUp {
		return
	}
	if p.Stall == nil {
		p.Stall = &Stall{Stuck: map[string]Sign{}, Abrupt: s.movedUntilOnset(s.progress), Peak: s.peak(), Began: p.stallBegan(found)}
	}
	if gaveUp {
		p.Stall.GaveUp, s.tries.failed = true, time.Time{}
	}

	for _, id := range found.failed {
		// An idle service may have kept a queue pair in state ERR since an ordinary disconnect.
		switch motion := p.Device.Read.UsageOf(id).MotionOn(p.Number); {
		case !motion.Valid:
			p.Stall.add(id, p.portSign(gaveUp))
		case s.movedUntilOnset(motion.Value.Last):
			p.Stall.add(id, FailedQueuePair)
		default:
			p.Stall.add(id, StoppedQueuePairs)
		}
	}
	for _, id := range found.stopped {
		p.Stall.add(id, StoppedQueuePairs)
	}
	for _, id := range p.suspectsByPort(found, wholePort) {
		p.Stall.add(id, p.portSign(gaveUp))
	}
}

// suspectsByPort returns the workloads that may be stuck although their queue pairs do not say so.
func (p *Port) suspectsByPort(found suspects, wholePort bool) []model.Workload {
	ownSigns := slices.ContainsFunc(slices.Collect(maps.Values(p.Stall.Stuck)), Sign.isOwn)
	switch {
	case found.failed != nil, p.Device.users.hasLeft(p.Number, p.Host.Now): // One that has just left has probably died of it.
		return nil
	case ownSigns && p.Stall.GaveUp:
		return nil
	case wholePort && !ownSigns: // One that looks idle may have been stuck since before the receiver started.
		return slices.Concat(found.idle, found.unseen)
	default: // The queue pair that is trying may not be listed. It may also be the kernel's own.
		return found.unseen
	}
}

func (p *Port) portSign(gaveUp bool) Sign {
	if gaveUp && p.Stall.Abrupt {
		return FailedPort
	}
	return StalledPort
}

// add keeps a workload's first sign, unless a later one shows that it hangs.
func (s *Stall) add(id model.Workload, sign Sign) {
	known := s.Stuck[id.String()]
	if known == "" || sign == FailedQueuePair || sign == FailedPort && known == StalledPort {
		s.Stuck[id.String()] = sign
	}
}

// stallBegan returns when the stuck workloads last moved, or else the port did. If
// they had been idle, the stall began with the tries.
func (p *Port) stallBegan(found suspects) time.Time {
	s := &p.Sends
	for _, id := range slices.Concat(found.failed, found.stopped) {
		last := p.Device.Read.UsageOf(id).MotionOn(p.Number).Value.Last
		if s.stoppedAtOnset(last) {
			return last
		}
	}
	switch {
	case s.progressed:
		return p.Host.Now
	case s.movedUntilOnset(s.progress):
		return s.progress
	default:
		return s.tries.onset
	}
}

// releaseStuck drops the workloads that have left or move again. Once the tries have
// ended, it also drops those that are not seen to hang. It reports whether none is left.
func (p *Port) releaseStuck() (over bool) {
	stall, s, device := p.Stall, &p.Sends, p.Device.Read
	quiet := p.Host.Since(s.tried)
	if len(stall.Stuck) == 0 {
		return s.progressed || s.haveTriesEnded(p.Host.Now) || stall.GaveUp && quiet >= minPatience
	}
	ended := s.haveTriesEnded(p.Host.Now)
	if stall.GaveUp { // Nothing is sent any more, so the quiet proves little.
		ended = quiet >= max(minPatience, p.Host.FlapWindow)
	}
	present := map[string]model.Workload{}
	for _, id := range device.WorkloadsOn(p.Number) {
		present[id.String()] = id
	}
	for name, sign := range stall.Stuck {
		id, here := present[name]
		usage := device.UsageOf(id)
		queuePairsCanTell := sign == FailedQueuePair && device.QueuePairsListed || sign == FailedPort && usage.MotionOn(p.Number).Valid
		if queuePairsCanTell && !p.showsHang(usage) {
			sign = StoppedQueuePairs
			stall.Stuck[name] = sign
		}
		left := !here && device.UsersListed
		moved := usage.MotionOn(p.Number).Value.Moved || !sign.isOwn() && s.progressed
		// A list that fails is no repair, but without any lists no repair could be seen.
		hangs := sign == FailedQueuePair && p.Device.listsQueuePairs || sign == FailedPort && (id.IsJob() || id.Kind == model.KindPod)
		if left || moved || ended && !hangs {
			delete(stall.Stuck, name)
		}
	}
	return len(stall.Stuck) == 0
}

// showsHang reports whether a workload has a failed queue pair on the port, and only
// queue pairs that would show it if the workload moved.
func (p *Port) showsHang(usage *model.Usage) bool {
	return usage.HasFailedQueuePair(p.Number) && usage.ConnectionsOn(p.Number) != nil
}

// Unaffected returns the workloads on the port that its stall does not hold up.
func (p *Port) Unaffected() []model.Workload {
	if p.Stall == nil {
		return nil
	}
	return slices.DeleteFunc(p.Device.Read.WorkloadsOn(p.Number), p.Stall.HoldsUp)
}

// StuckWorkloads returns the labels of the workloads that the port's stall holds up,
// with any that have just died of it.
func (p *Port) StuckWorkloads() []string {
	labels := distinct(p.Device.users.appendLabels(nil, p.Number, p.Host.Now))
	for _, unaffected := range p.Unaffected() {
		labels = slices.DeleteFunc(labels, func(label string) bool { return label == unaffected.Label(p.Host.pods) })
	}
	return labels
}

// StuckPeers returns some of the addresses that the stuck workloads are connected to.
func (p *Port) StuckPeers() (peers []netip.Addr) {
	for i := range p.Device.Read.Users {
		usage := &p.Device.Read.Users[i]
		for _, peer := range usage.Peers {
			if peer.Port == p.Number && p.Stall.HoldsUp(usage.Workload) {
				peers = append(peers, peer.Address)
			}
		}
	}
	slices.SortFunc(peers, netip.Addr.Compare)
	peers = slices.Compact(peers)
	return slices.Clone(peers[:min(len(peers), maxPeers)])
}
