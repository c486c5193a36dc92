package health

import (
	"net/netip"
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
	for _, f := range standingFaults {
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

func TestMismatchOutlastsTroubleOfThePeers(t *testing.T) {
	for name, trouble := range map[string]func(*host, []*nic){
		"one goes down": func(_ *host, peers []*nic) { peers[0].down() },
		"one vanishes":  func(_ *host, peers []*nic) { peers[0].hidden = true },
		"all come up late after a reboot": func(h *host, peers []*nic) {
			h.reboot()
			for _, n := range peers {
				n.down()
			}
		},
	} {
		for reason, spoil := range differences {
			h := newHost(t)
			all := h.plugAdapters(4)
			spoil(all[0])
			h.scrape("mismatched a0")
			trouble(h, all[1:])
			for range window {
				assert.Contains(t, h.observe().holding(), "a0 1 mismatched "+string(reason), name)
			}
		}
	}
}

func TestMismatchEndsWhenMostPeersHaveFollowed(t *testing.T) {
	h := newHost(t)
	all := h.plugAdapters(8)
	for i, want := range [][]string{{"mismatched a0"}, nil, nil, nil, {"recovered mismatched a0"}, nil, {"mismatched a7"}, {"recovered mismatched a7"}} {
		all[i].Identity.Value.Firmware = "2.0"
		h.scrape(want...)
	}
}

func TestOnlyPortThatIsNotDegradedIsNoMismatch(t *testing.T) {
	h := newHost(t)
	all := h.plugAdapters(4)
	h.quiet(2)
	for _, n := range all[1:] {
		n.gbps(200)
	}
	h.scrape("degraded a1", "degraded a2", "degraded a3")
	h.quiet(window)
}

func TestPlanesOfOneAdapterArePeers(t *testing.T) {
	for _, reason := range []model.Reason{model.ReasonNoLink, model.ReasonSpeed} {
		h := newHost(t)
		n := h.plugAdapters(1)[0]
		for number := 2; number <= 4; number++ {
			plane := *n.port
			plane.Number, plane.Role = number, model.OtherUplink
			n.Ports = append(n.Ports, plane)
		}
		n.Ports[0].Role, n.port = model.FirstUplink, &n.Ports[2]
		differences[reason](n)
		h.scrape("mismatched a0")
		assert.Equal(t, []string{"a0 3 mismatched " + string(reason)}, h.report.holding())
	}
}

func TestPortWithoutTheAddressThatItsPeersHave(t *testing.T) {
	linkLocal := netip.MustParseAddr("fe80::1")
	for kind, address := range map[string]string{"IPv4": "::ffff:10.0.0.1", "IPv6": "fd00::1"} {
		h := newHost(t)
		all, gids := h.plugAdapters(8), []netip.Addr{netip.MustParseAddr(address), linkLocal}
		for _, n := range all {
			n.ethernet(model.InterfaceUp).port.GIDs = gids
		}
		all[7].port.GIDs = gids[1:]
		h.scrape("mismatched a7")
		assert.Contains(t, h.detail(), "it has no "+kind+" address, and the other like ports have one")
		all[7].port.GIDs = gids
		h.scrape("recovered mismatched a7")

		for _, n := range all[1:] {
			n.port.GIDs = gids[1:]
		}
		h.quiet(window)
	}
}
