package scrape

import (
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Tenants can cause problems at will, so the log has at most linesPerMessage
// lines with one message in each logPeriod.
const (
	linesPerMessage = 64
	logPeriod       = 10 * time.Minute
)

// problemLog logs each problem once when it begins and once when it clears.
type problemLog struct {
	log     *zap.Logger
	current []model.Problem
}

func newProblemLog(log *zap.Logger) *problemLog {
	return &problemLog{log: log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, logPeriod, linesPerMessage, 0)
	}))}
}

// update replaces the current problems, and returns them without repeats.
func (l *problemLog) update(problems []model.Problem) []model.Problem {
	before, now := map[string]bool{}, map[string]bool{}
	for _, p := range l.current {
		before[keyOf(p)] = true
	}
	var current []model.Problem
	for _, p := range problems {
		id := keyOf(p)
		if now[id] {
			continue
		}
		now[id], current = true, append(current, p)
		switch {
		case before[id]:
		case p.Normal:
			l.log.Info(p.Message, fields("remedy", p.Remedy, p.Subject, p.Details)...)
		default:
			l.log.Warn(p.Message, fields("remedy", p.Remedy, p.Subject, p.Details)...)
		}
	}
	for _, p := range l.current {
		if !now[keyOf(p)] {
			l.log.Info("A problem has cleared", fields("problem", p.Message, p.Subject)...)
		}
	}
	l.current = current
	return current
}

func keyOf(p model.Problem) string {
	return fmt.Sprintf("%q%q", p.Message, p.Subject)
}

func fields(key, value string, more ...[]model.Field) []zap.Field {
	all := []zap.Field{zap.String(key, value)}
	for _, f := range slices.Concat(more...) {
		all = append(all, zap.String(f.Key, f.Value))
	}
	return all
}
