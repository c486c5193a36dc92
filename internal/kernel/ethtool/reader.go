// Package ethtool reads the Ethernet side of a RoCE port: the statistics that
// `ethtool -S` prints, reduced to kinds that mean the same on every driver,
// and what ethtool's netlink says of its link and its module.
package ethtool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	nameSize  = 32 // ETH_GSTRING_LEN
	valueSize = 8
	// maxStatistics bounds one read's memory. mlx5 has about 100 for each channel.
	maxStatistics = 1 << 17
	attempts      = 3
)

var (
	errChanged = errors.New("the list of statistics changed while it was read")
	seed       = maphash.MakeSeed()
)

// Socket makes the three requests that a read consists of. Names and Values
// return n entries, or an error if the driver no longer has n.
type Socket interface {
	io.Closer
	Info(iface string) (driver string, n int, err error)
	Names(iface string, n int) ([]byte, error)
	Values(iface string, n int) ([]byte, error)
}

// Reader reads one network interface. It holds no descriptor, so it pins no
// network namespace. It is for one goroutine at a time.
//
// The kernel gives values without their names, and on mlx5 each request for the
// names costs firmware commands. So a Reader remembers the names. It misses a new
// statistic that takes the place of another with the same value, until that value
// moves. Make a new Reader now and then.
type Reader struct {
	// Watch, if set, is shown the name of every statistic.
	Watch *glob.Watch

	iface        string
	extra        glob.List
	skipPhysical bool

	// The driver's list had this length, and its names had this hash, when picks
	// was made. Without picks the list is not known.
	length int
	hash   uint64
	picks  []pick
}

// pick is a wanted statistic and its place in the driver's list.
type pick struct {
	index int
	key   model.EthernetKey
	// last is the value that the last read found in that place.
	last model.Optional[uint64]
}

// NewReader returns a Reader for the statistics of iface that its driver's
// table knows, and those that match extra.
func NewReader(iface string, extra glob.List) *Reader {
	return &Reader{iface: iface, extra: extra}
}

// SkipPhysical leaves out what describes the physical port, for a virtual
// function whose parent reports that. It must come before the first Read.
func (r *Reader) SkipPhysical() {
	r.skipPhysical = true
}

// Read appends the interface's statistics to dst, each under a key of its own
// and with a zero Start. An interface without statistics is no error. The call
// can block for as long as the adapter's firmware does.
func (r *Reader) Read(socket Socket, dst []model.EthernetCounter) ([]model.EthernetCounter, error) {
	var err error
	for range attempts {
		dst, err = r.try(socket, dst)
		if !errors.Is(err, errChanged) {
			break
		}
	}
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return dst, fmt.Errorf("read the ethtool statistics of %q: %w", r.iface, err)
	}
	return dst, nil
}

func (r *Reader) try(socket Socket, dst []model.EthernetCounter) ([]model.EthernetCounter, error) {
	if r.picks == nil {
		// Values cost dozens of firmware commands, so some of them must be wanted.
		if err := r.readList(socket); err != nil || r.picks == nil {
			return dst, err
		}
	}
	if err := r.readValues(socket); err != nil {
		r.picks = nil
		return dst, err
	}
	for _, p := range r.picks {
		if p.last.Value <= math.MaxInt64 {
			dst = append(dst, model.EthernetCounter{EthernetKey: p.key, Total: model.Total{Value: int64(p.last.Value)}})
		}
	}
	return dst, nil
}

func (r *Reader) readList(socket Socket) error {
	driver, n, err := socket.Info(r.iface)
	if err != nil || n == 0 || (drivers.EthtoolStatistics[driver] == nil && len(r.extra) == 0) {
		return err
	}
	if n > maxStatistics {
		return fmt.Errorf("the driver has %d statistics, and the limit is %d", n, maxStatistics)
	}
	names, err := socket.Names(r.iface, n)
	if err != nil {
		return err
	}
	r.length, r.hash = n, maphash.Bytes(seed, names)
	r.choose(driver, names)
	return nil
}

// readValues gives each pick its value. The socket notices a list of another length.
// But moving PFC to another priority changes mlx5's list and not its length, so a
// new value in such a place counts only if the names are still the same.
func (r *Reader) readValues(socket Socket) error {
	values, err := socket.Values(r.iface, r.length)
	if err != nil {
		return err
	}
	mayHaveMoved := false
	for i := range r.picks {
		p := &r.picks[i]
		value := model.Some(binary.NativeEndian.Uint64(values[p.index*valueSize:]))
		mayHaveMoved = mayHaveMoved || !p.last.Valid || value != p.last && p.key.Kind.DependsOnSettings()
		p.last = value
	}
	if !mayHaveMoved {
		return nil
	}
	names, err := socket.Names(r.iface, r.length)
	if err == nil && maphash.Bytes(seed, names) != r.hash {
		return errChanged
	}
	return err
}

// choose makes the picks. Of two statistics with one name, the first counts.
func (r *Reader) choose(driver string, names []byte) {
	taken := map[model.EthernetKey]bool{}
	add := func(index int, key model.EthernetKey) {
		key.Interface = r.iface
		if !taken[key] {
			taken[key] = true
			r.picks = append(r.picks, pick{index: index, key: key})
		}
	}
	for i, field := range slices.Collect(slices.Chunk(names, nameSize)) {
		field, _, _ = bytes.Cut(field, []byte{0})
		name := strings.ToValidUTF8(string(field), "\uFFFD")
		r.Watch.See(name)
		if key, ok := drivers.EthtoolStatistics[driver][name]; ok && (!r.skipPhysical || !key.Kind.IsPhysical()) {
			add(i, key)
		}
		if name != "" && r.extra.Match(name) {
			add(i, model.EthernetKey{Kind: model.Extra, Name: name})
		}
	}
}
