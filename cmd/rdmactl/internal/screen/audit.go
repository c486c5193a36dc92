package screen

import (
	"fmt"
	"strings"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/audit"
)

var (
	answerLabels = map[audit.Answer]span{audit.Ready: {"READY  ", good}, audit.NotReady: {"NOT READY  ", bad}, audit.Unknown: {"UNKNOWN  ", warning}}
	resultLabels = map[audit.Result]span{audit.Pass: {"pass", good}, audit.Fail: {"FAIL", bad}, audit.Note: {"note", warning}, audit.NotChecked: {"not checked", faint}}
)

// Audit returns the screen of `rdmactl audit`.
func Audit(report *audit.Report, options Options) []string {
	p := &page{Options: options}
	p.paragraph(answerLabels[report.Answer], span{report.Reason, bold})
	p.paragraph(span{}, span{report.Host + " at " + p.clock(report.Time), faint})
	p.gap()
	for _, c := range report.Checks {
		label := resultLabels[c.Result]
		label.text = fmt.Sprintf("%-11s  %-11s  ", c.Name, label.text)
		indent := span{text: strings.Repeat(" ", label.width())}
		for i, f := range c.Findings {
			if f.Result == audit.Pass && (c.Result == audit.Fail || c.Result == audit.Note) {
				break
			}
			p.paragraph(label, span{text: subjectsOf(f) + f.Seen})
			label = indent
			if isLast := i+1 == len(c.Findings) || c.Findings[i+1].Advice != f.Advice; isLast && f.Advice != "" {
				p.paragraph(indent, span{text: "To do: " + f.Advice})
			}
		}
	}
	return p.lines
}

// maxSubjects keeps a finding on many virtual functions from filling the screen.
const maxSubjects = 10

// subjectsOf names the ports that need attention, and only counts the others.
func subjectsOf(f audit.Finding) string {
	switch n := len(f.Subjects); {
	case n == 0:
		return ""
	case n > 1 && (f.Result == audit.Pass || f.Result == audit.NotChecked):
		return fmt.Sprintf("%d ports: ", n)
	case n > maxSubjects:
		return fmt.Sprintf("%s and %d more: ", strings.Join(f.Subjects[:maxSubjects], ", "), n-maxSubjects)
	default:
		return strings.Join(f.Subjects, ", ") + ": "
	}
}
