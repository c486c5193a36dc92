package device

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// This file tells the reads that fail through the adapter's fault from those that
// fail through ours.

func isOwnFault(err error) bool {
	own := []error{fs.ErrPermission, fs.ErrNotExist, os.ErrClosed, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM}
	return slices.ContainsFunc(own, func(fault error) bool { return errors.Is(err, fault) })
}

// lastFailure returns the error of the last of some reads of one value that has failed.
// A step may be nil.
func lastFailure(outcome steps.Outcome, reads ...*step) error {
	for _, s := range slices.Backward(reads) {
		if s != nil && outcome.Failures[s.Name()] != nil {
			return outcome.Failures[s.Name()]
		}
	}
	return nil
}

// countersFailed reports whether the port has no hardware counters through the adapter's
// fault. ENODEV is such a fault here: it is efa's answer once its device has timed out.
func (p *port) countersFailed(outcome steps.Outcome) bool {
	if outcome.Failures == nil || slices.ContainsFunc(p.values.Counters, func(c model.Counter) bool { return c.Dir == model.PortHardware }) {
		return false
	}
	err := lastFailure(outcome, append([]*step{p.requestStep}, p.hardwareFiles...)...)
	_, refused := errors.AsType[syscall.Errno](err)
	return refused && !isOwnFault(err) || errors.Is(err, os.ErrDeadlineExceeded)
}

// stateFailed reports whether the port has no state through the adapter's fault.
func (p *port) stateFailed(outcome steps.Outcome) bool {
	err := lastFailure(outcome, p.queryStep, p.stateFiles[0])
	switch {
	case p.values.State.Valid, err == nil, isOwnFault(err), errors.Is(err, syscall.ENODEV):
		return false
	case errors.Is(err, os.ErrDeadlineExceeded) && p.layout.driver.StateNeedsRTNL():
		return p.countersFailed(outcome) // They need the firmware, and not that lock.
	default:
		return true
	}
}
