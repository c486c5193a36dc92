package screen

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// notKnown stands for a value that was not read.
const notKnown = "-"

// scaled returns a number of up to three digits, and its prefix, as in "1.25" and "G".
func scaled(value float64) (number, prefix string) {
	// Rounding comes first, so that 999,600 becomes 1M and not 1000k.
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	value, prefix = humanize.ComputeSI(value)
	return strconv.FormatFloat(value, 'g', 3, 64), prefix
}

// throughput returns text such as "312 Gb/s" for the unit "b".
func throughput(r status.Rate, unit string) span {
	switch {
	case !r.Valid:
		return span{notKnown, faint}
	case r.Value < 1:
		return span{"0", faint}
	}
	number, prefix := scaled(r.Value)
	return span{text: number + " " + prefix + unit + "/s"}
}

// frequency counts by the minute what happens less than once a second.
func frequency(r status.Rate, ifAny style) span {
	switch {
	case !r.Valid:
		return span{notKnown, faint}
	case r.Value == 0:
		return span{"0", faint}
	case r.Value < 1:
		return span{fmt.Sprintf("%.0f/min", max(1, r.Value*60)), ifAny}
	}
	number, prefix := scaled(math.Round(r.Value))
	return span{number + prefix + "/s", ifAny}
}

// speed returns a link's speed as people say it, such as "400G".
func speed(bitsPerSecond int64) string {
	if bitsPerSecond <= 0 {
		return notKnown
	}
	number, prefix := scaled(float64(bitsPerSecond))
	return number + prefix
}

func latency(seconds float64) string {
	if seconds <= 0 {
		return notKnown
	}
	number, prefix := scaled(seconds)
	return number + " " + strings.Replace(prefix, "µ", "u", 1) + "s"
}

// duration keeps the two largest units, as in "2h 5m".
func duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = max(d, 0); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm %ds", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%dh %dm", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd %dh", d/day, d%day/time.Hour)
	}
}

// clock leaves out the date of a time that is today.
func (p *page) clock(t time.Time) string {
	t = t.In(p.Now.Location())
	if t.Format(time.DateOnly) == p.Now.Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format(time.DateTime)
}

// list returns as many names as fit in width, and counts the rest, as in "a, b +3".
// If none of several fits, it gives their number with the plural noun.
func list(names []string, plural string, width int) string {
	if len(names) == 1 {
		return names[0]
	}
	var fitting string
	for shown := 1; shown <= len(names); shown++ {
		text := strings.Join(names[:shown], ", ")
		if shown < len(names) {
			text += fmt.Sprintf(" +%d", len(names)-shown)
		}
		if (span{text: text}).width() > width {
			return cmp.Or(fitting, fmt.Sprint(len(names), " ", plural))
		}
		fitting = text
	}
	return fitting
}
