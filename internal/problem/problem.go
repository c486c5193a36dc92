// Package problem logs a lasting problem once when it begins and once when it
// clears, however often it is seen in between.
package problem

import (
	"sync"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Problem is one thing that can be wrong. Keep it in the value that it is
// about, so that both are freed together. The zero value is clear, and it is
// safe for concurrent use.
type Problem struct {
	mu      sync.Mutex
	message string
}

// Warn logs a fault, unless the problem is already raised with this message.
// The message is constant text; a tenant's text belongs in the fields.
func (p *Problem) Warn(log *zap.Logger, message, remedy string, fields ...zap.Field) {
	p.raise(log, zapcore.WarnLevel, message, remedy, fields)
}

// Inform is Warn for a normal state, such as a host without RDMA.
func (p *Problem) Inform(log *zap.Logger, message, remedy string, fields ...zap.Field) {
	p.raise(log, zapcore.InfoLevel, message, remedy, fields)
}

func (p *Problem) raise(log *zap.Logger, level zapcore.Level, message, remedy string, fields []zap.Field) {
	if p.swap(message) != message {
		log.Log(level, message, append([]zap.Field{zap.String("remedy", remedy)}, fields...)...)
	}
}

// Clear logs that the problem is over, if it was raised.
func (p *Problem) Clear(log *zap.Logger, fields ...zap.Field) {
	if was := p.swap(""); was != "" {
		log.Info("A problem has cleared", append([]zap.Field{zap.String("problem", was)}, fields...)...)
	}
}

func (p *Problem) swap(message string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	was := p.message
	p.message = message
	return was
}
