package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestLimiterFreesThePlaceOfAnEndedWorkload(t *testing.T) {
	l := NewLimiter(1)
	assert.Equal(t, job(1), l.Admit(job(1)))
	assert.Equal(t, Host, l.Admit(Host))
	assert.Equal(t, Other, l.Admit(Other))
	assert.Zero(t, l.Sweep())
	for range grace {
		assert.Equal(t, Other, l.Admit(job(2)))
		assert.Equal(t, 1, l.Sweep())
	}
	assert.Equal(t, job(2), l.Admit(job(2)))
	assert.Zero(t, l.Sweep())
}

func TestLimiterIsBoundedAndSticky(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(0, 4).Draw(t, "limit")
		l := NewLimiter(limit)
		var before map[ID]bool
		for _, scrape := range rapid.SliceOf(rapid.SliceOf(rapid.IntRange(1, 8))).Draw(t, "scrapes") {
			named, refused := map[ID]bool{}, map[ID]bool{}
			for _, n := range scrape {
				if id := job(n); l.Admit(id) == id {
					named[id] = true
				} else {
					require.False(t, before[id] || named[id], "%v lost its place", id)
					refused[id] = true
				}
			}
			require.LessOrEqual(t, len(named), limit)
			require.Len(t, refused, l.Sweep())
			before = named
		}
	})
}
