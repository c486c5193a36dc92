package totals

import (
	"math"
	"math/bits"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Terms has the last value of each counter that is a term of a port's sums, by a
// name that stays the same across restarts. Its zero value is ready.
type Terms map[string]int64

// Rises is how much each sum has risen. A sum is valid if any of its terms was read.
type Rises [model.Sums]model.Optional[int64]

// Rises takes a port's new readings of the sums from first on. It also takes the
// counters of the port's device, which may be nil.
func (t *Terms) Rises(first model.Sum, port *model.Port, device []model.Counter) (rises Rises) {
	var byMethod [model.Sums][model.Methods]int64
	add := func(term model.Term, rise int64) {
		model.AddUp(&byMethod[term.Sum][term.Method], rise)
		rises[term.Sum] = model.Some(slices.Max(byMethod[term.Sum][:]))
	}
	for _, counters := range [][]model.Counter{port.Counters, device} {
		for i := range counters {
			c := &counters[i]
			if c.Terms == nil || c.Terms[0].Sum < first {
				continue
			}
			value := c.Value
			if c.Swapped {
				value = int64(bits.ReverseBytes16(uint16(value)))
			}
			rise := t.rise(c.Name, value, c.Modulus)
			for _, term := range c.Terms {
				add(term, rise)
			}
		}
	}
	for i := range port.Ethernet {
		if e := &port.Ethernet[i]; e.Kind == model.PHYErrors {
			sum := model.Sum(slices.Index(model.ErrorTypes[:], e.Name))
			if port.LinkLayer == model.LinkInfiniBand {
				sum = model.SymbolErrors // IPoIB's one statistic of errors counts what symbol_error does.
			}
			add(model.Term{Sum: sum, Method: 1}, t.rise(e.Interface+"/"+e.Name, e.Value, 0))
		}
	}
	return rises
}

// IsBelow reports whether a counter is a term whose last value was lower than it is now.
func (t Terms) IsBelow(c *model.Counter) bool {
	last, known := t[c.Name]
	return known && last < c.Value
}

// rise returns 0 for a counter's first value. A counter that has fallen has wrapped
// if it can, and otherwise was cleared.
func (t *Terms) rise(name string, value, modulus int64) int64 {
	last, known := (*t)[name]
	if *t == nil {
		*t = Terms{}
	}
	(*t)[name] = value
	switch {
	case !known:
		return 0
	case value >= last:
		return value - last
	case modulus != 0 && last-value > modulus/2:
		return modulus - last + value
	case last <= math.MaxUint32 && isWrap(last-value):
		return math.MaxUint32 + 1 - last + value
	default:
		return value
	}
}
