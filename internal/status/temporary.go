package status

import "github.com/otel-rdma/rdmareceiver/internal/model"

// Missing is model.Missing.
const Missing = model.Missing

// Conditions is model.AllConditions.
var Conditions = model.AllConditions[:]

// Gravity is model.Condition.Gravity.
func Gravity(c model.Condition) int { return c.Gravity() }
