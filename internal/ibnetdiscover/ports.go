package ibnetdiscover

import "bytes"

var betweenDescriptions = []byte("' - '")

// parsePortLine returns the ends of the cable in a line of -p, such as:
//
//	CA     7  1 0xa088c203005ec4e0 4x NDR - SW     5 17 0xb83fd20300a10000 ( 'node1 mlx5_0' - 'MF0;leaf-07:MQM9700/U1' )
//
// The line of a port without a cable ends after the speed and one description.
func parsePortLine(line []byte) (near, far end, isCable bool) {
	c := cursor{rest: line}
	near = c.listedPort()
	if c.failed {
		return near, far, false
	}
	c.skipPast("-")
	far = c.listedPort()
	c.expect("(")
	c.expect("'")
	closing := bytes.LastIndex(c.rest, []byte("' )"))
	c.require(closing >= 0)
	both := c.rest[:max(0, closing)]

	// A host chooses its own description, so whatever looks like the separator belongs to that.
	split := bytes.Index(both, betweenDescriptions)
	if near.portGUID != 0 {
		split = bytes.LastIndex(both, betweenDescriptions)
	}
	if c.failed || split < 0 {
		return near, far, false
	}
	near.description, far.description = both[:split], both[split+len(betweenDescriptions):]
	return near, far, true
}

// listedPort takes a node's type, and then the LID, number and GUID of its port.
func (c *cursor) listedPort() (e end) {
	isSwitch := c.accept("SW")
	c.require(isSwitch || c.accept("CA") || c.accept("RT"))
	c.number(10)
	e.port = c.port()
	e.guid = c.guid()
	if !isSwitch {
		e.portGUID = e.guid
	}
	return e
}
