//go:build lab && linux

package bench

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// pace says how often a program is scraped, and how many scrapes are measured.
type pace struct {
	interval time.Duration
	// warmUp is the number of scrapes left out while files are found and the heap grows.
	warmUp  int
	scrapes int
}

// newPace uses interval unless the user chose another.
func newPace(tb testing.TB, interval time.Duration) pace {
	tb.Helper()
	if text := os.Getenv("RDMA_BENCH_INTERVAL"); text != "" {
		var err error
		interval, err = time.ParseDuration(text)
		require.NoError(tb, err, "RDMA_BENCH_INTERVAL")
	}
	return pace{interval: interval, warmUp: 5, scrapes: setting(tb, "RDMA_BENCH_SCRAPES", 3)[0]}
}

// setting returns the positive numbers in an environment variable.
func setting(tb testing.TB, name string, fallback int) []int {
	tb.Helper()
	var numbers []int
	for field := range strings.FieldsSeq(os.Getenv(name)) {
		n, err := strconv.Atoi(field)
		require.NoError(tb, err, name)
		require.Positive(tb, n, name)
		numbers = append(numbers, n)
	}
	if numbers == nil {
		return []int{fallback}
	}
	return numbers
}

// cost is what one process used in one round, or the median of several rounds.
type cost struct {
	series      int
	cpu         time.Duration // for each scrape
	rss, anon   int           // bytes at the end; anon is the part that no file backs
	descriptors int
}

func (c cost) perSeries() float64 { return float64(c.cpu) / float64(c.series) }

// costOf completes a round's figures from /proc.
func costOf(tb testing.TB, pid, series int, cpu time.Duration) cost {
	tb.Helper()
	kilobytes := func(key string) int {
		n, err := strconv.Atoi(strings.TrimSuffix(procField(tb, fmt.Sprintf("/proc/%d/status", pid), key), " kB"))
		require.NoError(tb, err, key)
		return n
	}
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	require.NoError(tb, err)
	return cost{series, cpu, 1024 * kilobytes("VmRSS"), 1024 * kilobytes("RssAnon"), len(descriptors)}
}

// procField returns the value of the first "key: value" line with that key.
func procField(tb testing.TB, path, key string) string {
	tb.Helper()
	text, err := os.ReadFile(path)
	require.NoError(tb, err)
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return "unknown"
}

// processCPU returns the user and system time of all of a process's threads.
// Unlike /proc/PID/stat, it does not round to ticks.
func processCPU(tb testing.TB, pid int) time.Duration {
	tb.Helper()
	return clock(tb, int32(^pid<<3|2)) // As clock_getcpuclockid(3) does.
}

func clock(tb testing.TB, id int32) time.Duration {
	tb.Helper()
	var now unix.Timespec
	require.NoError(tb, unix.ClockGettime(id, &now))
	return time.Duration(now.Nano())
}

// rounds holds one program's cost in each round.
type rounds []cost

func (r rounds) median() cost {
	return cost{
		series:      medianOf(r, func(c cost) int { return c.series }),
		cpu:         medianOf(r, func(c cost) time.Duration { return c.cpu }),
		rss:         medianOf(r, func(c cost) int { return c.rss }),
		anon:        medianOf(r, func(c cost) int { return c.anon }),
		descriptors: medianOf(r, func(c cost) int { return c.descriptors }),
	}
}

func (r rounds) cpuRange() (lowest, highest time.Duration) {
	lowest = r[0].cpu
	for _, c := range r {
		lowest, highest = min(lowest, c.cpu), max(highest, c.cpu)
	}
	return lowest, highest
}

func medianOf[T any, V ~int | ~int64](items []T, value func(T) V) V {
	var values []V
	for _, item := range items {
		values = append(values, value(item))
	}
	return median(values)
}

func median[V ~int | ~int64](values []V) V {
	values = slices.Sorted(slices.Values(values))
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// table is a Markdown table.
type table struct{ strings.Builder }

func newTable(headings ...string) *table {
	t := &table{}
	t.row("%s", strings.Join(headings, " | "))
	t.WriteString(strings.Repeat("|---", len(headings)) + "|\n")
	return t
}

func (t *table) row(format string, args ...any) { fmt.Fprintf(t, "| "+format+" |\n", args...) }
