package limits

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestLimiterFreesThePlaceOfAnEndedWorkload(t *testing.T) {
	l := New(1)
	assert.Equal(t, job(1), l.Admit(job(1)))
	assert.Equal(t, model.Host, l.Admit(model.Host))
	assert.Equal(t, model.Other, l.Admit(model.Other))
	assert.Zero(t, l.Sweep())
	for range grace {
		assert.Equal(t, model.Other, l.Admit(job(2)))
		assert.Equal(t, 1, l.Sweep())
	}
	assert.Equal(t, job(2), l.Admit(job(2)))
	assert.Zero(t, l.Sweep())
}

func TestLimiterIsBoundedAndSticky(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(0, 4).Draw(t, "limit")
		l := New(limit)
		var before map[model.Workload]bool
		for _, scrape := range rapid.SliceOf(rapid.SliceOf(rapid.IntRange(1, 8))).Draw(t, "scrapes") {
			named, refused := map[model.Workload]bool{}, map[model.Workload]bool{}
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

func job(number int) model.Workload {
	return model.Workload{Kind: model.KindSlurmJob, Key: strconv.Itoa(number)}
}
