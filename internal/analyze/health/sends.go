package health

import (
	"cmp"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// timeoutGap separates two runs of timeouts. NCCL's come every 4.3 s by default,
	// and every 17 s with the longest setting that is common.
	timeoutGap = 30 * time.Second
	// onsetTime is how long after the last progress the first timeout may come.
	onsetTime = 10 * time.Second
	// stallTimeouts is how many timeouts without progress make a stall. One fewer
	// is enough if nothing at all has been received.
	stallTimeouts = 3
	// collapse is how far below their recent peak received packets must fall to be
	// no progress. Management packets and a peer's resends arrive even in a stall.
	collapse = 1000
	// progressRate is the rate of received packets that is progress whatever the
	// peak. It is about one full window of resends in each of NCCL's timeouts.
	progressRate = 1000
	// peakTime is how long a peak stays recent.
	peakTime = time.Minute
)

// sendHistory is the evidence of whether a port's sends get through. It changes in
// every scrape of a busy port, so it is not saved.
type sendHistory struct {
	last model.Sends
	// looks has the times of the latest readings, the newest first.
	looks [2]time.Time
	// progress is when the port last made progress, and heard when it last received anything.
	progress, heard time.Time
	// peak is the highest recent rate of received packets.
	peak   float64
	peakAt time.Time

	// run is nil while no sends time out.
	run *timeoutRun
	// troubled is when a send last timed out, or else the time of the first look.
	troubled time.Time

	// These describe the snapshot in hand.
	read, progressed, ranOutOfRetries bool
}

// timeoutRun is a series of timeouts in which none is timeoutGap after the last.
type timeoutRun struct {
	// The first timeout came between the looks at onset and at firstSeen.
	onset, firstSeen time.Time
	// rises has the latest rises of the counter, at most stallTimeouts of them.
	rises []timeoutRise
}

// timeoutRise is some timeouts that came after a time.
type timeoutRise struct {
	after    time.Time
	timeouts int64
}

// countSends takes a port's reading. Sends also time out while a link is down, and
// while the two ends of a job start or end, so such an interval proves nothing.
func (m *Monitor) countSends(p *port, steady bool) {
	d, h := p.device, &p.sends
	h.update(p.read, drivers.Of(d.seen.Driver, d.Name).HidesAcks, m.now)
	firstUserStarts := d.users.hasProcessOn(p.Number) && !d.users.hasStayedOn(p.Number)
	switch {
	case !steady:
		h.run, h.ranOutOfRetries = nil, false
	case h.run == nil || h.ranOutOfRetries:
	case firstUserStarts:
		h.run = nil
	case d.users.hasLeft(p.Number, m.now):
		// The timeouts so far may have been those of the workload that has left. If
		// more follow, they were not, so the onset is kept.
		h.run.rises = nil
	}
}

// update takes a reading. If the port's driver does not count acknowledgements as
// received packets, sent packets are progress too.
func (h *sendHistory) update(read *model.Port, hidesAcks bool, now time.Time) {
	sends := read.Sends()
	counted, _ := sends.PacketsSince(&sends)
	h.troubled = cmp.Or(h.troubled, now)
	h.read, h.progressed, h.ranOutOfRetries = counted.Valid && sends.Timeouts.Valid, false, false
	if !h.read {
		return
	}
	received, sent := sends.PacketsSince(&h.last)
	timeouts := model.Rise(h.last.Timeouts, sends.Timeouts)
	h.ranOutOfRetries = model.Rise(h.last.RetriesExceeded, sends.RetriesExceeded).Value > 0
	if hidesAcks {
		model.AddUp(&received.Value, sent.Value)
	}
	after := h.looks[0]
	if read.HasCounterSets { // Its hardware counters rise one look late.
		after = cmp.Or(h.looks[1], after)
	}
	if received.Valid && timeouts.Valid {
		h.countTimeouts(timeouts.Value, after, now)
		h.countPackets(received.Value, now)
	}
	h.last, h.looks = sends, [2]time.Time{now, h.looks[0]}
}

func (h *sendHistory) countTimeouts(timeouts int64, after, now time.Time) {
	switch {
	case timeouts > 0 || h.ranOutOfRetries:
		if h.run == nil {
			h.run = &timeoutRun{onset: after, firstSeen: now}
		}
		h.troubled = now
		h.run.rises = append(h.run.rises, timeoutRise{after, timeouts})
		if len(h.run.rises) > stallTimeouts {
			h.run.rises = h.run.rises[1:]
		}
	case now.Sub(h.troubled) >= timeoutGap:
		h.run = nil
	}
}

func (h *sendHistory) countPackets(received int64, now time.Time) {
	rate := float64(received) / now.Sub(h.looks[0]).Seconds()
	if received > 0 {
		h.heard = now
	}
	h.progressed = rate > min(h.peak/collapse, progressRate)
	if h.progressed {
		h.progress = now
	}
	// During a stall the peak stays that of the time before.
	mayBeStalled := h.run != nil && !h.progressed
	if rate >= h.peak || now.Sub(h.peakAt) > peakTime && !mayBeStalled {
		h.peak, h.peakAt = rate, now
	}
}

// timeoutsSince counts the latest timeouts that certainly came after a time.
func (h *sendHistory) timeoutsSince(t time.Time) (timeouts int64) {
	if h.run == nil {
		return 0
	}
	for _, rise := range h.run.rises {
		if !rise.after.Before(t) {
			model.AddUp(&timeouts, rise.timeouts)
		}
	}
	return timeouts
}

// isStalled reports whether the port as a whole keeps timing out without progress.
func (h *sendHistory) isStalled() bool {
	return h.timeoutsSince(h.progress) >= stallTimeouts || h.timeoutsSince(h.heard) >= stallTimeouts-1
}

// stoppedAtOnset reports whether something that last moved at a time stopped just
// as the timeouts began. A queue pair that is stuck looks like one that is idle,
// so only this coincidence tells them apart.
func (h *sendHistory) stoppedAtOnset(lastMoved time.Time) bool {
	return h.movedUntilOnset(lastMoved) && !lastMoved.After(h.run.firstSeen)
}

// movedUntilOnset reports whether something that last moved at a time was still
// moving when the timeouts began.
func (h *sendHistory) movedUntilOnset(lastMoved time.Time) bool {
	return h.run != nil && !lastMoved.Before(h.run.onset.Add(-onsetTime))
}
