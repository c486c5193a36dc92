// Package samplefleet runs a cluster of imaginary hosts, for the tests and the demo.
//
// The built collector reads and judges each host's files, and pushes to a real Prometheus.
// A collector finds no process in such files, so the series of jobs are made up here.
package samplefleet

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

const (
	// RuleInterval is the interval for [harness.StartAlerting]. A minute of the rules lasts twice as long.
	RuleInterval = 2 * time.Second
	// reportInterval is that of the collectors.
	reportInterval = time.Second
	// hostsPerCollector saves processes. Each host still has a receiver of its own.
	hostsPerCollector = 4
)

// Layout describes a cluster.
type Layout struct {
	// Cluster is the hosts' tag of that name, and begins their names, as in east01.
	Cluster         string
	Hosts, Adapters int
	// Switch names the switch of a host's adapter, both counted from 0. If it is nil, no far end is known.
	Switch func(host, adapter int) string
}

// Rails gives each slot a switch of its own: leaf-01 for mlx5_0, and so on.
func Rails(_, adapter int) string { return fmt.Sprintf("leaf-%02d", adapter+1) }

// Host is one host of a fleet.
type Host struct {
	Name     string
	Adapters []*hosttest.Device

	root string
	// The fleet's lock guards the rest.
	job, user, impairedBy string
	impaired              map[string]time.Duration
	timeouts, steps       int
	stalled, dead         bool
}

// Fleet is a cluster.
type Fleet struct {
	Layout
	Hosts []*Host

	tb         testing.TB
	prometheus *harness.Prometheus
	collectors []*collector
	topology   string
	mu         sync.Mutex
}

type collector struct {
	*harness.Collector
	hosts []*Host
	store string
}

// New makes the files of healthy hosts. Change them as needed, and then call Start.
func New(tb testing.TB, prometheus *harness.Prometheus, layout Layout) *Fleet {
	tb.Helper()
	f := &Fleet{Layout: layout, tb: tb, prometheus: prometheus}
	for i := range layout.Hosts {
		tree := hosttest.New(tb)
		tree.Set("proc/stat", fmt.Sprint("btime ", time.Now().Add(-24*time.Hour).Unix()))
		h := &Host{Name: fmt.Sprintf("%s%02d", layout.Cluster, i+1), root: tree.Root, impaired: map[string]time.Duration{}}
		for a := range layout.Adapters {
			guid := fmt.Sprintf("0200:0000:%04x:%04x", i+1, a+1)
			adapter := tree.MLX5(fmt.Sprint("mlx5_", a))
			adapter.Set("node_guid", guid).Set("sys_image_guid", guid).Set("ports/1/gids/0", "fe80:0000:0000:0000:"+guid)
			h.Adapters = append(h.Adapters, adapter)
		}
		f.Hosts = append(f.Hosts, h)
		// The last host has a collector to itself, so that it can die alone.
		if i%hostsPerCollector == 0 || i == layout.Hosts-1 {
			f.collectors = append(f.collectors, &collector{store: tb.TempDir()})
		}
		last := f.collectors[len(f.collectors)-1]
		last.hosts = append(last.hosts, h)
	}
	return f
}

// Start runs the collectors, and waits until the rules have seen every host.
func (f *Fleet) Start() *Fleet {
	f.tb.Helper()
	f.writeTopology()
	for _, c := range f.collectors {
		f.start(c)
	}
	f.animate()
	f.Await(fmt.Sprintf("count(rdma:host_last_report:timestamp_seconds{cluster=%q}) == %d", f.Cluster, len(f.Hosts)))
	if f.Switch != nil {
		f.Await(fmt.Sprintf("count(rdma_port_neighbor_info{cluster=%q}) == %d", f.Cluster, len(f.Hosts)*f.Adapters))
	}
	return f
}

