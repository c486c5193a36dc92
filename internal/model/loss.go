package model

// A port resends too much if it passes both limits. The alert RDMARetransmitsHigh and rdmactl check share them.
const (
	MaxRetransmitsPerSecond = 1
	MaxRetransmitsPerPacket = 0.001
)
