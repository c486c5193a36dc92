package fleet

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"

	rdma "github.com/otel-rdma/rdmareceiver/internal/model"
)

// JobID names a Slurm or PBS job, or the top owner of some pods.
type JobID struct {
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
}

func jobOf(s *model.SampleStream) JobID {
	return JobID{label(s, "cluster"), label(s, "k8s_namespace_name"), label(s, "job_kind"), label(s, "job_name")}
}

// String returns the name that `rdmactl job` takes.
func (j JobID) String() string {
	if j.Namespace == "" {
		return j.Name
	}
	return j.Namespace + "/" + j.Name
}

// Kind says what an incident blames.
type Kind string

// The kinds of incident, as the rules spell them.
const (
	SubnetManager Kind = "subnet_manager"
	Switch        Kind = "switch"
	StalledJob    Kind = "job"
)

// Evidence says why a host is a suspect.
type Evidence string

// The kinds of evidence, as the rules spell them.
const (
	OwnFault Evidence = "fault"
	Silent   Evidence = "silent"
	Left     Evidence = "left"
	Pausing  Evidence = "pausing"
)

// Suspect is a host that may have stalled a job.
type Suspect struct {
	Host       string    `json:"host"`
	Evidence   Evidence  `json:"evidence"`
	LastReport time.Time `json:"last_report"`
}

// Incident is one cause of faults on many hosts.
type Incident struct {
	Kind    Kind   `json:"kind"`
	Cluster string `json:"cluster,omitempty"`
	Switch  string `json:"switch,omitempty"`
	Span
	// Hosts is the most that it has had at once.
	Hosts    int       `json:"hosts"`
	Jobs     []JobID   `json:"jobs,omitempty"`
	Suspects []Suspect `json:"suspects,omitempty"`
}

// history is what the rules have recorded about incidents.
type history struct{ incidents, jobs, suspects model.Matrix }

// addTo asks for the history of a time, along with other questions.
func (h *history) addTo(q questions, c clock, since time.Duration) questions {
	since = max(since, c.gap()) // A shorter time could miss an incident that lasts.
	q["rdma:incident:hosts"+over(since)] = &h.incidents
	q["rdma:incident_job:info"+over(since)] = &h.jobs
	q["rdma:job_suspect:timestamp_seconds"+over(since)] = &h.suspects
	return q
}

// list returns the incidents, the earliest first.
func (h *history) list(c clock) []Incident {
	all := []Incident{}
	for _, s := range h.incidents {
		for _, e := range c.episodes(s) {
			incident := Incident{Kind: Kind(label(s, "incident")), Cluster: label(s, "cluster"), Switch: switchOf(s), Span: e.Span, Hosts: int(e.peak)}
			if incident.Kind == StalledJob {
				incident.Jobs, incident.Suspects = []JobID{jobOf(s)}, h.suspectsOf(c, jobOf(s), e.Span)
			} else {
				incident.Jobs = h.jobsOf(c, &incident)
			}
			all = append(all, incident)
		}
	}
	slices.SortStableFunc(all, func(a, b Incident) int { return a.From.Compare(b.From) })
	return all
}

func switchOf(s *model.SampleStream) string {
	return rdma.Neighbor{Name: label(s, "rdma_neighbor_name"), ChassisID: label(s, "rdma_neighbor_chassis_id")}.String()
}

func (h *history) jobsOf(c clock, incident *Incident) (jobs []JobID) {
	for _, s := range h.jobs {
		if Kind(label(s, "incident")) != incident.Kind || label(s, "cluster") != incident.Cluster || switchOf(s) != incident.Switch {
			continue
		}
		if slices.ContainsFunc(c.episodes(s), func(e episode) bool { return e.overlaps(incident.Span) }) {
			jobs = append(jobs, jobOf(s))
		}
	}
	return jobs
}

// suspectsOf returns the hosts that the rules blamed last. They may have withdrawn an earlier one for better evidence.
func (h *history) suspectsOf(c clock, job JobID, during Span) (suspects []Suspect) {
	var latest model.Time
	for _, s := range h.suspects {
		if jobOf(s) != job {
			continue
		}
		for _, sample := range slices.Backward(s.Values) {
			t := sample.Timestamp.Time()
			if sample.Timestamp < latest || during.To.IsZero() && c.now.Sub(t) > c.gap() {
				break
			}
			if !during.overlaps(Span{t, t}) {
				continue
			}
			if sample.Timestamp > latest {
				latest, suspects = sample.Timestamp, nil
			}
			suspects = append(suspects, Suspect{label(s, "host_name"), Evidence(label(s, "evidence")), unixTime(float64(sample.Value))})
			break
		}
	}
	return suspects
}

func unixTime(seconds float64) time.Time { return time.UnixMilli(int64(seconds * 1000)) }
