package screen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/fleet"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// fleetRows is how long a list about the fleet is without --all.
const fleetRows = 20

// Fleet returns the screen of `rdmactl fleet`.
func Fleet(o *fleet.Overview, options Options) []string {
	p := &page{Options: options}
	faults := "fault"
	if len(o.Incidents) > 0 {
		faults = "other fault"
	}
	var found []string
	for i, n := range []int{len(o.Incidents), len(o.Faults), len(o.Alerts), len(o.Silent)} {
		if n > 0 {
			found = append(found, counted(n, []string{"incident", faults, "other alert", "silent host"}[i]))
		}
	}
	if found == nil {
		p.line(span{"OK  ", good}, span{"no incident and no fault", bold})
	} else {
		p.paragraph(span{"FAULT  ", bad}, span{strings.Join(found, ", "), bold})
	}
	p.line(span{counted(o.Hosts, "host") + " at " + p.clock(o.Time), faint})

	p.incidents(o.Incidents)
	shortTable(p, o.Faults, []column[fleet.Fault]{
		{title: "LINK", cell: textCell(func(f fleet.Fault) string { return portName(f.Port) })},
		{title: "FAULT", cell: func(f fleet.Fault, _ int) span { return span{f.Condition, warning} }},
		{title: "SCOPE", drop: 1, cell: textCell(func(f fleet.Fault) string { return f.Scope })},
		{title: "WHY", least: 12, cell: textCell(func(f fleet.Fault) string { return f.Detail })},
	})
	shortTable(p, o.Alerts, []column[fleet.Alert]{
		{title: "WHERE", cell: textCell(func(a fleet.Alert) string { return portName(a.Port) })},
		{title: "ALERT", cell: textCell(func(a fleet.Alert) string { return a.Name })},
	})
	shortTable(p, o.Silent, []column[fleet.SilentHost]{
		{title: "SILENT HOST", cell: textCell(func(h fleet.SilentHost) string { return h.Host })},
		{title: "LAST REPORT", cell: textCell(func(h fleet.SilentHost) string { return p.clock(h.LastReport) })},
	})
	latestFirst := slices.Clone(o.Ended)
	slices.Reverse(latestFirst)
	p.incidents(latestFirst)
	return p.lines
}

// Jobs returns the screen of `rdmactl job`.
func Jobs(jobs []fleet.Job, options Options) []string {
	p := &page{Options: options}
	for i := range jobs {
		j := &jobs[i]
		p.gap()
		p.paragraph(span{}, span{"Job " + j.String() + prefixed(" of ", j.User) + prefixed(" in ", j.Cluster), bold})
		p.paragraph(span{"  Ran    ", faint}, span{text: p.during(j.Span)})
		p.paragraph(span{"  Hosts  ", faint}, span{text: fmt.Sprint(len(j.Hosts), ": ", p.some(j.Hosts))})
		lost := duration(time.Duration(j.LostNodeSeconds*float64(time.Second))) + " of node time on bad links"
		if j.To.IsZero() {
			lost += ", without the last few minutes"
		}
		p.paragraph(span{"  Lost   ", faint}, span{text: lost})
		p.incidents(j.Incidents)
		p.timeline(j.Faults)
		if len(j.Incidents)+len(j.Faults) == 0 {
			p.gap()
			p.paragraph(span{}, span{text: "No link of its hosts had a fault while it ran. A slow GPU or a frozen rank would not show here."})
		}
	}
	return p.lines
}

// BadCables returns the screen of `rdmactl cables`.
func BadCables(answer *fleet.BadCables, options Options) []string {
	p := &page{Options: options}
	cables, since := answer.Cables, p.clock(answer.From)
	if len(cables) == 0 {
		p.paragraph(span{}, span{text: fmt.Sprintf("No cable has had %d falls, %d errors or a high bit error rate since %s.", fleet.MinFalls, fleet.MinErrors, since)})
		return p.lines
	}
	p.paragraph(span{}, span{fmt.Sprintf("%s did badly since %s, the worst first", counted(len(cables), "cable"), since), bold})
	shortTable(p, cables, []column[fleet.Cable]{
		{title: "HOST END", cell: textCell(func(c fleet.Cable) string { return portName(c.Port) })},
		{title: "SWITCH END", least: 16, cell: func(c fleet.Cable, width int) span {
			if c.Switch == "" {
				return span{notKnown, faint}
			}
			return span{text: cutMiddle(c.Switch+prefixed(" port ", c.SwitchPort), width)}
		}},
		{title: "FALLS", right: true, cell: textCell(func(c fleet.Cable) string { return strconv.FormatInt(c.Falls, 10) })},
		{title: "ERRORS", right: true, cell: textCell(func(c fleet.Cable) string {
			number, prefix := scaled(float64(c.Errors))
			return number + prefix
		})},
		{title: "BER", right: true, cell: textCell(func(c fleet.Cable) string {
			if c.BitErrorRate == 0 {
				return ""
			}
			return strconv.FormatFloat(c.BitErrorRate, 'e', 0, 64)
		})},
		{title: "MODULE", drop: 1, cell: textCell(func(c fleet.Cable) string { return c.Serial })},
	})
	return p.lines
}

