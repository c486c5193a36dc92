//go:build lab

package health

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/identity"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// This test is in the lab because it is slow, and the race detector has nothing to find in it.
func TestMemoryIsBoundedUnderChurn(t *testing.T) {
	for _, incomplete := range []bool{false, true} {
		h := newHost(t)
		steady := h.plug("steady").ethtoolDowns(0)
		steady.port.Counters[0].CounterSpec = softwareDowns
		h.incomplete = incomplete
		for i := range identity.MaxAbsent + 10 {
			h.nics = h.nics[:1]
			h.plugVirtual(fmt.Sprint("vf", i), steady, model.PodWorkload(fmt.Sprint(i)))
			steady.usedBy(job(fmt.Sprint(i))).linkDowned(int64(i) << 40)
			steady.port.Ethernet[0].Interface = fmt.Sprint("eth", i)
			h.observe()
		}
		assert.LessOrEqual(t, h.evidence.Len(), identity.MaxAbsent+3)
		d := h.evidence.Device(steady.Key)
		// Each pod is remembered with its function, so the bound above holds for pods.
		jobs := slices.DeleteFunc(d.Workloads(time.Time{}), func(label string) bool { return strings.HasPrefix(label, "pod/") })
		assert.InDelta(t, window, len(jobs), 2)
		assert.Len(t, d.Ports[0].Links[0].Falls, h.cfg.FlapCount)
		assert.True(t, incomplete || len(h.Save(h.now)) < 2000, "what is gone is not saved")
	}
}
