package check

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

var pciAddress = regexp.MustCompile(`^[[:xdigit:]]+:[[:xdigit:]]+:[[:xdigit:]]+\.\d$`)

// Require turns a healthy result into an unknown one unless the subject has no fault
// of any kind, or no longer matters. A subject is written as in a fault: "mlx5_0"
// must be present, and "mlx5_0 port 1" must also be active.
//
// Any condition and any scope objects, because a collector that has lost its memory
// takes a slow link for a mismatched one, and a dead link for a spare port.
func (r Result) Require(s *status.Status, subject string) Result {
	if !r.Level.Passes() {
		return r
	}
	if objection := objectionTo(s, subject); objection != "" {
		return Result{Unknown, subject + " is required, but " + objection, len(s.Faults)}
	}
	return r
}

// RequireSpeed turns a healthy result into an unknown one while a port is slower than it once
// was. The caller remembers that speed, since a collector on a diskless node forgets it at each
// boot. As in the collector, a speed in health.expect counts instead.
func (r Result) RequireSpeed(s *status.Status, subject string, gbps float64) Result {
	if !r.Level.Passes() {
		return r
	}
	isSlow := func(link status.Link) bool {
		named := subject == fmt.Sprintf("%s port %d", link.Device, link.Number)
		return named && isUp(link) && !link.Ignored && link.ExpectedSpeed == 0 && float64(link.Speed)/1e9 < gbps
	}
	if slices.ContainsFunc(s.Links, isSlow) {
		return Result{Unknown, fmt.Sprintf("%s is required, but is still slower than the %g Gb/s it had before", subject, gbps), len(s.Faults)}
	}
	return r
}

// objectionTo returns what is wrong with a subject, such as "is absent", or "".
// A virtual function is its tenant's to set down, so its link is judged instead.
func objectionTo(s *status.Status, subject string) string {
	device, digits, isPort := strings.Cut(subject, " port ")
	number, _ := strconv.Atoi(digits) // Other text gives 0, which names no port.
	if s.Ignores(device, number) {
		return ""
	}
	if pciAddress.MatchString(subject) {
		// An adapter goes by its address only while it has no driver, and so is missing.
		if slices.ContainsFunc(slices.Concat(s.Faults, s.Suspicions), func(f status.Fault) bool { return f.Device == subject }) {
			return "is absent"
		}
		return ""
	}
	named := func(p status.Port) bool { return p.Device == device && (!isPort || p.Number == number) }
	present := false
	for i := range s.Links {
		link := &s.Links[i]
		if !named(link.Port) && !slices.ContainsFunc(link.Functions, named) {
			continue
		}
		present = true
		if link.Ignored {
			continue
		}
		if condition := conditionOf(s, link); condition != "" {
			return condition
		}
		if isPort && !isUp(*link) && !link.SetDown {
			return "is not active"
		}
	}
	if !present && !slices.Contains(s.PassedThrough, device) {
		return "is absent"
	}
	return ""
}

// conditionOf returns text such as "is mismatched" for a link with any fault or
// suspicion, other than one that its administrator has caused.
func conditionOf(s *status.Status, link *status.Link) string {
	objects := func(f status.Fault) bool {
		intended := link.SetDown && f.Scope == model.ScopePort
		return f.Device == link.Device && f.Port == link.Number && !intended
	}
	if i := slices.IndexFunc(s.Faults, objects); i >= 0 {
		return "is " + string(s.Faults[i].Condition)
	}
	if i := slices.IndexFunc(s.Suspicions, objects); i >= 0 {
		return "may be " + string(s.Suspicions[i].Condition)
	}
	// The fault of a slot or an adapter is listed under only one of its ports.
	if len(link.Conditions) > 0 && !link.SetDown {
		return "is " + string(link.Conditions[0])
	}
	return ""
}
