// Package glob selects names by shell patterns.
package glob

import (
	"fmt"
	"path"
	"strings"
)

// Pattern is a shell pattern: path.Match's syntax, and "[!" as well as "[^".
type Pattern string

func (p Pattern) match(name string) (bool, error) {
	return path.Match(strings.ReplaceAll(string(p), "[!", "[^"), name)
}

// Validate reports a malformed pattern. The Collector calls it on every
// Pattern in a configuration.
func (p Pattern) Validate() error {
	if p == "" {
		return fmt.Errorf("%q matches nothing: remove it, or write a name or a pattern such as mlx5_*", p)
	}
	if strings.ContainsAny(string(p), "{}") {
		return fmt.Errorf("%q has braces, which are not expanded: list each name, or write a class such as mlx5_[01]", p)
	}
	if _, err := p.match(""); err != nil {
		return fmt.Errorf(`%q is not a valid pattern: close each "[" with "]", or write "\[" for the character itself`, p)
	}
	return nil
}

// IsName reports whether the pattern has no wildcard, and so names one thing.
func (p Pattern) IsName() bool {
	return !strings.ContainsAny(string(p), `*?[\`)
}

// List is a set of patterns.
type List []Pattern

// Match reports whether any pattern matches the whole of name.
func (l List) Match(name string) bool {
	for _, p := range l {
		if ok, _ := p.match(name); ok { // Validate reports bad patterns.
			return true
		}
	}
	return false
}

// Filter selects the names that match Include, or all names if that is empty,
// less those that match Exclude.
type Filter struct {
	Include List `mapstructure:"include"`
	Exclude List `mapstructure:"exclude"`

	watch *Watch
}

// WatchedBy returns a Filter that also shows each name to w.
func (f Filter) WatchedBy(w *Watch) Filter {
	f.watch = w
	return f
}

// Allows reports whether the filter selects name.
func (f Filter) Allows(name string) bool {
	f.watch.See(name)
	return (len(f.Include) == 0 || f.Include.Match(name)) && !f.Exclude.Match(name)
}
