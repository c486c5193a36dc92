package sysfs

import (
	"sync"

	"golang.org/x/sys/unix"
)

// watcher notices that files of a copied tree were replaced, at one system call
// for each scrape. A kept descriptor would go on reading the old file.
type watcher struct {
	mu sync.Mutex
	fd int
	// blind says that inotify is unavailable or full, so that any scrape may
	// follow a change.
	blind bool
}

func newWatcher() *watcher {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return &watcher{fd: -1, blind: true}
	}
	return &watcher{fd: fd}
}

func (w *watcher) add(dir string) {
	const events = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_ATTRIB
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.blind {
		return
	}
	if _, err := unix.InotifyAddWatch(w.fd, dir, events|unix.IN_ONLYDIR); err == unix.ENOSPC || err == unix.ENOMEM {
		w.blind = true
	}
}

func (w *watcher) changed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	changed := w.blind
	var events [4096]byte
	for w.fd >= 0 {
		if n, _ := unix.Read(w.fd, events[:]); n <= 0 {
			break
		}
		changed = true
	}
	return changed
}

func (w *watcher) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fd >= 0 {
		closeFD(w.fd)
	}
	w.fd, w.blind = -1, true
}
