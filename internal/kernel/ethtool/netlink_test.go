package ethtool

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestTroubleOfExtendedState(t *testing.T) {
	for _, c := range []struct {
		state, substate []byte
		want            model.Reason
	}{
		{nil, nil, ""},
		{[]byte{0}, []byte{1}, ""}, // no partner
		{[]byte{0}, []byte{5}, model.ReasonLinkSettings},
		{[]byte{3}, nil, model.ReasonBadSignal},
		{[]byte{4}, nil, model.ReasonNoCable},
		{[]byte{9}, nil, model.ReasonTemperature},
		{[]byte{200}, nil, ""},
	} {
		assert.Equal(t, c.want, troubleOf(c.state, c.substate), c)
	}
}
