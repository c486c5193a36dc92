package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// maxNames is how many workloads a paragraph names, unless all are asked for.
const maxNames = 6

var scopeTexts = map[model.Scope]string{
	model.ScopeNode:   "node: the cause is in this host or its cable",
	model.ScopeFabric: "fabric: the cause is beyond the cable, so other hosts may suffer too",
	model.ScopePort:   "port: the host is still fit for jobs",
}

func (p *page) faults(s *status.Status) {
	for i := range s.Faults {
		f := &s.Faults[i]
		title := span{fmt.Sprintf("%s is %s", f.Subject(), f.Condition), styleOf(f.Condition)}
		if f.Scope == model.ScopePort {
			title.style = warning
		}
		p.fault(f, title)
	}
	for i := range s.Suspicions {
		f := &s.Suspicions[i]
		p.fault(f, span{fmt.Sprintf("%s may be %s; it is too soon to tell", f.Subject(), f.Condition), warning})
	}
}

func (p *page) fault(f *status.Fault, title span) {
	field := func(label, text string) {
		if text != "" {
			p.paragraph(span{fmt.Sprintf("  %-7s", label), faint}, span{text: text})
		}
	}
	p.gap()
	p.paragraph(span{}, title)
	field("Why", f.Detail)
	field("Cable", f.Cable)
	field("Scope", cmp.Or(scopeTexts[f.Scope], string(f.Scope)))
	if !f.Since.IsZero() {
		field("Since", fmt.Sprintf("%s, %s ago", p.clock(f.Since), duration(p.Now.Sub(f.Since))))
	}
	field("Hit", p.names(f.Accounts.Describe(f.Workloads)))
	var peers []string
	for _, address := range f.Peers {
		peers = append(peers, address.String())
	}
	field("Peers", p.names(peers))
	field("To do", f.Advice)
}

func (p *page) names(names []string) string {
	if p.All || len(names) <= maxNames {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), len(names)-maxNames)
}

// events lists the newest first.
func (p *page) events(events []status.Event) {
	if len(events) > 0 {
		p.gap()
		p.line(span{"Recent events", bold})
	}
	for _, e := range slices.Backward(events) {
		text := e.Text
		if len(e.Workloads) > 0 {
			text += ". Used by " + p.names(e.Accounts.Describe(e.Workloads))
		}
		p.paragraph(span{"  " + p.clock(e.Time) + "  ", faint}, span{text: text})
	}
}

func (p *page) problems(problems []status.Problem) {
	if len(problems) > 0 {
		p.gap()
		p.line(span{"What cannot be seen", bold})
	}
	for _, problem := range problems {
		text, style := problem.Message, plain
		if len(problem.Subjects) > 0 {
			text += " (" + p.names(problem.Subjects) + ")"
		}
		if problem.Remedy != "" {
			text += ". Remedy: " + problem.Remedy
		}
		if problem.Normal {
			style = faint
		}
		p.paragraph(span{text: "  - "}, span{text, style})
	}
}
