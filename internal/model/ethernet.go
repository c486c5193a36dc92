package model

// EthernetCounter is one statistic of a port's network interface.
type EthernetCounter struct {
	EthernetKey
	Total
}

// EthernetKey identifies an EthernetCounter among those of its port. Fields
// that its kind does not use are zero.
type EthernetKey struct {
	Kind EthernetKind
	// Interface is the one that was read: a member, if the port is a bond.
	Interface string
	Direction Direction
	Priority  int
	// Name is the error's type for PHYErrors, and the driver's name for Extra.
	Name string
}

// EthernetKind is what an ethtool statistic means, whatever its driver calls it.
type EthernetKind int

// The kinds of ethtool statistic.
const (
	VportUnicastBytes       EthernetKind = iota // by Direction
	VportUnicastPackets                         // by Direction
	VportMulticastBytes                         // by Direction
	VportMulticastPackets                       // by Direction
	PauseFrames                                 // by Direction and Priority
	PauseMicroseconds                           // by Direction and Priority
	PriorityDiscards                            // by Direction and Priority
	GlobalPauseFrames                           // by Direction
	GlobalPauseMicroseconds                     // by Direction
	CorrectedBits
	PHYErrors // by Name
	LinkDowns
	Extra // by Name
)

// Direction is the way traffic moves, as seen from this host.
type Direction int

// The directions.
const (
	Receive Direction = iota
	Transmit
)

// IsPhysical reports whether the statistic describes the physical port, which
// virtual functions share.
func (k EthernetKind) IsPhysical() bool {
	return k >= PauseFrames && k <= LinkDowns
}

// DependsOnSettings reports whether a driver may have the statistic only with
// certain settings, such as PFC on its priority.
func (k EthernetKind) DependsOnSettings() bool {
	return k >= PauseFrames && k <= GlobalPauseMicroseconds || k == Extra
}
