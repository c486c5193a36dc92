package ibnetdiscover

import (
	"bytes"
	"math"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// cursor takes the fields of a line from the left, whatever blanks are between them.
// Regular expressions would take seconds for a large fabric.
type cursor struct {
	rest []byte
	// failed says that a field was not what it should be. Later ones then mean nothing.
	failed bool
}

func isBlank(b byte) bool { return b == ' ' || b == '\t' }

func (c *cursor) skipBlanks() {
	for len(c.rest) > 0 && isBlank(c.rest[0]) {
		c.rest = c.rest[1:]
	}
}

// accept takes some text if that comes next.
func (c *cursor) accept(text string) bool {
	c.skipBlanks()
	if len(c.rest) < len(text) || string(c.rest[:len(text)]) != text {
		return false
	}
	c.rest = c.rest[len(text):]
	return true
}

func (c *cursor) expect(text string) {
	c.require(c.accept(text))
}

func (c *cursor) require(holds bool) {
	c.failed = c.failed || !holds
}

// skipPast takes everything up to the end of some text.
func (c *cursor) skipPast(text string) {
	_, after, found := bytes.Cut(c.rest, []byte(text))
	c.rest = after
	c.require(found)
}

// number takes at most 16 digits, which fit in any base up to 16.
func (c *cursor) number(base uint64) (n uint64) {
	c.skipBlanks()
	digits := 0
	for digits < len(c.rest) && digitValue(c.rest[digits]) < base {
		n = n*base + digitValue(c.rest[digits])
		digits++
	}
	c.rest = c.rest[digits:]
	c.require(digits > 0 && digits <= 16)
	return n
}

func digitValue(b byte) uint64 {
	switch {
	case '0' <= b && b <= '9':
		return uint64(b - '0')
	case 'a' <= b && b <= 'f':
		return uint64(b-'a') + 10
	case 'A' <= b && b <= 'F':
		return uint64(b-'A') + 10
	default:
		return math.MaxUint64
	}
}

func (c *cursor) guid() model.GUID {
	c.accept("0x")
	return model.GUID(c.number(16))
}

func (c *cursor) port() uint8 {
	n := c.number(10)
	c.require(n <= math.MaxUint8)
	return uint8(n)
}
