package ring

// MaxBatch is the most events that one Read consumes.
const MaxBatch = 1 << 15

// Batch is the result of one Read. Using it again saves all allocation.
type Batch struct {
	// Events are oldest first. No other Read, in any process, returns them.
	Events []Event
	// Cuts are where events may be missing, in rising order. A cut at i lies
	// before Events[i], and may equal len(Events).
	Cuts []int
	// Full is set if the ring was full, in which state the writer discards.
	Full bool
	// More is set if events were left for the next Read.
	More bool
	// CountsDrops is set if the Events are of a version that has EventsDropped.
	CountsDrops bool
	// Restarted is set if a writer has reset the file since the last Read.
	Restarted bool
	// Contended is set if another reader has taken events since the last Read.
	Contended bool

	slots, again []byte
}

func (b *Batch) reset() {
	*b = Batch{Events: b.Events[:0], Cuts: b.Cuts[:0], slots: b.slots, again: b.again}
}
