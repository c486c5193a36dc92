package problem

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestLogsEachChangeOnce(t *testing.T) {
	core, logs := observer.New(zap.InfoLevel)
	log := zap.New(core)
	var p Problem
	p.Clear(log)
	for _, step := range []func(){
		func() { p.Warn(log, "broken", "mend it") },
		func() { p.Inform(log, "absent", "add it") },
		func() { p.Clear(log) },
	} {
		step()
		step()
	}
	var got []string
	for _, line := range logs.All() {
		got = append(got, line.Level.String()+" "+line.Message+": "+line.Context[0].String)
	}
	assert.Equal(t, []string{"warn broken: mend it", "info absent: add it", "info A problem has cleared: absent"}, got)
}
