package rules

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// The scenarios in package health test what each rule finds.
func TestEveryConditionHasARule(t *testing.T) {
	for _, c := range model.Conditions {
		assert.NotNil(t, table[c.Index()], c)
	}
}
