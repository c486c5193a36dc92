package glob

import (
	"slices"
	"sync"
)

// Setting is a pattern with the key of the configuration that has it.
type Setting struct {
	Key     string
	Pattern Pattern
}

// Watch finds the patterns that match none of the names that it has seen. It is safe
// for concurrent use.
type Watch struct {
	mu        sync.Mutex
	unmatched []Setting
	asked     bool
}

// NewWatch returns a Watch that has seen no name.
func NewWatch(settings []Setting) *Watch {
	return &Watch{unmatched: settings}
}

// See notes a name that the host has. A nil Watch does nothing.
func (w *Watch) See(name string) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.asked = true
	w.unmatched = slices.DeleteFunc(w.unmatched, func(s Setting) bool { return List{s.Pattern}.Match(name) })
}

// Unmatched returns the patterns that no name has matched. It returns none until
// there has been a name.
func (w *Watch) Unmatched() []Setting {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.asked {
		return nil
	}
	return slices.Clone(w.unmatched)
}
