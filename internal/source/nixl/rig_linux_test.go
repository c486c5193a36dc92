package nixl

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/limits"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/nixltest"
)

// queueSize is how many transfers the rig's event queue holds.
const queueSize = 1 << 16

// rig is a directory, a Source that reads it, and the scraper's part. Set config,
// settings and proc before start.
type rig struct {
	*Source
	t        *testing.T
	dir      string
	config   Config
	settings source.Settings
	// proc is the procfs in which writers are looked for, if it is not empty.
	proc string

	// up and problems are from the last scrape. logged has each problem that has
	// appeared in a scrape, and one with the message cleared for each that went.
	up               bool
	problems, logged []model.Problem

	mu    sync.Mutex
	queue []model.Event
}

const cleared = "A problem has cleared"

func newRig(t *testing.T) *rig {
	t.Helper()
	g := &rig{t: t, dir: t.TempDir(), config: DefaultConfig()}
	g.config.Directories = []string{g.dir}
	g.settings = source.Settings{Limiter: limits.New(256), Publish: g.publish}
	g.settings.Events.NixlTransfer.Enabled = true
	return g
}

func (g *rig) start() {
	var processes *proc.Resolver
	if g.proc != "" {
		processes = proc.NewResolver(g.proc)
	}
	g.Source = New(g.config, processes)
	require.NoError(g.t, g.Start(g.settings))
	g.t.Cleanup(g.Shutdown)
}

func (g *rig) publish(events []model.Event) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	fit := min(len(events), queueSize-len(g.queue))
	g.queue = append(g.queue, events[:fit]...)
	return fit
}

// takeTransfers empties the event queue.
func (g *rig) takeTransfers() (transfers []model.Transfer) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, e := range g.queue {
		at := e.Transfer.Observed // The record's observed time is the time of reading, even if the start is known.
		if want := (model.Event{Name: model.NIXLTransfer, Time: at, Owner: e.Transfer.Workload, Transfer: e.Transfer}); e.Name != want.Name || e.Time != at || e.Owner != want.Owner {
			require.Equal(g.t, want, e)
		}
		transfers = append(transfers, *e.Transfer)
	}
	g.queue = nil
	return transfers
}

// scrape does what the scraper does once in each interval.
func (g *rig) scrape() []model.Agent {
	var snap model.Snapshot
	report := g.Collect(g.t.Context(), &snap)
	g.settings.Limiter.Sweep()
	for _, p := range report.Problems {
		if !hasProblem(g.problems, p) {
			g.logged = append(g.logged, p)
		}
	}
	for _, p := range g.problems {
		if !hasProblem(report.Problems, p) {
			g.logged = append(g.logged, model.Problem{Message: cleared})
		}
	}
	g.up, g.problems = report.Statuses[0].Up, report.Problems
	return snap.Agents
}

// agents scrapes until new agents are past their zeros.
func (g *rig) agents() []model.Agent {
	agents := g.scrape()
	if g.recorder.unreported() > len(g.recorder.waitingWriters()) {
		agents = g.scrape()
	}
	return agents
}

func (g *rig) isUp() bool {
	g.scrape()
	return g.up
}

// usePattern reaches the directory as a pod's volume is reached.
func (g *rig) usePattern() {
	g.config.Directories = []string{g.dir + "*"}
}

func (g *rig) path(name string) string {
	return filepath.Join(g.dir, name)
}

func (g *rig) create(name string) *nixltest.Writer {
	require.NoError(g.t, os.MkdirAll(filepath.Dir(g.path(name)), 0o755))
	return nixltest.Create(g.t, g.path(name), 4, 64)
}

// written returns the bytes that each agent has written so far.
func (g *rig) written() map[string]int64 {
	return g.bytesOf(g.agents())
}

// bytesOf returns the bytes that each agent has written, by "name" on the host
// and by "name@key" on a workload.
func (g *rig) bytesOf(agents []model.Agent) map[string]int64 {
	written := map[string]int64{}
	for _, a := range agents {
		name := a.Name
		if a.Workload != model.Host {
			name += "@" + a.Workload.Key
		}
		_, twice := written[name]
		require.False(g.t, twice, "%s has two points", name)
		written[name] = a.Operations[model.Write].Bytes
	}
	return written
}

// messages returns what the scraper would have logged after two more scrapes.
func (g *rig) messages() []string {
	g.scrape()
	g.scrape()
	var messages []string
	for _, p := range g.logged {
		messages = append(messages, p.Message)
	}
	return messages
}

// held counts this process's descriptors and mappings of files in the directory.
func (g *rig) held() (descriptors, mappings int) {
	links, err := filepath.Glob("/proc/self/fd/*")
	require.NoError(g.t, err)
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.Contains(target, g.dir) {
			descriptors++
		}
	}
	maps, err := os.ReadFile("/proc/self/maps")
	require.NoError(g.t, err)
	return descriptors, strings.Count(string(maps), g.dir)
}

func (g *rig) assertNothingHeld() {
	g.t.Helper()
	descriptors, mappings := g.held()
	assert.Zero(g.t, descriptors, "descriptors")
	assert.Zero(g.t, mappings, "mappings")
}

// wait lets simulated time pass, and the Source finish what is due.
func wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func write(bytes uint64) []nixltest.Event {
	return nixltest.Events(nixltest.Transfer{Bytes: bytes, Post: 1, Duration: 2})
}
