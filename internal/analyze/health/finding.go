package health

import (
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// outcome is what the evidence says of one condition.
type outcome int

const (
	unknown outcome = iota // The evidence could not be read.
	healthy
	faulty
	// dormant is for a condition that only an active port can show. It stays as it
	// is until the port is active again, but does not hold meanwhile.
	dormant
	// lapsed ends a condition like healthy, but without evidence of health.
	lapsed
)

// finding is an outcome and, for a fault, what there is to say of it.
type finding struct {
	outcome outcome
	reason  model.Reason
	// detail continues "mlx5_0 port 1 is down: ". It is an attribute of a metric,
	// so it has no figure that changes from one scrape to the next.
	detail string
	cause  string
	// wait is how long the fault must last before it is raised.
	wait time.Duration
	// began is when the first evidence came, if that was before the fault was found.
	began time.Time
	// since is from when the fault is known to have held, if that is before this look.
	since time.Time
}

func fault(reason model.Reason, detail string) finding {
	return finding{outcome: faulty, reason: reason, detail: detail}
}

// aspect is the finding on one of the reasons for which a condition can hold.
type aspect struct {
	reason model.Reason
	finding
}

// worstOf combines the aspects of a condition. One that holds keeps its reason
// while it can, and ends only when the evidence for that reason says so.
func (p *port) worstOf(c model.Condition, aspects []aspect) finding {
	var held aspect
	v := p.Verdicts[c]
	if i := slices.IndexFunc(aspects, func(a aspect) bool { return v != nil && a.reason == v.Reason }); i >= 0 {
		held = aspects[i]
	}
	has := func(o outcome) int { return slices.IndexFunc(aspects, func(a aspect) bool { return a.outcome == o }) }
	switch {
	case held.outcome == faulty:
		return held.finding
	case has(faulty) >= 0:
		return aspects[has(faulty)].finding
	case held.reason != "" && held.outcome == unknown:
		return finding{}
	case has(healthy) >= 0:
		return finding{outcome: healthy}
	default:
		return finding{outcome: lapsed}
	}
}
