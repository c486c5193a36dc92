// Package nldevtest is a fake kernel behind an RDMA netlink socket. Requests
// and replies pass through the real encoding.
package nldevtest

import (
	"iter"
	"net"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/mdlayher/netlink"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
)

// Kernel is what one network namespace sees. The zero value has no devices.
// Once connections are in use on other goroutines, change it only in Update.
type Kernel struct {
	Devices []Device
	// Intercept, if set, sees each request first, on the requester's goroutine.
	// It may block, as firmware does, or call Update. A result other than 0 is
	// the kernel's answer.
	Intercept func(Request) syscall.Errno

	mu             sync.Mutex
	requests, open atomic.Int64
}

// Device is an RDMA device. Its summary is counted from Objects.
type Device struct {
	Index   nldev.Index
	Name    string
	Ports   map[int]Port
	Objects map[nldev.ObjectType][]nldev.Object
	// DriverQueuePairs are counted and listed only on request, as EFA's are.
	DriverQueuePairs []nldev.Object
	CounterSets      []nldev.CounterSet
}

// Port is a port. Without counters, a request for them gives EINVAL.
type Port struct {
	nldev.Port
	Counters         []nldev.Counter
	BindsCounterSets bool
}

// Method names a method of nldev.Conn.
type Method string

// The methods that make a request.
const (
	Devices      Method = "Devices"
	CounterMode  Method = "BindsCounterSets"
	PortState    Method = "Port"
	PortCounters Method = "PortCounters"
	Summary      Method = "Summary"
	Objects      Method = "Objects"
	CounterSets  Method = "CounterSets"
)

// Request is a method and its arguments.
type Request struct {
	Method Method
	Device nldev.Index
	Port   int
	Type   nldev.ObjectType

	DriverDetails bool
}

// Dial opens a connection. It never fails: the signature is nldev.Dial's.
func (k *Kernel) Dial() (*nldev.Conn, error) {
	k.open.Add(1)
	return nldev.New(netlink.NewConn(&socket{kernel: k}, 1)), nil
}

// Update runs change while no request is being answered.
func (k *Kernel) Update(change func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change()
}

// Requests returns how many requests have arrived.
func (k *Kernel) Requests() int { return int(k.requests.Load()) }

// Open returns how many connections have not been closed.
func (k *Kernel) Open() int { return int(k.open.Load()) }

// socket is the kernel's end of a connection. Each reply is one datagram.
type socket struct {
	kernel  *Kernel
	closed  bool
	replies []netlink.Message
}

func (s *socket) Close() error {
	if s.closed {
		return net.ErrClosed
	}
	s.closed = true
	s.kernel.open.Add(-1)
	return nil
}

func (s *socket) Send(m netlink.Message) error {
	if s.closed {
		return net.ErrClosed
	}
	s.kernel.requests.Add(1)
	request, err := parse(m)
	if err != nil {
		return err
	}
	payloads, errno := s.kernel.serve(request)
	s.replies = append(s.replies, frame(m, payloads, errno)...)
	return nil
}

func (s *socket) SendMessages([]netlink.Message) error { return syscall.EOPNOTSUPP }

func (s *socket) Receive() ([]netlink.Message, error) { return nil, syscall.EOPNOTSUPP }

func (s *socket) ReceiveIter() iter.Seq2[netlink.Message, error] {
	return func(yield func(netlink.Message, error) bool) {
		switch {
		case s.closed:
			yield(netlink.Message{}, net.ErrClosed)
		case len(s.replies) == 0: // a real socket would wait for ever
			yield(netlink.Message{}, syscall.EDEADLK)
		default:
			reply := s.replies[0]
			s.replies = s.replies[1:]
			yield(reply, nil)
		}
	}
}

func (k *Kernel) serve(r Request) ([][]byte, syscall.Errno) {
	k.mu.Lock()
	intercept := k.Intercept
	k.mu.Unlock()
	if intercept != nil {
		if errno := intercept(r); errno != 0 {
			return nil, errno
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.answer(r)
}
