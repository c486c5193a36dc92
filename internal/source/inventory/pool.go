package inventory

import (
	"io"
	"os"
	"sync"
)

// maxIdle is the most sockets that a Pool keeps between requests.
const maxIdle = 8

// Pool lends sockets, each to one request at a time, so that a request that
// hangs in one device's driver holds up no other. It is safe for concurrent use.
type Pool[S io.Closer] struct {
	dial func() (S, error)

	mu     sync.Mutex
	idle   []S
	closed bool
}

// NewPool returns a Pool that calls dial when it has no socket to lend.
func NewPool[S io.Closer](dial func() (S, error)) *Pool[S] {
	return &Pool[S]{dial: dial}
}

// Ask calls request with a socket from a pool. After an error the socket is not
// used again.
func Ask[S io.Closer, T any](p *Pool[S], request func(S) (T, error)) (answer T, err error) {
	socket, err := p.get()
	if err != nil {
		return answer, err
	}
	answer, err = request(socket)
	if err != nil || !p.put(socket) {
		_ = socket.Close()
	}
	return answer, err
}

func (p *Pool[S]) get() (socket S, err error) {
	p.mu.Lock()
	closed, n := p.closed, len(p.idle)
	if n > 0 {
		socket, p.idle = p.idle[n-1], p.idle[:n-1]
	}
	p.mu.Unlock()
	switch {
	case closed:
		return socket, os.ErrClosed
	case n > 0:
		return socket, nil
	default:
		return p.dial()
	}
}

func (p *Pool[S]) put(socket S) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.idle) == maxIdle {
		return false
	}
	p.idle = append(p.idle, socket)
	return true
}

// Close closes the idle sockets, and each of the others when its request ends.
func (p *Pool[S]) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, socket := range p.idle {
		_ = socket.Close()
	}
	p.idle, p.closed = nil, true
}
