package model

import "time"

// Activity is how a workload that uses RDMA has fared on this host.
type Activity struct {
	Workload Workload
	// Idle is the time since it last moved data.
	Idle Optional[time.Duration]
	// Impaired has the time that it has spent on bad ports since Start. Each moment
	// counts for the gravest condition only. It is indexed like Conditions.
	Impaired [len(Conditions)]time.Duration
	Start    time.Time
}

// Motion is what a workload's own queue pairs on one port say of its progress.
type Motion struct {
	Port int
	// Moved says that one of them has moved since the last snapshot.
	Moved bool
	// Last is when that was last so. It is zero if it has never been seen.
	Last time.Time
}

// Rise returns how much a total has risen. That is not known if the total was not
// read both times, or has begun anew.
func Rise(before, now Optional[Total]) Optional[int64] {
	if !before.Valid || !now.Valid || !before.Value.Start.Equal(now.Value.Start) || now.Value.Value < before.Value.Value {
		return Optional[int64]{}
	}
	return Some(now.Value.Value - before.Value.Value)
}

// Sends has the totals of a port that show whether its sends get through.
type Sends struct {
	Traffic [Flows]Optional[Total]
	Sums    [FirstError]Optional[Total]
}

// Sends returns the port's totals.
func (p *Port) Sends() Sends {
	return Sends{Traffic: p.Traffic, Sums: [FirstError]Optional[Total](p.Sums[:FirstError])}
}

// Rise returns how much a sum has risen since an earlier reading, or 0 if that is not known.
func (s *Sends) Rise(before *Sends, sum Sum) int64 {
	return Rise(before.Sums[sum], s.Sums[sum]).Value
}

// PacketsSince returns how many packets have been received and sent since an
// earlier reading. Where only bytes are counted, it gives the fewest packets
// that could have held them.
func (s *Sends) PacketsSince(before *Sends) (received, sent Optional[int64]) {
	const largestPacket = 4096
	rise := func(ofPackets, ofBytes Flow) Optional[int64] {
		packets, bytes := Rise(before.Traffic[ofPackets], s.Traffic[ofPackets]), Rise(before.Traffic[ofBytes], s.Traffic[ofBytes])
		return Optional[int64]{Value: max(packets.Value, bytes.Value/largestPacket, min(bytes.Value, 1)), Valid: packets.Valid || bytes.Valid}
	}
	return rise(PacketsReceived, BytesReceived), rise(PacketsSent, BytesSent)
}
