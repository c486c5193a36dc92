package ibnetdiscover

import "bytes"

// block is the node whose lines are being read. The default form has a block for each:
//
//	Switch	64 "S-b83fd20300a10000"		# "MF0;leaf-07:MQM9700/U1" enhanced port 0 lid 5 lmc 0
//	[17]	"H-a088c203005ec4e0"[1](a088c203005ec4e0) 		# "node1 mlx5_0" lid 7 4xNDR
//
//	Ca	1 "H-a088c203005ec4e0"		# "node1 mlx5_0"
//	[1](a088c203005ec4e0) 	"S-b83fd20300a10000"[17]		# lid 7 lmc 0 "MF0;leaf-07:MQM9700/U1" lid 5 4xNDR
type block struct {
	node end
	// open says that the block's first line could be read.
	open bool
}

// parse takes the next line, and returns the ends of its cable if it has one.
func (b *block) parse(line []byte) (near, far end, isCable bool) {
	c := cursor{rest: line}
	if c.accept("Switch") || c.accept("Ca") || c.accept("Rt") {
		b.begin(&c)
		return near, far, false
	}
	if !b.open || !c.accept("[") {
		return near, far, false
	}
	near = b.node
	c.portOf(&near)
	c.nodeOf(&far)
	c.expect("[")
	c.portOf(&far)
	far.description = c.description()
	c.expect("lid") // Without it, the line may have been cut at a quote within the description.
	return near, far, !c.failed
}

func (b *block) begin(c *cursor) {
	c.port() // This is the number of ports.
	c.nodeOf(&b.node)
	b.node.description = append(b.node.description[:0], c.description()...)
	b.open = !c.failed
}

// nodeOf takes text such as `"S-b83fd20300a10000"`.
func (c *cursor) nodeOf(e *end) {
	c.expect(`"`)
	e.isRouter = c.accept("R")
	c.skipPast("-")
	e.guid = c.guid()
	c.expect(`"`)
}

// portOf takes what follows the opening bracket in text such as `[1](a088c203005ec4e0)`.
func (c *cursor) portOf(e *end) {
	e.port = c.port()
	c.expect("]")
	if c.accept("[") { // With -g, a port of a chassis also has a number such as [ext 6].
		c.skipPast("]")
	}
	if c.accept("(") {
		e.portGUID = c.guid()
		c.expect(")")
	}
}

// description takes the comment up to its last quote, since the program escapes none.
func (c *cursor) description() []byte {
	c.expect("#")
	c.skipPast(`"`)
	last := bytes.LastIndexByte(c.rest, '"')
	c.require(last >= 0)
	text := c.rest[:max(0, last)]
	c.rest = c.rest[last+1:]
	return text
}
