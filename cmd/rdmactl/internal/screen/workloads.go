package screen

import (
	"cmp"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// agentRow is a NIXL agent with its workload's name.
type agentRow struct {
	workload string
	status.Agent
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
		{title: "WORKLOAD", least: 20, cell: func(w status.Workload, _ int) span { return span{text: w.Name} }},
		{title: "RECEIVE", right: true, cell: func(w status.Workload, _ int) span { return traffic(w, w.ReceivedBits) }},
		{title: "SEND", right: true, cell: func(w status.Workload, _ int) span { return traffic(w, w.SentBits) }},
		{title: "DEVICES", least: 10, drop: 1, cell: func(w status.Workload, width int) span { return span{text: list(w.Devices, "devices", width)} }},
	})
	if slices.ContainsFunc(users, func(w status.Workload) bool { return w.Shared }) {
		p.paragraph(span{}, span{"A rate with < is that of ports that other workloads use too.", faint})
	}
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
