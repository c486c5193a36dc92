//go:build linux

package receiver

import (
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
)

func TestRetransmitsAndTimeoutsOfEveryDriver(t *testing.T) {
	for _, c := range []struct {
		module string
		// counters rise by 1, 10, 100 and so on.
		counters              string
		retransmits, timeouts int64
	}{
		{"mlx5_core", "packet_seq_err implied_nak_seq_err local_ack_timeout_err roce_adp_retrans out_of_sequence", 1111, 100},
		{"mlx4_core", "sq_num_oos sq_num_to rq_num_oos", 11, 10},
		{"hfi1", "SeqNak RdmaSeq RcTimeOut", 111, 100},
		{"efa", "retrans_pkts retrans_timeout_events retrans_bytes", 1, 10},
		{"ice", "RTO RetransSegs", 10, 1},
	} {
		host := hosttest.New(t)
		port := host.PCIDevice("dev", c.module, "pci0000:00/0000:00:01.0").Port(1)
		for name := range strings.FieldsSeq(c.counters) {
			port.Set("hw_counters/"+name, "500000")
		}
		r := newRig(t, host.Root, "")
		assert.Zero(t, r.scrape().One(t, "rdma.port.retransmits").Value, c.module)
		rise := 1
		for name := range strings.FieldsSeq(c.counters) {
			port.Set("hw_counters/"+name, strconv.Itoa(500000+rise))
			rise *= 10
		}
		got := r.scrape()
		assert.Equal(t, c.retransmits, got.One(t, "rdma.port.retransmits").Value, c.module)
		assert.Equal(t, c.timeouts, got.One(t, "rdma.port.timeouts").Value, c.module)
	}
}

func TestSumLosesNothingWhenAPartWrapsFailsOrIsCleared(t *testing.T) {
	const part, other = "ports/1/hw_counters/packet_seq_err", "ports/1/hw_counters/roce_adp_retrans"
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0").Set(part, "4294967290")
	r := newRig(t, host.Root, "")
	first := r.scrape().One(t, "rdma.port.retransmits")
	for _, step := range []struct {
		file, value string
		want        int64
	}{{other, "100", 100}, {part, "4", 110}, {other, "garbled", 110}, {other, "101", 111}, {other, "5", 116}} {
		d.Set(step.file, step.value)
		got := r.scrape().One(t, "rdma.port.retransmits")
		assert.Equal(t, step.want, got.Value, step)
		assert.Equal(t, first.Start, got.Start)
	}
}

func TestErrorsOnTheWireMakeALinkFailing(t *testing.T) {
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0")
	d.VirtualFunction("vf")
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, host.Root, "", inBubble)
		for _, total := range []string{"29000", "29010", "29020"} {
			d.Set("ports/1/counters/port_rcv_errors", total)
			assert.Empty(t, faults(r.scrape()))
			time.Sleep(15 * time.Second)
		}
		d.Set("ports/1/counters/port_rcv_errors", "29030")
		got := r.scrape()
		assert.Equal(t, []string{"mlx5_0/1 failing receive_errors"}, faults(got))
		assert.EqualValues(t, 30, got.One(t, "rdma.port.errors", "error.type=receive").Value)
		assert.EqualValues(t, 1, got.One(t, "rdma.port.status", "vf", "failing").Value)
	})
}

func TestFallsHaveOneSumOnEveryDriver(t *testing.T) {
	host := hosttest.New(t)
	infiniBand := host.MLX5("ib")
	infiniBand.Set("ports/1/counters/link_downed", "40")
	infiniBand.VirtualFunction("vf")
	roce, _ := host.RoCE("roce", "eth0")
	r := newRig(t, host.Root, "")
	r.scrape()
	infiniBand.Set("ports/1/counters/link_downed", "42")
	roce.Down(1).Set("counters/link_downed", "1")
	got := r.scrape()
	assert.EqualValues(t, 2, got.One(t, "rdma.port.falls", "ib").Value)
	assert.EqualValues(t, 1, got.One(t, "rdma.port.falls", "roce").Value, "the state and the counter show one fall")
	assert.Len(t, got.Of("rdma.port.falls"), 2, "a function's link is its parent's")
}

func TestBroadcomsSymbolErrorsAreReadInTheRightOrder(t *testing.T) {
	host := hosttest.New(t)
	port := host.PCIDevice("bnxt_re0", "bnxt_en", "pci0000:00/0000:00:01.0").Port(1).Set("counters/symbol_error", "65279") // 0xfffe
	r := newRig(t, host.Root, "")
	r.scrape()
	port.Set("counters/symbol_error", "256") // 0x0001
	assert.EqualValues(t, 3, r.scrape().One(t, "rdma.port.errors", "error.type=symbol").Value)
}
