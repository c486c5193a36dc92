package nixl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/nixltest"
)

// rig is a directory and a Reader of it. Set config and options before start.
type rig struct {
	*Reader
	t       *testing.T
	dir     string
	config  Config
	options Options
	logs    *observer.ObservedLogs
}

func newRig(t *testing.T) *rig {
	t.Helper()
	core, logs := observer.New(zap.InfoLevel)
	g := &rig{t: t, dir: t.TempDir(), config: DefaultConfig(), options: Options{Log: zap.New(core), Transfers: true}, logs: logs}
	g.config.Directories = []string{g.dir}
	return g
}

func (g *rig) start() {
	g.Reader = Start(g.config, g.options)
	g.t.Cleanup(g.Shutdown)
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

// written returns the bytes that each agent has written, by "name" on the host
// and by "name@key" on a workload.
func (g *rig) written() map[string]int64 {
	written := map[string]int64{}
	for _, a := range g.Agents() {
		name := a.Name
		if a.Workload != model.Host {
			name += "@" + a.Workload.Key
		}
		require.NotContains(g.t, written, name)
		written[name] = a.Operations[model.Write].Bytes
	}
	return written
}

func (g *rig) messages() []string {
	var messages []string
	for _, entry := range g.logs.All() {
		messages = append(messages, entry.Message)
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

// wait lets simulated time pass, and the Reader finish what is due.
func wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func write(bytes uint64) []nixltest.Event {
	return nixltest.Events(nixltest.Transfer{Bytes: bytes, Post: 1, Duration: 2})
}
