// Package tags parses and checks the tags that travel with every metric and event.
package tags

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/collector/confmap"
)

// Set maps keys to values. In a configuration it is a map or, as in the
// JAX_MONITORING_TAGS that was proposed for JAX, one string.
type Set map[string]string

// Parse reads the string form: items split on commas, then on the first "=".
// A bare key has the empty value, and the last duplicate wins.
func Parse(text string) Set {
	set := Set{}
	for item := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		key, value, _ := strings.Cut(item, "=")
		set[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	return set
}

// UnmarshalText reads the string form from a configuration.
func (s *Set) UnmarshalText(text []byte) error {
	*s = Parse(string(text))
	return nil
}

// Unmarshal reads the map form from a configuration.
func (s *Set) Unmarshal(conf *confmap.Conf) error {
	raw := conf.ToStringMap()
	// This recovers what ${env:NAME} held before YAML took "012" or "1.10" for a
	// number. It fails for each value that was never text, and decodes the others.
	var originals map[string]string
	_ = conf.Unmarshal(&originals)

	*s = make(Set, len(raw))
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(raw)) {
		value, err := scalarText(raw[key])
		if original, ok := originals[key]; ok {
			value, err = original, nil
		}
		if strings.Contains(key, "=") {
			err = errors.New(`YAML took the string form for a map because it holds ": ": put it in quotes, or a comma after ${env:NAME}`)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("tag %q: %w", key, err))
		}
		trimmed := strings.TrimSpace(key)
		if _, twice := (*s)[trimmed]; twice {
			errs = append(errs, fmt.Errorf("tag %q is given twice: remove one", trimmed))
		}
		(*s)[trimmed] = strings.TrimSpace(value)
	}
	return errors.Join(errs...)
}

// TakeText removes the key "tags" from conf and returns its value, if that was
// written in the string form. The Collector reads what ${env:NAME} holds as
// YAML, which would make a map of "note=step: two" and cut it at a "#".
func TakeText(conf *confmap.Conf) (Set, bool) {
	var probe struct {
		Tags string `mapstructure:"tags"`
	}
	if conf.Unmarshal(&probe, confmap.WithIgnoreUnused()) != nil {
		return nil, false
	}
	key, _, colon := strings.Cut(probe.Tags, ":")
	if _, isMap := conf.Get("tags").(map[string]any); isMap && (!colon || !strings.Contains(key, "=")) {
		return nil, false
	}
	return Parse(probe.Tags), conf.Delete("tags")
}

// CheckForm reports a key "tags" in conf whose value is in neither form.
func CheckForm(conf *confmap.Conf) error {
	switch value := conf.Get("tags").(type) {
	case nil, string, map[string]any, map[string]string, Set:
		return nil
	default:
		return fmt.Errorf(`tags is %v: write a map such as {cluster: east}, or a string such as "cluster=east"`, value)
	}
}

// scalarText returns a YAML scalar as the user wrote it, or says why it cannot.
func scalarText(value any) (string, error) {
	switch v := value.(type) {
	case nil:
		return "", nil
	case string:
		return v, nil
	case bool:
		return strconv.FormatBool(v), nil
	case int, int64, uint64:
		return fmt.Sprint(v), nil
	case float64:
		return "", fmt.Errorf("YAML reads the value as the number %v, which may not be what was written: put it in quotes", v)
	case time.Time:
		return "", errors.New("YAML reads the value as a date, which changes its form: put it in quotes")
	default:
		return "", errors.New("the value is a list or a map: write one string, in quotes")
	}
}

// Keys returns the keys in order.
func (s Set) Keys() []string {
	return slices.Sorted(maps.Keys(s))
}

// nextTag finds a further "key=" after a space or a semicolon.
var nextTag = regexp.MustCompile(`[\s;][a-zA-Z][\w.-]*=`)

// Joined returns the keys whose values look like further tags that lack their comma,
// as in "a=1 b=2". Such a value can also be meant, as a command line is.
func (s Set) Joined() (keys []string) {
	for _, key := range s.Keys() {
		if nextTag.MatchString(s[key]) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Validate reports a colon in place of "=", and values that no backend would take.
// Keys are checked together with those of other scopes, by a KeyChecker.
func (s Set) Validate() error {
	var errs []error
	for _, key := range s.Keys() {
		if name, value, found := strings.Cut(key, ":"); found && s[key] == "" {
			errs = append(errs, fmt.Errorf("tag %q has no value: write %s=%s in a string, or %[2]s: %[3]s in a map", key, name, strings.TrimSpace(value)))
		}
		if !utf8.ValidString(s[key]) {
			errs = append(errs, fmt.Errorf("tag %q: the value is not valid UTF-8: change its encoding", key))
		}
	}
	return errors.Join(errs...)
}

// MaxPodValue is the length in bytes of the longest value that a pod may set.
const MaxPodValue = 256

// FromPod returns the tags in a pod's annotation that have an allowed key.
// Refused has the allowed keys whose values are too long or not UTF-8. If the
// annotation looks like JSON or YAML, refused also has the start of the first odd key.
// Both results are the tenant's text, and are not escaped.
func FromPod(annotation string, allowed []string) (taken Set, refused []string) {
	if annotation == "" {
		return nil, nil
	}
	all, taken := Parse(annotation), Set{}
	for _, key := range allowed {
		switch value, ok := all[key]; {
		case !ok:
		case len(value) > MaxPodValue || !utf8.ValidString(value):
			refused = append(refused, key)
		default:
			taken[key] = value
		}
	}
	for _, key := range all.Keys() {
		if key == "" || !isLetter(rune(key[0])) || strings.ContainsAny(key, ": \n") && !slices.Contains(allowed, key) {
			return taken, append(refused, fmt.Sprintf("%.32s", key))
		}
	}
	return taken, refused
}
