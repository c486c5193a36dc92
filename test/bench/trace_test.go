//go:build lab && linux

package bench

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// scheduling lists the calls with which Go's runtime parks and wakes threads.
// Tracing makes every call slow, which multiplies these, so they are counted apart.
var scheduling = strings.Fields("futex nanosleep sched_yield epoll_pwait getpid tgkill rt_sigreturn")

var (
	callLine       = regexp.MustCompile(`^\d+ +(\d+\.\d+) (\w+)\(`)
	netlinkRequest = regexp.MustCompile(`\bsend\w+\(.*nlmsg_type=(\w+), nlmsg_flags=(\w+)`)
)

// As in the kernel's rdma_netlink.h and netlink.h.
const (
	statGet  = 5<<10 | 17
	dumpFlag = 0x300
)

// trace counts the system calls from the start of one scrape to the start of the next.
type trace struct {
	calls           map[string]int // by name, without scheduling
	total           int
	scheduling      int
	netlinkRequests int
	counterRequests int // netlink requests for a port's hardware counters
}

// traceCollector returns the median of three scrapes, which leaves out the
// occasional one that lists the files again.
func traceCollector(tb testing.TB, interval time.Duration, receiver string) trace {
	tb.Helper()
	file := filepath.Join(tb.TempDir(), "trace")
	c := startCollector(tb, interval, "timeout: 2m, "+receiver,
		harness.Under("strace", "-f", "-qq", "-ttt", "-X", "raw", "-o", file))
	c.await(1)
	traces := []trace{{calls: map[string]int{}}, {calls: map[string]int{}}, {calls: map[string]int{}}}
	var starts []time.Time
	for range len(traces) + 1 {
		// Points carry the time at which their scrape began.
		starts = append(starts, harness.Flatten(c.await(1))[0].Time)
	}
	c.Stop()

	text, err := os.ReadFile(file)
	require.NoError(tb, err)
	for line := range strings.Lines(string(text)) {
		call := callLine.FindStringSubmatch(line)
		if call == nil {
			continue
		}
		seconds, err := strconv.ParseFloat(call[1], 64)
		require.NoError(tb, err)
		if next := slices.IndexFunc(starts, time.UnixMicro(int64(seconds*1e6)).Before); next > 0 {
			traces[next-1].add(tb, call[2], line)
		}
	}
	slices.SortFunc(traces, func(a, b trace) int { return cmp.Compare(a.total, b.total) })
	require.NotZero(tb, traces[0].total, "strace recorded nothing")
	return traces[1]
}

func (t *trace) add(tb testing.TB, name, line string) {
	tb.Helper()
	if slices.Contains(scheduling, name) {
		t.scheduling++
		return
	}
	t.calls[name]++
	t.total++
	if request := netlinkRequest.FindStringSubmatch(line); request != nil {
		kind, err := strconv.ParseUint(request[1], 0, 16)
		require.NoError(tb, err, line)
		flags, err := strconv.ParseUint(request[2], 0, 16)
		require.NoError(tb, err, line)
		t.netlinkRequests++
		if kind == statGet && flags&dumpFlag == 0 {
			t.counterRequests++
		}
	}
}

func per(count, units int) float64 { return float64(count) / float64(units) }

// commonest names the most frequent calls.
func (t trace) commonest() string {
	names := slices.SortedFunc(maps.Keys(t.calls), func(a, b string) int {
		return cmp.Or(cmp.Compare(t.calls[b], t.calls[a]), cmp.Compare(a, b))
	})
	names = names[:min(len(names), 5)]
	for i, name := range names {
		names[i] = fmt.Sprintf("%s %d", name, t.calls[name])
	}
	return strings.Join(names, ", ")
}
