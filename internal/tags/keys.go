package tags

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// KeyChecker finds keys that Prometheus would confuse with one another or with
// an attribute of the receiver's own.
type KeyChecker struct {
	reserved map[string]string
	prefixes []string
	seen     map[string]string
}

// NewKeyChecker reserves the given attributes, and every key that begins with
// one of the prefixes, besides what Prometheus and OpenTelemetry keep.
func NewKeyChecker(attributes, prefixes []string) *KeyChecker {
	c := &KeyChecker{
		reserved: map[string]string{"job": "job", "instance": "instance", "le": "le"},
		prefixes: append([]string{"service.", "otel."}, prefixes...),
		seen:     map[string]string{},
	}
	for _, name := range attributes {
		c.reserved[Label(name)] = name
	}
	return c
}

// Check reports what is wrong with a key. The same key may be checked again,
// since an inner scope may override an outer one.
func (c *KeyChecker) Check(key string) error {
	if key == "" || !isLetter(rune(key[0])) || !utf8.ValidString(key) {
		return fmt.Errorf("key %q must start with a letter from a to z, and be UTF-8: rename it", key)
	}
	label := Label(key)
	if err := c.checkReserved(key); err != nil {
		return err
	}
	if other, ok := c.seen[label]; ok && other != key {
		return fmt.Errorf("keys %q and %q are both %q in Prometheus: rename one", other, key, label)
	}
	c.seen[label] = key
	return nil
}

func (c *KeyChecker) checkReserved(key string) error {
	label := Label(key)
	if name, ok := c.reserved[label]; ok {
		return fmt.Errorf("key %q is reserved, since it would replace %q: rename it", key, name)
	}
	for _, prefix := range c.prefixes {
		if strings.HasPrefix(label, Label(prefix)) {
			return fmt.Errorf("key %q is reserved, like all that begin with %q: rename it", key, prefix)
		}
	}
	return nil
}

// RenamedPrefix goes before a key that RenameReserved has renamed.
const RenamedPrefix = "tag."

// RenameReserved gives each reserved key of a set the RenamedPrefix, unless the set
// has that key too. It returns the keys as they were.
func (c *KeyChecker) RenameReserved(set Set) (renamed []string) {
	for _, key := range set.Keys() {
		if _, taken := set[RenamedPrefix+key]; !taken && c.checkReserved(key) != nil {
			set[RenamedPrefix+key], renamed = set[key], append(renamed, key)
			delete(set, key)
		}
	}
	return renamed
}

// Label returns a key as Prometheus spells it. Some of its translators keep
// runs of underscores and some shorten them to one, so Label shortens them.
func Label(key string) string {
	var b strings.Builder
	var last rune
	for _, r := range key {
		if !isLetter(r) && (r < '0' || r > '9') {
			r = '_'
		}
		if r != '_' || last != '_' {
			b.WriteRune(r)
		}
		last = r
	}
	return b.String()
}

func isLetter(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}
