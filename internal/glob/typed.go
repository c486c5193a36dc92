package glob

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// UnmarshalText also takes an item of NCCL_IB_HCA, which may begin with "=" and end
// with the port, as in "=mlx5_0:1".
func (p *Pattern) UnmarshalText(text []byte) error {
	*p = Pattern(strings.TrimSuffix(strings.TrimPrefix(string(text), "="), ":1"))
	return nil
}

var (
	withPort = regexp.MustCompile(`:\d+$`)
	// numberRange is a class that was probably meant for numbers, such as [0-11].
	numberRange = regexp.MustCompile(`\[(\d{1,3})-(\d{2,3})\]`)
	// regexpSyntax has what a regular expression may hold, and no name of a device or a counter does.
	regexpSyntax = regexp.MustCompile(`\.[*+]|\\d|[+|()$]`)
	fromRegexp   = strings.NewReplacer(".*", "*", ".+", "?*", `\d+`, "[0-9]*", `\d`, "[0-9]", "]+", "]*", "^", "", "$", "")
)

// ValidateForNames refuses a pattern on the names of devices or counters that is
// valid, but would not match what its writer meant.
func (p Pattern) ValidateForNames() error {
	text := string(p)
	switch bounds := numberRange.FindStringSubmatch(text); {
	case strings.ContainsAny(text, "|()"):
		return fmt.Errorf("%q is a regular expression, and not a shell pattern: list each name by itself", p)
	case regexpSyntax.MatchString(text):
		return fmt.Errorf("%q is a regular expression, and not a shell pattern: write %s", p, fromRegexp.Replace(text))
	case strings.HasPrefix(text, "^"):
		return fmt.Errorf(`%q begins with "^": to leave names out, list them under exclude, without it`, p)
	case withPort.MatchString(text):
		return fmt.Errorf("%q names a port, but devices are selected whole: write %s", p, withPort.ReplaceAllString(text, ""))
	case bounds != nil:
		low, _ := strconv.Atoi(bounds[1]) // Both are a few digits.
		high, _ := strconv.Atoi(bounds[2])
		var patterns []string
		for _, numbers := range rangePatterns(min(low, high), max(low, high)) {
			patterns = append(patterns, strconv.Quote(strings.Replace(text, bounds[0], numbers, 1)))
		}
		return fmt.Errorf("%q has the class %s, which matches one character: for the numbers %d to %d write [%s], and for single digits list each, as in [0125]",
			p, bounds[0], low, high, strings.Join(patterns, ", "))
	}
	return nil
}

// rangePatterns returns a pattern for each decade of a range of numbers.
func rangePatterns(low, high int) (patterns []string) {
	for ; low <= high; low += 10 - low%10 {
		tens := strings.TrimPrefix(strconv.Itoa(low/10), "0")
		patterns = append(patterns, fmt.Sprintf("%s[%d-%d]", tens, low%10, min(high-low+low%10, 9)))
	}
	return patterns
}
