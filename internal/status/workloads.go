package status

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// setKey identifies the counter sets of one workload on one port.
type setKey struct {
	workload model.Workload
	port     model.PortRef
}

type agentKey struct {
	workload model.Workload
	name     string
}

// observeWorkloads returns the workloads in the order of their names.
func (t *Tracker) observeWorkloads(snap *model.Snapshot, ports []port) []Workload {
	found := map[model.Workload]*Workload{}
	of := func(w model.Workload) *Workload {
		if found[w] == nil {
			found[w] = &Workload{Name: "host", Account: snap.Accounts[w]}
			if w != model.Host {
				found[w].Name = w.Label(snap.Pods)
			}
		}
		return found[w]
	}

	sets := map[setKey]traffic{}
	for i := range ports {
		p := &ports[i]
		for _, user := range p.users {
			w, rates := of(user), p.Rates
			if own, counted := p.trafficOf(user); counted {
				key := setKey{user, p.ref()}
				sets[key], rates = own, own.rates(t.sets[key], snap.Time.Sub(t.previous))
			} else {
				w.Shared = w.Shared || len(p.users) > 1 && user != p.device.Owner
			}
			w.ReceivedBits, w.SentBits = w.ReceivedBits.plus(rates.ReceivedBits), w.SentBits.plus(rates.SentBits)
			w.Devices = slices.Compact(append(w.Devices, p.Device))
		}
	}

	for i := range snap.Activities {
		of(snap.Activities[i].Workload).setTimes(&snap.Activities[i])
	}

	agents := make(map[agentKey]model.Agent, len(snap.Agents))
	for i := range snap.Agents {
		now := &snap.Agents[i]
		key := agentKey{now.Workload, now.Name}
		before, w := t.agents[key], of(now.Workload)
		agents[key], w.Agents = *now, append(w.Agents, agentOf(&before, now))
	}
	t.sets, t.agents = sets, agents

	workloads := make([]Workload, 0, len(found))
	for _, w := range slices.SortedFunc(maps.Values(found), func(a, b *Workload) int { return strings.Compare(a.Name, b.Name) }) {
		slices.SortFunc(w.Agents, func(a, b Agent) int { return strings.Compare(a.Name, b.Name) })
		workloads = append(workloads, *w)
	}
	return workloads
}

func (w *Workload) setTimes(a *model.Activity) {
	if a.Idle.Valid {
		w.Idle = new(a.Idle.Value.Round(time.Millisecond).Seconds())
	}
	var impaired time.Duration
	for _, part := range a.Impaired {
		impaired += part
	}
	w.Impaired = impaired.Round(time.Millisecond).Seconds()
}

// trafficOf returns a workload's own bytes on the port, if counter sets count them.
func (p *port) trafficOf(workload model.Workload) (own traffic, counted bool) {
	if usage := p.device.UsageOf(workload); usage != nil {
		own.received, own.sent = drivers.BytesOn(usage, p.Number)
	}
	return own, own.received.Valid || own.sent.Valid
}

func agentOf(before, now *model.Agent) Agent {
	agent := Agent{Name: now.Name}
	if before.Time.IsZero() || !before.Start.Equal(now.Start) {
		return agent
	}
	elapsed := now.Time.Sub(before.Time)
	agent.ReadBytes = perSecond(now.Operations[model.Read].Bytes-before.Operations[model.Read].Bytes, elapsed)
	agent.WrittenBytes = perSecond(now.Operations[model.Write].Bytes-before.Operations[model.Write].Bytes, elapsed)
	for i := range now.Operations {
		agent.Transfers = agent.Transfers.plus(perSecond(now.Operations[i].Requests-before.Operations[i].Requests, elapsed))
	}
	for i := range now.Errors {
		agent.Errors = agent.Errors.plus(perSecond(now.Errors[i]-before.Errors[i], elapsed))
	}
	agent.MeanLatency, agent.P99Latency = latencyOf(before.Duration.Histogram(), now.Duration.Histogram())
	return agent
}

// latencyOf describes the durations that were counted between two readings.
func latencyOf(before, now model.Histogram) (mean, p99 float64) {
	if now.Count <= before.Count {
		return 0, 0
	}
	count := float64(now.Count - before.Count)
	var below float64
	for i, bound := range now.Bounds {
		p99 = bound
		below += float64(now.Counts[i] - before.Counts[i])
		if below >= 0.99*count {
			break
		}
	}
	return (now.Sum - before.Sum) / count, p99
}
