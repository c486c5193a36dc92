package health

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

var differences = map[model.Reason]func(*nic){
	model.ReasonNoLink:          func(n *nic) { n.down() },
	model.ReasonSpeed:           func(n *nic) { n.gbps(200) },
	model.ReasonFirmwareVersion: func(n *nic) { n.Identity.Value.Firmware = "0.9" },
}

func TestOneOfFourDiffers(t *testing.T) {
	for reason, spoil := range differences {
		h := newHost(t)
		odd := h.plugAdapters(4)[2]
		spoil(odd)
		h.scrape("mismatched a2")
		h.quiet(hour)
		assert.Equal(t, []string{"a2 1 mismatched " + string(reason)}, h.report.holding())
		odd.up().gbps(400).Identity.Value.Firmware = "1.0"
		h.scrape("recovered mismatched a2")
	}
}

func TestDifferencesThatAreByDesign(t *testing.T) {
	for name, arrange := range map[string]func(*host, []*nic){
		"too few":            func(h *host, all []*nic) { h.nics = all[:3] },
		"another model":      func(_ *host, all []*nic) { all[0].Identity.Value.BoardID = "storage" },
		"another link layer": func(_ *host, all []*nic) { all[0].ethernet(model.InterfaceUp) },
		"another function":   func(_ *host, all []*nic) { all[0].at("0000:00:00.1") },
		"ignored":            func(h *host, _ []*nic) { h.cfg.Ignore = append(h.cfg.Ignore, "a0") },
		"two alike":          func(_ *host, all []*nic) { all[1].port, all[1].Readings = all[0].port, all[0].Readings },
	} {
		for reason, spoil := range differences {
			h := newHost(t)
			all := h.plugAdapters(8)
			spoil(all[0])
			arrange(h, all)
			h.quiet(window)
			assert.Empty(t, h.report.holding(), "%s, %s", name, reason)
		}
	}
}

func TestDifferenceThatAnotherConditionCovers(t *testing.T) {
	for _, f := range faults {
		h := newHost(t)
		odd := h.plugAdapters(4)[0]
		h.quiet(2)
		f.spoil(odd)
		h.scrape(f.begins + " a0")
		h.quiet(window)

		h = newHost(t, expect("*", 0, 400))
		f.spoil(h.plugAdapters(4)[0])
		h.scrape(f.begins + " a0")
		h.quiet(window)
	}
}

func TestLastPortToComeUpAfterABootIsNoMismatch(t *testing.T) {
	h := newHost(t)
	h.host.Boot = h.now
	slow := h.plugAdapters(4)[0].down()
	h.quiet(minute - 1)
	slow.up()
	h.quiet(window)
}
