package rules

import (
	"cmp"
	"fmt"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// pauseMargin is the part of pause_limit below which congestion ends. Without
// it, a link near the limit would raise an event in every other scrape.
const pauseMargin = 0.75

func init() { register(model.Congested, congested) }

func congested(p *Port, held *faults.Fault) faults.Finding {
	pauses, host := &p.Pauses, p.Host
	worst, share := pauses.Worst(host.Now)
	switch {
	case host.Since(cmp.Or(pauses.ReadAt, pauses.Began)) >= host.FlapWindow:
		return expired
	case !pauses.ReadAt.Equal(host.Now):
		return unknown
	case share > host.PauseLimit || held != nil && share > pauseMargin*host.PauseLimit:
		f := pauseFinding(worst, host.PauseLimit)
		f.FirstSign = host.Now.Add(-time.Duration(share * float64(evidence.PauseWindow)))
		return f
	case held != nil && host.Since(pauses.Began) < evidence.PauseWindow:
		return unknown
	default:
		return healthy
	}
}

func pauseFinding(key model.EthernetKey, limit float64) faults.Finding {
	what := fmt.Sprintf("priority %d of %s", key.Priority, key.Interface)
	if key.Kind == model.GlobalPauseMicroseconds {
		what = key.Interface
	}
	howLong := fmt.Sprintf("for more than %.4g%% of the last minute", 100*limit)
	if key.Direction == model.Transmit {
		return fault(model.ReasonPausing, what+" paused the switch "+howLong)
	}
	return fault(model.ReasonPaused, "the switch paused "+what+" "+howLong)
}
