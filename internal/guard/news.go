package guard

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"go.uber.org/zap"
)

// news is what changed during a Pass. Reads that fail for one cause share a
// line, since a dead port fails dozens at once.
type news struct {
	failures []failure
	cleared  []Op
}

type failure struct {
	cause error
	ops   []Op
}

func (n *news) add(op Op, cause error) {
	for i := range n.failures {
		if f := &n.failures[i]; f.cause.Error() == cause.Error() {
			f.ops = append(f.ops, op)
			return
		}
	}
	n.failures = append(n.failures, failure{cause, []Op{op}})
}

func (n *news) log(log *zap.Logger, subject zap.Field) {
	for _, f := range n.failures {
		log.Warn("Some reads fail, so their values are left out; they are retried with growing pauses",
			subject, opsField(f.ops), zap.String("cause", f.cause.Error()), zap.String("remedy", remedy(f.cause)))
	}
	if len(n.cleared) > 0 {
		log.Info("Reads that failed work again", subject, opsField(n.cleared))
	}
}

func opsField(ops []Op) zap.Field {
	names := make([]string, len(ops))
	for i, op := range ops {
		names[i] = string(op)
	}
	return zap.Strings("reads", names)
}

// rootCause strips the path from an error, so that equal causes compare equal.
func rootCause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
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

func remedy(cause error) string {
	for _, r := range remedies {
		if errors.Is(cause, r.cause) {
			return r.advice
		}
	}
	return "look in the kernel log for the driver's reason; if the device never has this value, add a counter to counters.exclude, or disable the metrics of any other"
}