func (p *page) incidents(incidents []fleet.Incident) {
	shown := firstRows(p, incidents)
	for i := range shown {
		p.gap()
		p.incident(&shown[i])
	}
	p.countRest(len(incidents) - len(shown))
}

func (p *page) incident(incident *fleet.Incident) {
	verb, look := "is", bad
	if !incident.To.IsZero() {
		verb, look = "was", bold
	}
	var jobs []string
	for _, job := range incident.Jobs {
		jobs = append(jobs, job.String())
	}
	what, advice := "The subnet manager "+verb+" away", "check that the subnet manager is running, and drain no host"
	switch incident.Kind {
	case fleet.Switch:
		what, advice = incident.Switch+" "+verb+" down", "check the switch's power and its log"
	case fleet.StalledJob:
		what, advice = "Job "+jobs[0]+" "+verb+" stalled", "check any suspect, or else the switches between the job's hosts"
	case fleet.SubnetManager:
	}
	p.paragraph(span{}, span{what + prefixed(" in ", incident.Cluster) + ": " + counted(incident.Hosts, "host"), look})
	p.paragraph(span{"  When     ", faint}, span{text: p.during(incident.Span)})
	if incident.Kind == fleet.StalledJob {
		p.paragraph(span{"  Suspect  ", faint}, span{text: p.suspects(incident.Suspects)})
	} else if jobs != nil {
		p.paragraph(span{"  Jobs     ", faint}, span{text: p.some(jobs)})
	}
	if incident.To.IsZero() {
		p.paragraph(span{"  To do    ", faint}, span{text: advice})
	}
}

func (p *page) suspects(suspects []fleet.Suspect) string {
	if len(suspects) == 0 {
		return "none, for lack of evidence"
	}
	var texts []string
	for _, s := range suspects {
		texts = append(texts, s.Host+" "+map[fleet.Evidence]string{
			fleet.OwnFault: "has a fault of its own",
			fleet.Silent:   "fell silent at " + p.clock(s.LastReport),
			fleet.Left:     "left the job",
			fleet.Pausing:  "alone sends pauses",
		}[s.Evidence])
	}
	return p.some(texts)
}

// timeline gives one entry to the faults of a kind that began within a minute.
func (p *page) timeline(faults []fleet.PastFault) {
	var entries [][]fleet.PastFault
	for i := range faults {
		f := &faults[i]
		entry := slices.IndexFunc(entries, func(e []fleet.PastFault) bool {
			return e[0].Condition == f.Condition && e[0].Reason == f.Reason && f.From.Sub(e[0].From) <= time.Minute
		})
		if entry < 0 {
			entry, entries = len(entries), append(entries, nil)
		}
		entries[entry] = append(entries[entry], *f)
	}
	if len(entries) > 0 {
		p.gap()
	}
	shown := firstRows(p, entries)
	for _, entry := range shown {
		var links []string
		for i := range entry {
			links = append(links, portName(entry[i].Port))
		}
		slices.Sort(links)
		first := &entry[0]
		p.paragraph(span{p.clock(first.From) + "  ", faint}, span{counted(len(entry), "link") + " " + first.Condition + prefixed(": ", first.Detail), bold})
		p.paragraph(span{text: "  "}, span{text: p.some(links)})
	}
	p.countRest(len(entries) - len(shown))
}

func (p *page) during(s fleet.Span) string {
	if s.To.IsZero() {
		return "since " + p.clock(s.From) + ", for " + duration(p.Now.Sub(s.From))
	}
	if s.To.Equal(s.From) { // Only one run of the rules saw it.
		return "around " + p.clock(s.From)
	}
	return "from " + p.clock(s.From) + " to " + p.clock(s.To)
}

// shortTable adds a section with the first rows, unless there is none.
func shortTable[R any](p *page, rows []R, columns []column[R]) {
	if len(rows) == 0 {
		return
	}
	shown := firstRows(p, rows)
	p.gap()
	table(p, shown, columns)
	p.countRest(len(rows) - len(shown))
}

func firstRows[R any](p *page, rows []R) []R {
	if p.All {
		return rows
	}
	return rows[:min(len(rows), fleetRows)]
}

func (p *page) countRest(n int) {
	if n > 0 {
		p.line(span{fmt.Sprintf("--all lists %d more.", n), faint})
	}
}

// some joins the first names, and counts the rest.
func (p *page) some(names []string) string {
	shown := firstRows(p, names)
	if len(shown) < len(names) {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-len(shown))
	}
	return strings.Join(shown, ", ")
}

// portName returns one word, such as "gpu-017:mlx5_0/1", so that no line ends inside it.
func portName(port fleet.Port) string {
	name := port.Host + prefixed(":", port.Device)
	if port.Number > 0 {
		name += "/" + strconv.Itoa(port.Number)
	}
	return name
}

// cutMiddle shortens a far end. It keeps most of the end, which has the port and any GUID.
func cutMiddle(text string, width int) string {
	text = model.OneLine(text)
	excess := ansi.StringWidth(text) - width
	if excess <= 0 {
		return text
	}
	const dots = "..."
	head := width / 4
	return ansi.Truncate(text, head, "") + ansi.TruncateLeft(text, head+excess+len(dots), dots)
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprint(n, " ", noun, "s")
}

// prefixed is empty if text is.
func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
