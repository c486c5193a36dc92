package evidence

import (
	"cmp"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// A port is stuck if it has been trying to send since it last made progress. Nothing here
// assumes a pace for those tries: a job's timeout can make them half a second or a minute apart.
const (
	// stallSigns is how many signs make a stall. One timeout is how a lost packet is repaired.
	stallSigns = 2
	// giveUpTimeouts is the fewest timeouts after which a failed send has run out of retries.
	giveUpTimeouts = 3
	// Tries have ended once they have paused for patienceFactor times their longest pause
	// so far, within these bounds. An adapter doubles its pauses, and scrapes blur them.
	patienceFactor           = 5
	minPatience, maxPatience = 30 * time.Second, 5 * time.Minute
	// onsetTime is how long before the first try a sender may have stopped, and still
	// be the one that is trying.
	onsetTime = 10 * time.Second

	// Progress is a rate of received packets above a share of their recent peak, since
	// management packets, other clients' keep-alives and a peer's resends arrive even in a
	// stall. Those stay below chatterRate, and progressRate is progress whatever the peak.
	collapse                  = 1000
	chatterRate, progressRate = 10, 1000
	// peakTime is for how long at least a peak stays recent.
	peakTime = 2 * time.Minute
)

// Sends is the evidence of whether a port's sends get through. It changes in
// every scrape of a busy port, so it is not saved.
type Sends struct {
	// Read says that the latest snapshot had the counters.
	Read bool

	last model.Sends
	// readings has the times of the latest two, the newest first.
	readings [2]time.Time
	// progress is when the port last made progress, and progressed says that this was just now.
	progress   time.Time
	progressed bool
	// peaks has the highest rates of received packets since peakAt, and in the period before.
	peaks  [2]float64
	peakAt time.Time

	// tries is nil while no send needs another try.
	tries *tries
	// tried is when one last did, or else the time of the first snapshot.
	tried time.Time
	// patience is how long after that the tries have ended.
	patience time.Duration
	// ranOut says that the adapter has just counted a send that ran out of retries.
	ranOut bool
}

// tries is an unbroken series of resends and timeouts.
type tries struct {
	// The first came between the readings at onset and at firstSeen.
	onset, firstSeen time.Time
	longestPause     time.Duration
	// timeouts has the latest rises of that counter.
	timeouts []timeoutRise
	// resent is when the adapter last resent ahead of a timeout. failed is when a send
	// last failed for want of an answer, on a driver that does not count those as such.
	resent, failed time.Time
}

// timeoutRise is some timeouts that came after a time.
type timeoutRise struct {
	after time.Time
	count int64
}

// countSends takes a port's reading. Sends also time out while a link is down, and
// while the two ends of a job start or end, so such an interval proves nothing.
func (p *Port) countSends(steady bool) {
	s, users := &p.Sends, p.Device.users
	if p.Stall != nil && s.peaks == [2]float64{} { // The stall has outlasted a restart.
		s.peaks[0] = p.Stall.Peak
	}
	s.update(p, drivers.Of(p.Device.Read.Driver, p.Device.Name).HidesAcks)
	switch {
	case !steady:
		s.tries, s.ranOut = nil, false
	case s.tries == nil || s.ranOut:
	case users.hasProcessOn(p.Number) && !users.hasStayedOn(p.Number):
		s.tries = nil
	case users.hasLeft(p.Number, p.Host.Now):
		// The timeouts so far may have been those of the workload that has left. If
		// more follow, they were not, so the onset is kept.
		s.tries.timeouts = nil
	}
}

// update takes a reading. If the port's driver does not count acknowledgements as
// received packets, sent packets are progress too, unless some go unanswered.
func (s *Sends) update(p *Port, hidesAcks bool) {
	now, sends := p.Host.Now, p.Read.Sends()
	if s.tried.IsZero() {
		s.tried, s.patience = now, maxPatience
	}
	counted, _ := sends.PacketsSince(&sends)
	s.Read = counted.Valid && (sends.Sums[model.Timeouts].Valid || sends.Sums[model.UnansweredSends].Valid)
	s.progressed, s.ranOut = false, false
	if !s.Read {
		return
	}
	received, sent := sends.PacketsSince(&s.last)
	if received.Valid {
		if hidesAcks && sends.Rise(&s.last, model.UnansweredSends) == 0 {
			model.AddUp(&received.Value, sent.Value)
		}
		after := s.readings[0]
		if p.Read.HasCounterSets { // Its hardware counters rise one reading late.
			after = cmp.Or(s.readings[1], after)
		}
		s.countTries(&sends, after, now)
		s.countPackets(p, received.Value)
	}
	s.last, s.readings = sends, [2]time.Time{now, s.readings[0]}
}

// countTries notes the tries that came after a time.
func (s *Sends) countTries(sends *model.Sends, after, now time.Time) {
	rise := func(sum model.Sum) int64 { return sends.Rise(&s.last, sum) }
	timeouts, resent, unanswered := rise(model.Timeouts), rise(model.EarlyResends) > 0, rise(model.UnansweredSends) > 0
	s.ranOut = rise(model.RetriesExceeded) > 0
	if timeouts > 0 || resent || unanswered || s.ranOut {
		s.noteTry(after, now)
	} else if s.haveTriesEnded(now) {
		s.tries = nil
	}
	if s.tries == nil {
		return
	}
	if timeouts > 0 {
		s.tries.timeouts = latest(append(s.tries.timeouts, timeoutRise{after, timeouts}), giveUpTimeouts)
	}
	if resent {
		s.tries.resent = now
	}
	// Sends fail for many reasons, so only one that fails with a timeout has run out of retries.
	timedOut := s.timeoutsSince(s.readings[1]) > 0 && s.timeoutsSince(time.Time{}) >= giveUpTimeouts
	if unanswered || timedOut && rise(model.FailedSends) > 0 && !sends.Sums[model.RetriesExceeded].Valid {
		s.tries.failed = now
	}
}

func (s *Sends) noteTry(after, now time.Time) {
	paused := now.Sub(s.tried)
	if s.tries == nil {
		s.tries = &tries{onset: after, firstSeen: now}
		paused = now.Sub(cmp.Or(s.progress, s.tried))
	}
	s.tries.longestPause = max(s.tries.longestPause, min(paused, maxPatience))
	s.tried, s.patience = now, min(max(patienceFactor*s.tries.longestPause, minPatience), maxPatience)
}

func (s *Sends) haveTriesEnded(now time.Time) bool {
	return now.Sub(s.tried) >= s.patience
}

// countPackets keeps the peak of the time before for as long as the port may be stuck.
func (s *Sends) countPackets(p *Port, received int64) {
	now, troubled := p.Host.Now, s.tries != nil || p.Stall != nil
	rate, peak := float64(received)/now.Sub(s.readings[0]).Seconds(), s.peak()
	chatter := float64(chatterRate)
	if !p.HasProcess() { // A trickle may be all the work of the kernel's own clients, such as for storage.
		chatter = min(chatter, peak/chatterRate)
	}
	s.progressed = rate > min(max(peak/collapse, chatter), progressRate)
	if s.progressed {
		s.progress = now
	}
	if now.Sub(s.peakAt) >= peakTime && (s.progressed || !troubled) {
		s.peaks, s.peakAt = [2]float64{0, s.peaks[0]}, now
	}
	s.peaks[0] = max(s.peaks[0], rate)
}

func (s *Sends) peak() float64 {
	return max(s.peaks[0], s.peaks[1])
}

// timeoutsSince counts the latest timeouts that certainly came after a time.
func (s *Sends) timeoutsSince(t time.Time) (count int64) {
	if s.tries == nil {
		return 0
	}
	for _, rise := range s.tries.timeouts {
		if !rise.after.Before(t) {
			model.AddUp(&count, rise.count)
		}
	}
	return count
}

// hasTriedSince reports whether the port has kept trying since a sender was last seen to
// move. Resends alone are no stall, since they are common and usually get through.
func (s *Sends) hasTriedSince(moved time.Time) bool {
	signs := s.timeoutsSince(moved)
	if signs > 0 && isAtOrAfter(s.tries.resent, moved) {
		signs++
	}
	return signs >= stallSigns
}

// hasFailedSince reports whether a send has failed for want of an answer since a sender
// was last seen to move, and that sender has not moved again.
func (s *Sends) hasFailedSince(moved, now time.Time) bool {
	return s.tries != nil && isAtOrAfter(s.tries.failed, moved) && moved.Before(now)
}

func isAtOrAfter(t, limit time.Time) bool {
	return !t.IsZero() && !t.Before(limit)
}

// stoppedAtOnset reports whether a sender that last moved at a time stopped just as
// the tries began. A queue pair that is stuck looks like one that is idle, so only
// this coincidence tells them apart.
func (s *Sends) stoppedAtOnset(moved time.Time) bool {
	return s.movedUntilOnset(moved) && !moved.After(s.tries.firstSeen)
}

// movedUntilOnset reports whether a sender that last moved at a time was still moving
// when the tries began.
func (s *Sends) movedUntilOnset(moved time.Time) bool {
	return s.tries != nil && !moved.Before(s.tries.onset.Add(-onsetTime))
}
