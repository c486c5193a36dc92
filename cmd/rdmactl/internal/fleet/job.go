package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// PastFault is a fault with its time.
type PastFault struct {
	Fault
	Span
}

// Job is what happened to a job.
type Job struct {
	JobID
	User string `json:"user,omitempty"`
	Span
	Hosts     []string   `json:"hosts"`
	Incidents []Incident `json:"incidents"`
	// Faults are those of its hosts while it ran, the earliest first. Stalls that an incident explains are left out.
	Faults          []PastFault `json:"faults"`
	LostNodeSeconds float64     `json:"lost_node_seconds"`
}

// Jobs returns the jobs that have run under an id, such as 4711 or ml/train. Several clusters can have one.
func (p *Prometheus) Jobs(ctx context.Context, id string, since time.Duration) ([]Job, error) {
	c, err := p.begin(ctx)
	if err != nil {
		return nil, err
	}
	matchers := fmt.Sprintf("job_name=%q", id)
	if namespace, name, found := strings.Cut(id, "/"); found {
		matchers = fmt.Sprintf("k8s_namespace_name=%q, job_name=%q", namespace, name)
	}
	var h history
	var runs, hosts model.Matrix
	err = p.ask(ctx, c.now, h.addTo(questions{
		"rdma:job:hosts{" + matchers + "}" + over(since):                             &runs,
		"present_over_time(rdma:job_host:info{" + matchers + "}" + over(since) + ")": &hosts,
	}, c, since))
	if err != nil {
		return nil, err
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("no job or owner %s has used RDMA within %v; check the id, or give a longer --since", id, model.Duration(since))
	}

	incidents := h.list(c)
	jobs := make([]Job, len(runs))
	for i, run := range runs {
		episodes := c.episodes(run)
		j := &jobs[i]
		j.JobID, j.Span = jobOf(run), Span{episodes[0].From, episodes[len(episodes)-1].To}
		for _, s := range hosts {
			if jobOf(s) == j.JobID {
				j.Hosts, j.User = append(j.Hosts, label(s, "host_name")), cmp.Or(j.User, label(s, "user_name"))
			}
		}
		slices.Sort(j.Hosts)
		j.Hosts = slices.Compact(j.Hosts)
		j.Incidents = slices.DeleteFunc(slices.Clone(incidents), func(i Incident) bool { return !slices.Contains(i.Jobs, j.JobID) })
		if err := p.addFaults(ctx, c, j); err != nil {
			return nil, err
		}
	}
	return jobs, nil
}

func (p *Prometheus) addFaults(ctx context.Context, c clock, j *Job) error {
	// The rules can first see a fault in the run after the last that saw its victim.
	end := c.now
	if !j.To.IsZero() {
		end = j.To.Add(c.step * 3 / 2)
	}
	length := end.Sub(j.From).Truncate(time.Millisecond) + time.Millisecond
	hosts := fmt.Sprintf("cluster=%q, %s", j.Cluster, onHosts(j.Hosts))
	workloads := fmt.Sprintf("rdma_workload_kind=%q, rdma_workload_name=%q", j.Kind, j.Name)
	if j.Namespace != "" {
		workloads = fmt.Sprintf("k8s_namespace_name=%q, rdma_workload_owner_kind=%q, rdma_workload_owner_name=%q", j.Namespace, j.Kind, j.Name)
	}
	var faults, stalls, lost model.Matrix
	err := p.ask(ctx, end, questions{
		fmt.Sprintf(`rdma:port_fault:info{%s, rdma_port_condition!="stalled"}%s`, hosts, over(length)): &faults,
		fmt.Sprintf(`rdma:port_alert:info{%s, rdma_port_condition="stalled"}%s`, hosts, over(length)):  &stalls,
	})
	if err != nil {
		return err
	}
	// The rules add the time up at a slower pace, and so can do it after the job's end.
	err = p.ask(ctx, c.now, questions{
		fmt.Sprintf("sum(sum_over_time(rdma:workload_host_impaired:rise_seconds{cluster=%q, %s}%s))", j.Cluster, workloads, over(c.now.Sub(j.From)+time.Second)): &lost,
	})
	if err != nil {
		return err
	}
	if len(lost) > 0 {
		j.LostNodeSeconds = value(lost[0])
	}
	j.Faults = c.timeline(slices.Concat(faults, stalls))
	return nil
}

// timeline has one entry for each episode of a fault. A fault's series changes with its detail, so those are joined first.
func (c clock) timeline(series model.Matrix) []PastFault {
	type key struct {
		Port
		condition string
	}
	joined := map[key]*model.SampleStream{}
	for _, s := range series {
		k := key{portOf(s), label(s, "rdma_port_condition")}
		if first := joined[k]; first == nil {
			joined[k] = s
		} else {
			if s.Values[0].Timestamp < first.Values[0].Timestamp {
				first.Metric = s.Metric
			}
			first.Values = append(first.Values, s.Values...)
			slices.SortFunc(first.Values, func(a, b model.SamplePair) int { return cmp.Compare(a.Timestamp, b.Timestamp) })
		}
	}
	all := []PastFault{}
	for _, s := range joined {
		for _, e := range c.episodes(s) {
			all = append(all, PastFault{faultOf(s), e.Span})
		}
	}
	slices.SortFunc(all, func(a, b PastFault) int {
		return cmp.Or(a.From.Compare(b.From), cmp.Compare(a.Condition, b.Condition), a.compare(b.Port))
	})
	return all
}
