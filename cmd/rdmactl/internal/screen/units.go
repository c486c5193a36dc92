package screen

import (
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
	if value >= 1000 {
		value, prefix = humanize.ComputeSI(value)
	}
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
		return span{fmt.Sprintf("%.0f/min", math.Ceil(r.Value*60-0.1)), ifAny}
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
	switch {
	case seconds <= 0:
		return notKnown
	case seconds < 1e-3:
		return fmt.Sprintf("%.0f us", seconds*1e6)
	case seconds < 1:
		return fmt.Sprintf("%.3g ms", seconds*1e3)
	default:
		return fmt.Sprintf("%.1f s", seconds)
	}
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
	if t = t.In(p.Now.Location()); t.Format(time.DateOnly) == p.Now.Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format(time.DateTime)
}

// list returns as many names as fit in width, and counts the rest, as in "a, b +3".
// It cuts the first name if even that is too long.
func list(names []string, width int) string {
	if len(names) == 0 {
		return ""
	}
	rest := func(shown int) string {
		if shown == len(names) {
			return ""
		}
		return fmt.Sprintf(" +%d", len(names)-shown)
	}
	shown := 1
	for shown < len(names) && (span{text: strings.Join(names[:shown+1], ", ") + rest(shown+1)}).width() <= width {
		shown++
	}
	return span{text: strings.Join(names[:shown], ", ")}.cut(width-len(rest(shown))).text + rest(shown)
}
