package screen

import (
	"fmt"
	"slices"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/check"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// overviewEvents is how many events the overview has room for.
const overviewEvents = 3

// Status returns the screen of `rdmactl status`.
func Status(s *status.Status, options Options) []string {
	p := &page{Options: options}
	if p.header(s) {
		p.gap()
		p.links(s, 0)
		p.faults(s)
		if p.All {
			p.cables(s)
			p.unknownFarEnds(s)
			p.tickets(s)
			p.workloads(s)
			p.events(s.Events)
		} else {
			p.notableWorkloads(s)
		}
		p.problems(s.Problems)
	}
	return p.lines
}

// Links returns the first view of `rdmactl top`: Status with graphs and the latest events.
func Links(s *status.Status, options Options) []string {
	p := &page{Options: options}
	if p.header(s) {
		peak := peakOf(s.Links)
		p.gap()
		p.links(s, peak)
		if peak > 1 {
			top := throughput(status.Rate{Value: float64(peak), Valid: true}, "b")
			p.line(span{fmt.Sprintf("TRAFFIC has a bar for each reading of the busier direction, up to %s.", top.text), faint})
		}
		p.faults(s)
		p.events(s.Events[max(0, len(s.Events)-overviewEvents):])
		p.problems(s.Problems)
	}
	return p.lines
}

// Workloads returns the view of `rdmactl top` by workload.
func Workloads(s *status.Status, options Options) []string {
	p := &page{Options: options}
	if p.header(s) {
		p.workloads(s)
	}
	return p.lines
}

// Cables returns the view of `rdmactl top` with each link's module and far end.
func Cables(s *status.Status, options Options) []string {
	p := &page{Options: options}
	if p.header(s) {
		if !p.cables(s) {
			p.gap()
			p.line(span{text: "Nothing is known of the cables."})
		}
		p.unknownFarEnds(s)
		p.problems(s.Problems)
	}
	return p.lines
}

// Events returns the view of `rdmactl top` with the recent events.
func Events(s *status.Status, options Options) []string {
	p := &page{Options: options}
	if p.header(s) {
		if p.events(s.Events); len(s.Events) == 0 {
			p.gap()
			p.line(span{text: "There has been no event."})
		}
	}
	return p.lines
}

// Failure returns the screen for a host that could not be read.
func Failure(err error, options Options) []string {
	p := &page{Options: options}
	p.paragraph(span{string(check.Unknown) + "  ", warning}, span{text: err.Error()})
	return p.lines
}

var levelStyles = map[check.Level]style{check.OK: good, check.Warning: warning, check.Unknown: warning, check.Fault: bad}

// header gives the answer and its source, and reports whether there is more to show.
func (p *page) header(s *status.Status) (more bool) {
	if len(s.Links)+len(s.Faults)+len(s.Suspicions)+len(s.Workloads) == 0 {
		p.paragraph(span{}, span{text: "No RDMA device was found on " + s.Host + readBy(s) + "."})
		p.problems(slices.DeleteFunc(slices.Clone(s.Problems), func(problem status.Problem) bool { return problem.Normal }))
		return false
	}
	result := check.Judge(s, check.Default)
	p.paragraph(span{string(result.Level) + "  ", levelStyles[result.Level]}, span{result.Reason + result.Suffix(), bold})
	age := duration(p.Now.Sub(s.Time)) // A saved file or a capture can be old.
	switch {
	case s.Origin == status.FromCollector:
		p.paragraph(span{}, span{fmt.Sprintf("%s at %s, read by the collector %s ago", s.Host, p.clock(s.Time), age), faint})
	case s.Fallback == "":
		p.paragraph(span{}, span{fmt.Sprintf("%s at %s, %s ago, read directly, without the collector's memory", s.Host, p.clock(s.Time), age), faint})
	default:
		p.paragraph(span{}, span{text: fmt.Sprintf("%s at %s, read directly and without the collector's memory, because %s", s.Host, p.clock(s.Time), s.Fallback)})
	}
	return true
}

func readBy(s *status.Status) string {
	if s.Fallback != "" {
		return " (read directly, because " + s.Fallback + ")"
	}
	return ""
}
