package source

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Speeds are cached only on a live kernel, and the lab has no bond of adapters.
func TestFallSignOfABondStaysOnlyWhileItsLinksStayUp(t *testing.T) {
	bond := &model.Port{State: model.Some(model.PortActive)}
	member := func(carrier bool, falls int64) model.Link {
		return model.Link{Carrier: model.Some(carrier), CarrierFalls: model.Some(falls)}
	}
	up := []model.Link{member(true, 0), member(true, 1)}
	for name, c := range map[string]struct {
		before, now []model.Link
		stays       bool
	}{
		"nothing has changed":        {up, up, true},
		"a member fell and returned": {up, []model.Link{member(true, 0), member(true, 2)}, false},
		"a member has come up":       {[]model.Link{member(true, 0), member(false, 1)}, up, false},
		"the carriers were not read": {nil, nil, false},
		"a member counts no falls":   {[]model.Link{up[0], {}}, []model.Link{up[0], {}}, false},
	} {
		now := FallSign(bond, c.now)
		assert.Equal(t, c.stays, now.Valid && now == FallSign(bond, c.before), name)
	}
}

func TestFallSignOfInfiniBandNeedsACounterThatCanRise(t *testing.T) {
	assert.Equal(t, model.Some[int64](3), FallSign(&model.Port{Counters: linkDowned(3)}, nil))
	assert.False(t, FallSign(&model.Port{Counters: linkDowned(255)}, nil).Valid)
	assert.False(t, FallSign(&model.Port{}, nil).Valid)
}

func linkDowned(value int64) []model.Counter {
	return []model.Counter{{CounterSpec: &model.CounterSpec{Name: model.LinkDowned, Max: 255}, Total: model.Total{Value: value}}}
}
