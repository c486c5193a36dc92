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
	// numericClass has only digits, and what people put between numbers.
	numericClass = regexp.MustCompile(`\[([!^]?)([\d ,.-]+)\]`)
	// numberList is a list of numbers as Slurm writes it, such as 0-3,8-11.
	numberList = regexp.MustCompile(`^\d{1,3}(?:-\d{1,3})?(?:,\d{1,3}(?:-\d{1,3})?)*$`)
	rangeSign  = regexp.MustCompile(` *(?:-|\.{2,}) *`)
	// longNumber ends a range or stands beside a comma. In [013-5] there is none.
	longNumber = regexp.MustCompile(`-\d\d|\d\d,|,\d\d+$`)
	// regexpSyntax has what a regular expression may hold, and no name of a device or a counter does.
	regexpSyntax = regexp.MustCompile(`\.[*+]|\\d|[+|()$]`)
	fromRegexp   = strings.NewReplacer(".*", "*", ".+", "?*", `\d+`, "[0-9]*", `\d`, "[0-9]", "]+", "]*", "^", "", "$", "")
)

// ValidateForNames refuses a pattern on the names of devices or counters that is
// valid, but would not match what its writer meant.
func (p Pattern) ValidateForNames() error {
	text := string(p)
	switch {
	case strings.ContainsAny(text, "|()"):
		return fmt.Errorf("%q is a regular expression, and not a shell pattern: list each name by itself", p)
	case regexpSyntax.MatchString(text):
		return fmt.Errorf("%q is a regular expression, and not a shell pattern: write %s", p, fromRegexp.Replace(text))
	case strings.HasPrefix(text, "^"):
		return fmt.Errorf(`%q begins with "^": to leave names out, list them under exclude, without it`, p)
	case withPort.MatchString(text):
		return fmt.Errorf("%q names a port, but devices are selected whole: write %s", p, withPort.ReplaceAllString(text, ""))
	}
	for _, match := range numericClass.FindAllStringSubmatch(text, -1) {
		class, negated, numbers := match[0], match[1] != "", tidyNumbers(match[2])
		// With single digits and bare dashes, such a list means the same as a class.
		bareDashes := rangeSign.ReplaceAllString(class, "-") == class
		if numberList.MatchString(numbers) && (longNumber.MatchString(numbers) || !bareDashes) {
			remedy := "for the numbers %s write [%s], and for single digits list each, as in [0125]"
			if negated {
				remedy = "the numbers %s are [%s], so list the other names, or swap include and exclude"
			}
			return fmt.Errorf("%q has the class %s, which matches one character: "+remedy, p, class, numbers, spellOut(text, class, numbers))
		}
	}
	return nil
}

// tidyNumbers writes a list such as "0..3, 8 - 11," as "0-3,8-11".
func tidyNumbers(list string) string {
	items := strings.FieldsFunc(rangeSign.ReplaceAllString(list, "-"), func(r rune) bool { return r == ',' || r == ' ' })
	return strings.Join(items, ",")
}

// spellOut returns quoted patterns that have a list of numbers in place of a class.
func spellOut(pattern, class, numbers string) string {
	var patterns []string
	for item := range strings.SplitSeq(numbers, ",") {
		bounds := strings.Split(item, "-")
		low, _ := strconv.Atoi(bounds[0]) // Both are a few digits.
		high, _ := strconv.Atoi(bounds[len(bounds)-1])
		for _, digits := range rangePatterns(min(low, high), max(low, high)) {
			patterns = append(patterns, strconv.Quote(strings.Replace(pattern, class, digits, 1)))
		}
	}
	return strings.Join(patterns, ", ")
}

// rangePatterns returns a pattern for each decade of a range of numbers.
func rangePatterns(low, high int) (patterns []string) {
	for ; low <= high; low += 10 - low%10 {
		pattern, last := strconv.Itoa(low), min(high-low+low%10, 9)
		if last > low%10 {
			pattern = fmt.Sprintf("%s[%d-%d]", pattern[:len(pattern)-1], low%10, last)
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}
