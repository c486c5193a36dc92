package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// agentRow is a NIXL agent with its workload's name.
type agentRow struct {
	workload string
	status.Agent
}

// longIdle is the seconds after which a job's idleness is worth a look.
const longIdle = 60

// notableWorkloads adds the workloads that have been on a bad port, and the jobs
// that have been idle for long. A service is often idle.
func (p *page) notableWorkloads(s *status.Status) {
	notable := slices.DeleteFunc(slices.Clone(s.Workloads), func(w status.Workload) bool {
		return w.Impaired == 0 && (w.Idle == nil || *w.Idle < longIdle || strings.HasPrefix(w.Name, string(model.KindSystemdUnit)))
	})
	slices.SortStableFunc(notable, func(a, b status.Workload) int { return cmp.Compare(b.Impaired, a.Impaired) })
	if len(notable) == 0 {
		return
	}
	p.gap()
	p.users(notable[:min(len(notable), maxNames)])
	if more := len(notable) - maxNames; more > 0 {
		p.line(span{fmt.Sprintf("%d more workloads are idle or impaired.", more), faint})
	}
}

// workloads adds the table of workloads, the busiest first, and that of their agents.
func (p *page) workloads(s *status.Status) {
	var users []status.Workload
	var agents []agentRow
	for _, w := range s.Workloads {
		if len(w.Devices) > 0 {
			users = append(users, w)
		}
		for _, agent := range w.Agents {
			agents = append(agents, agentRow{w.Name, agent})
		}
	}
	slices.SortStableFunc(users, func(a, b status.Workload) int {
		return cmp.Compare(b.ReceivedBits.Value+b.SentBits.Value, a.ReceivedBits.Value+a.SentBits.Value)
	})

	p.gap()
	if len(users) == 0 {
		p.line(span{text: "No workload is known to use an RDMA device."})
	} else {
		p.users(users)
	}
	if len(agents) > 0 {
		p.gap()
		p.agents(agents)
	}
}

func (p *page) users(users []status.Workload) {
	traffic := func(w status.Workload, r status.Rate) span {
		text := throughput(r, "b")
		if w.Shared && r.Value >= 1 {
			text.text = "<" + text.text
		}
		return text
	}
	table(p, users, []column[status.Workload]{
		{title: "WORKLOAD", least: 14, cell: func(w status.Workload, _ int) span { return span{text: w.Name} }},
		{title: "ARRAY", drop: 2, cell: func(w status.Workload, _ int) span { return span{text: w.ArrayID} }},
		{title: "USER", drop: 1, cell: func(w status.Workload, _ int) span { return span{text: cmp.Or(w.UserName, w.UserID)} }},
		{title: "ACCOUNT", drop: 4, cell: func(w status.Workload, _ int) span { return span{text: w.SlurmAccount} }},
		{title: "PARTITION", drop: 5, cell: func(w status.Workload, _ int) span { return span{text: w.Partition} }},
		{title: "RECEIVE", right: true, cell: func(w status.Workload, _ int) span { return traffic(w, w.ReceivedBits) }},
		{title: "SEND", right: true, cell: func(w status.Workload, _ int) span { return traffic(w, w.SentBits) }},
		{title: "IDLE", right: true, cell: func(w status.Workload, _ int) span { return idleTime(w.Idle) }},
		{title: "IMPAIRED", right: true, cell: func(w status.Workload, _ int) span { return impairedTime(w.Impaired) }},
		{title: "DEVICES", least: 10, drop: 3, cell: func(w status.Workload, width int) span { return span{text: list(w.Devices, "devices", width)} }},
	})
	if slices.ContainsFunc(users, func(w status.Workload) bool { return w.Shared }) {
		p.paragraph(span{}, span{"A rate with < is that of ports that other workloads use too.", faint})
	}
}

func idleTime(seconds *float64) span {
	switch {
	case seconds == nil:
		return span{notKnown, faint}
	case *seconds == 0:
		return span{"0", faint}
	default:
		return span{text: duration(time.Duration(*seconds * float64(time.Second)))}
	}
}

func impairedTime(seconds float64) span {
	if seconds == 0 {
		return span{"0", faint}
	}
	return span{duration(time.Duration(seconds * float64(time.Second))), warning}
}

func (p *page) agents(agents []agentRow) {
	table(p, agents, []column[agentRow]{
		{title: "WORKLOAD", least: 14, cell: func(a agentRow, _ int) span { return span{text: a.workload} }},
		{title: "NIXL AGENT", least: 10, cell: func(a agentRow, _ int) span { return span{text: a.Name} }},
		{title: "READ", right: true, cell: func(a agentRow, _ int) span { return throughput(a.ReadBytes, "B") }},
		{title: "WRITE", right: true, cell: func(a agentRow, _ int) span { return throughput(a.WrittenBytes, "B") }},
		{title: "TRANSFERS", right: true, drop: 3, cell: func(a agentRow, _ int) span { return frequency(a.Transfers, plain) }},
		{title: "MEAN", right: true, cell: func(a agentRow, _ int) span { return span{text: latency(a.MeanLatency)} }},
		{title: "P99", right: true, drop: 1, cell: func(a agentRow, _ int) span { return span{text: latency(a.P99Latency)} }},
		{title: "ERRORS", right: true, drop: 2, cell: func(a agentRow, _ int) span { return frequency(a.Errors, warning) }},
	})
}
