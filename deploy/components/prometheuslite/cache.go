package prometheuslite

import (
	"encoding/binary"
	"maps"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// cache remembers translations, and those that failed.
type cache[V any] map[string]*translation[V]

type translation[V any] struct {
	value V
	err   error
	used  time.Time
}

// get calls translate only for a new key. Otherwise it allocates nothing.
func (c cache[V]) get(k key, now time.Time, translate func() (V, error)) (V, error) {
	t := c[string(k)]
	if t == nil {
		t = &translation[V]{}
		t.value, t.err = translate()
		c[string(k)] = t
	}
	t.used = now
	return t.value, t.err
}

func (c cache[V]) forgetUnusedSince(oldest time.Time) {
	maps.DeleteFunc(c, func(_ string, t *translation[V]) bool { return t.used.Before(oldest) })
}

// key identifies what was translated. Every part comes with its length, so that no
// text can pass for two parts.
type key []byte

func (k key) withNumber(n int64) key { return binary.AppendVarint(k, n) }

func (k key) withText(text string) key { return append(k.withNumber(int64(len(text))), text...) }

func (k key) withAttributes(attributes pcommon.Map) key {
	k = k.withNumber(int64(attributes.Len()))
	for name, value := range attributes.All() {
		k = k.withText(name)
		switch value.Type() {
		case pcommon.ValueTypeStr:
			k = append(k, 's').withText(value.Str())
		case pcommon.ValueTypeInt:
			k = append(k, 'i').withNumber(value.Int())
		default:
			k = append(k, 's').withText(value.AsString())
		}
	}
	return k
}
