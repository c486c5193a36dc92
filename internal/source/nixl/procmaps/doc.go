// Package procmaps finds the processes that write to files through a mapping.
// NIXL closes its descriptor and records no process id, so the mapping is the
// only trace of a ring's writer.
package procmaps
