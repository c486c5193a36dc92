package steps

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// failure is what is known of a step whose last read failed or timed out.
type failure struct {
	err error
	// lacking says that the device just does not have the value.
	lacking bool
	// since is when the step began to fail, retry when its pause ends, and listed
	// when a table last had it.
	since, retry, listed time.Time
}

// isRefusal tells an error from the kernel from one about a file's content.
func isRefusal(err error) bool {
	_, ok := errors.AsType[syscall.Errno](err)
	return ok
}

// isUnsupported recognises the ways in which drivers say that they lack a value.
func isUnsupported(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

// Outcome is how a run went.
type Outcome struct {
	// Errors counts the reads that failed, timed out or still hung in this scrape.
	Errors int64
	// Failures has the error of each step that has not worked since, by its name.
	Failures map[string]error
	// Lacking names the steps whose values the device does not have. They have not failed.
	Lacking []string
}

// Skip returns the outcome of a scrape that has no time for a run. The failures stand.
func (r *Runner[In]) Skip() Outcome {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.outcome(0)
}

func (r *Runner[In]) outcome(errs int64) Outcome {
	outcome := Outcome{Errors: errs}
	for name, f := range r.failures {
		if f.lacking {
			outcome.Lacking = append(outcome.Lacking, name)
			continue
		}
		if outcome.Failures == nil {
			outcome.Failures = map[string]error{}
		}
		outcome.Failures[name] = f.err
	}
	return outcome
}

// Problems returns one problem for each cause, since a dead port fails dozens
// of reads at once.
func (o Outcome) Problems(device string) []model.Problem {
	var problems []model.Problem
	byCause := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(o.Failures)) {
		cause := causeOf(o.Failures[name])
		byCause[cause] = append(byCause[cause], name)
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		names := byCause[cause]
		problems = append(problems, model.Problem{
			Message: "Some reads fail, so their values are left out; they are retried with growing pauses",
			Remedy:  remedy(o.Failures[names[0]]),
			Subject: []model.Field{{Key: "device", Value: device}, {Key: "cause", Value: cause}},
			Details: []model.Field{{Key: "reads", Value: strings.Join(names, ", ")}},
		})
	}
	if o.Lacking != nil {
		problems = append(problems, model.Problem{
			Message: "A device does not have some values, which is so on some healthy devices; they are left out",
			Remedy:  model.NoRemedy, Normal: true,
			Subject: []model.Field{{Key: "device", Value: device}},
			Details: []model.Field{{Key: "reads", Value: strings.Join(slices.Sorted(slices.Values(o.Lacking)), ", ")}},
		})
	}
	return problems
}

// causeOf leaves the path out of an error, so that equal causes compare equal.
func causeOf(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	return err.Error()
}

var remedies = []struct {
	cause  error
	advice string
}{
	{os.ErrDeadlineExceeded, "look in the kernel log for firmware that does not answer, or raise timeout"},
	{fs.ErrPermission, "let the collector's user, and any security profile, read this"},
	{syscall.EMFILE, "raise the collector's limit on open files"},
	{syscall.ENODEV, "none, if the device is being removed"},
	{fs.ErrNotExist, "none, if the device is being removed or renamed"},
}

func remedy(err error) string {
	for _, r := range remedies {
		if errors.Is(err, r.cause) {
			return r.advice
		}
	}
	return "look in the kernel log for the driver's reason; if the device never has this value, add a counter to counters.exclude, or set ethtool.enabled to false"
}