// writeTopology writes the cabling as `ibnetdiscover -p` prints it.
func (f *Fleet) writeTopology() {
	f.tb.Helper()
	if f.Switch == nil {
		return
	}
	var lines strings.Builder
	numbers, ports := map[string]int{}, map[string]int{}
	for i, h := range f.Hosts {
		for a := range h.Adapters {
			name := f.Switch(i, a)
			if numbers[name] == 0 {
				numbers[name] = len(numbers) + 1
			}
			ports[name]++
			near := fmt.Sprintf("CA %d 1 0x02000000%04x%04x", 100+i*f.Adapters+a, i+1, a+1)
			far := fmt.Sprintf("SW %[1]d %[2]d 0x03000000%08[1]x", numbers[name], ports[name])
			fmt.Fprintf(&lines, "%[1]s 4x NDR - %[2]s ( '%[3]s' - '%[4]s' )\n%[2]s 4x NDR - %[1]s ( '%[4]s' - '%[3]s' )\n",
				near, far, h.Name, "MF0;"+name+":MQM9700/U1")
		}
	}
	f.topology = filepath.Join(f.tb.TempDir(), "topology.txt")
	require.NoError(f.tb, os.WriteFile(f.topology, []byte(lines.String()), 0o644))
}

func (f *Fleet) start(c *collector) {
	f.tb.Helper()
	var config strings.Builder
	var names []string
	config.WriteString("receivers:\n")
	for _, h := range c.hosts {
		names = append(names, "rdma/"+h.Name)
		fmt.Fprintf(&config, `  rdma/%[1]s:
    root_path: %[2]q
    collection_interval: %[3]v
    timeout: 1m
    storage: file_storage/verdicts
    resource_attributes: {host.name: {override_value: %[1]s}}
    tags: {cluster: %[4]s}
    infiniband: {topology_file: %[5]q}
`, h.Name, h.root, reportInterval, f.Cluster, f.topology)
	}
	fmt.Fprintf(&config, "service: {pipelines: {metrics: {receivers: [%s]}}}\n", strings.Join(names, ", "))
	c.Collector = harness.Start(f.tb, config.String(), harness.Base(harness.Path(f.tb, "examples/prometheus-otlp.yaml")),
		harness.Env("PROMETHEUS_URL="+f.prometheus.URL, "STATE_DIRECTORY="+c.store))
}

// Await waits until a query gives a series.
func (f *Fleet) Await(query string) {
	f.tb.Helper()
	f.prometheus.AlertsOf(f.tb, "").WaitQuery(query, 1)
}

// Outlast waits until the rules have run on a report that is made some of their minutes from now.
func (f *Fleet) Outlast(minutes int) {
	f.tb.Helper()
	f.prometheus.AlertsOf(f.tb, f.Hosts[0].Name).Outlast(time.Duration(minutes) * 2 * RuleInterval)
}

func (f *Fleet) change(hosts []*Host, change func(*Host)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, h := range hosts {
		change(h)
	}
}

// RunJob starts a Slurm job on all adapters of some hosts, and waits until the rules know it.
func (f *Fleet) RunJob(id, user string, hosts []*Host) {
	f.tb.Helper()
	f.change(hosts, func(h *Host) { h.job, h.user = id, user })
	f.Await(fmt.Sprintf("rdma:job:hosts{cluster=%q, job_name=%q} == %d", f.Cluster, id, len(hosts)))
}

// EndJob ends the job of some hosts.
func (f *Fleet) EndJob(hosts []*Host) {
	f.change(hosts, func(h *Host) { h.job, h.stalled, h.impairedBy = "", false, "" })
}

// Stall makes the sends of the hosts' first adapter time out.
func (f *Fleet) Stall(hosts []*Host) {
	f.change(hosts, func(h *Host) { h.stalled, h.impairedBy = true, "stalled" })
}

// Unplug takes down the link of one adapter on each host.
func (f *Fleet) Unplug(hosts []*Host, adapter int) {
	f.change(hosts, func(h *Host) {
		h.Adapters[adapter].Down(1).Set("counters/link_downed", "1")
		h.impairedBy = "down"
	})
}

// Bounce lets a link fall a number of times between two reports.
func (h *Host) Bounce(adapter, times int) {
	h.Adapters[adapter].Set("ports/1/counters/link_downed", strconv.Itoa(times))
}

// KillLastHost cuts the power of the last host.
func (f *Fleet) KillLastHost() {
	f.tb.Helper()
	last := f.collectors[len(f.collectors)-1]
	f.change(last.hosts, func(h *Host) { h.dead = true })
	last.Kill()
}

// RestartCollectors restarts one collector after the other.
func (f *Fleet) RestartCollectors() {
	f.tb.Helper()
	for _, c := range f.collectors {
		c.Stop()
		f.start(c)
	}
}
