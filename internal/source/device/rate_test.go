package device

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Speeds are kept only on a live kernel, and the lab has no bond of adapters.
func TestSpeedsOfABondStandOnlyWhileItsLinksStayUp(t *testing.T) {
	bond := &model.Port{State: model.Some(model.PortActive)}
	member := func(carrier bool, falls int64) model.Link {
		return model.Link{Carrier: model.Some(carrier), CarrierFalls: model.Some(falls)}
	}
	up, speeds := []model.Link{member(true, 0), member(true, 1)}, []int64{200e9, 200e9}
	for name, c := range map[string]struct {
		before, now []model.Link
		speeds      []int64
		stand       bool
	}{
		"nothing has changed":        {up, up, speeds, true},
		"a member fell and returned": {up, []model.Link{member(true, 0), member(true, 2)}, speeds, false},
		"a member has come up":       {[]model.Link{member(true, 0), member(false, 1)}, up, speeds, false},
		"a member gave no speed":     {up, up, []int64{200e9, 0}, false},
		"the speeds were not read":   {up, up, nil, false},
		"the carriers were not read": {nil, nil, speeds, false},
		"a member counts no falls":   {[]model.Link{up[0], {}}, []model.Link{up[0], {}}, speeds, false},
	} {
		known := knownSpeeds{values: c.speeds, falls: fallsWhileUp(bond, c.before)}
		assert.Equal(t, c.stand, known.stand(fallsWhileUp(bond, c.now)), name)
	}
}
