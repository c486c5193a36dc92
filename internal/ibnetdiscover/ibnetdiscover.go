// Package ibnetdiscover finds the far ends of some ports in the output of the program of
// that name. It reads both of the program's forms: the blocks, and the lines of -p.
//
// A fabric can have a million ports, of which a host wants eight. So the text is read as
// a stream, and only a line with a wanted port allocates memory.
package ibnetdiscover

import (
	"bufio"
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"math"
	"regexp"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// maxName is where a name is cut, since it becomes a label.
const maxName = 128

// The errors of a text that could be read.
var (
	ErrNoCables   = errors.New("it lists no cable as ibnetdiscover does")
	ErrIncomplete = errors.New("it lists a cable from only one of its ends")
)

// managedSwitch matches the description of a switch that has a host name, such as
// "MF0;leaf-07:MQM9700/U1".
var managedSwitch = regexp.MustCompile(`^MF\d+;([^:]+):[^/]+/U\d+$`)

// end is one end of a cable.
type end struct {
	place
	// portGUID is 0 on a switch, whose ports have none of their own.
	portGUID model.GUID
	// isRouter is set only in blocks.
	isRouter bool
	// description is valid only until the next line is read.
	description []byte
}

// place tells an end from all others. Its GUID is the node's, except that the lines of
// -p give an adapter only the GUID of its port.
type place struct {
	guid model.GUID
	port uint8
}

// FarEnds returns the far end of each wanted port that the text lists. With
// ErrIncomplete it also returns those that it has found.
func FarEnds(text io.Reader, wanted []model.GUID) (map[model.GUID]model.Neighbor, error) {
	s := newSearch(wanted)
	var node block
	lines := bufio.NewScanner(transform.NewReader(text, unicode.BOMOverride(transform.Nop)))
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		near, far, isCable := node.parse(line)
		if !isCable {
			near, far, isCable = parsePortLine(line)
		}
		if isCable {
			s.add(near, far)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong): // The program writes no line of 64 KiB.
		return nil, ErrNoCables
	case err != nil:
		return nil, err
	case s.cables == 0:
		return nil, ErrNoCables
	case s.balance != 0:
		return s.found, ErrIncomplete
	default:
		return s.found, nil
	}
}

// search is what is kept of the cables so far.
type search struct {
	// wanted has the lowest number that each port has been found under. The planes of
	// an adapter can share one GUID, and the first of them stands for the cable.
	wanted map[model.GUID]uint8
	found  map[model.GUID]model.Neighbor
	cables int
	// The output has no last line that would show that it is whole. But it lists each
	// cable from both ends, so the balance of near and far ends comes back to 0.
	balance uint64
	seed    maphash.Seed
}

func newSearch(wanted []model.GUID) *search {
	s := &search{wanted: map[model.GUID]uint8{}, found: map[model.GUID]model.Neighbor{}, seed: maphash.MakeSeed()}
	for _, guid := range wanted {
		s.wanted[guid] = math.MaxUint8
	}
	return s
}

func (s *search) add(near, far end) {
	s.cables++
	// With -g, a router within a chassis gets no block of its own.
	if !near.isRouter && !far.isRouter {
		s.balance += maphash.Comparable(s.seed, near.place) - maphash.Comparable(s.seed, far.place)
	}
	s.match(near, far)
	s.match(far, near)
}

// match lets the last line of a port count, since that is the newest in a file that is added to.
func (s *search) match(ours, theirs end) {
	lowest, isWanted := s.wanted[ours.portGUID]
	if ours.portGUID == 0 || !isWanted || ours.port > lowest {
		return
	}
	s.wanted[ours.portGUID] = ours.port
	name := bytes.TrimSpace(theirs.description)
	if parts := managedSwitch.FindSubmatch(name); parts != nil {
		name = parts[1]
	}
	s.found[ours.portGUID] = model.Neighbor{
		Name: model.ShortLine(string(name), maxName), Port: strconv.Itoa(int(theirs.port)), ChassisID: theirs.guid.String(),
	}
}
