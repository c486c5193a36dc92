//go:build linux

package receiver

import (
	"encoding/binary"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/kmsg"
)

func lineOf(d *hosttest.Device, text string) kmsg.Record {
	return kmsg.Record{PCIAddress: filepath.Base(d.PCI.Path), Text: text}
}

// write adds a line to the kernel's log, for this receiver and for later ones.
func (w *wire) write(record kmsg.Record) {
	w.logged = append(w.logged, record)
	w.kmsg <- record
}

// faults returns the condition and the reason of each fault, by device.
func (w *wire) faults() map[string]string {
	faults := map[string]string{}
	for _, point := range w.scrape().Of("rdma.port.fault") {
		faults[point.Attributes["rdma.device.name"]] += point.Attributes["rdma.port.condition"] + ": " + point.Attributes["rdma.fault.reason"]
	}
	return faults
}

// startAfresh starts a receiver that remembers nothing.
func (w *wire) startAfresh(t *testing.T) {
	t.Helper()
	w.rig = nil
	w.start(t)
}

func TestLineOfMlx5GivesTheCauseThatItNames(t *testing.T) {
	for line, want := range map[string]struct{ event, fault string }{
		"dr_rule_rehash_copy_miss_list:343:(pid 1): Fatal error during resize": {},
		"Port module event[error]: module 0, Cable error, High Temperature":    {event: "check the airflow"},
		"Health issue observed, High temperature, severity(3) ERROR:":          {event: "check the airflow"},
		"TX timeout detected":    {event: "a send queue of its network interface has timed out"},
		"Fatal error 1 detected": {"has left the PCIe bus", "unresponsive: off_the_bus"},
	} {
		t.Run(line, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWire(t)
				w.write(lineOf(w.devices[0], line))
				if told := w.wait(0); want.event == "" {
					assert.Empty(t, told)
				} else {
					requireOne(t, told, want.event)
				}
				assert.Equal(t, want.fault, w.faults()["mlx5_0"])
			})
		})
	}
}

func TestFatalLineFromBeforeTheStartCountsForAPortThatIsNotActive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(t)
		dead, working := w.devices[0], w.devices[1]
		dead.Down(1)
		w.logged = []kmsg.Record{lineOf(dead, healthCompromised), lineOf(working, healthCompromised)}
		w.startAfresh(t)
		assert.Equal(t, 1, w.told, "the verdict is the only event")
		assert.Empty(t, w.run(10*time.Minute))
		want := map[string]string{"mlx5_0": "unresponsive: firmware_fault"}
		assert.Equal(t, want, w.faults())

		w.start(t)
		assert.Zero(t, w.told, "a restart repeats no event")
		assert.Equal(t, want, w.faults())

		dead.Set("ports/1/state", "4: ACTIVE").Set("ports/1/phys_state", "5: LinkUp")
		w.run(time.Minute)
		assert.Empty(t, w.faults())
	})
}

func TestBroadcomAdapterStaysUnresponsiveUntilItRegistersAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(t)
		register := func() *hosttest.Device {
			d := w.host.PCIDevice("bnxt_re0", "bnxt_en", "pci0000:80/0000:80:01.0/0000:81:00.0")
			d.Port(1)
			return d
		}
		adapter := register()
		w.run(time.Minute)

		w.write(lineOf(adapter, "bnxt_re_is_fw_stalled: FW STALL Detected. cmdq[0xe]=0x3 waited (102721 > 100000) msec active 1 "))
		require.Len(t, w.run(10*time.Minute), 2, "the driver's fault, and the verdict")
		want := map[string]string{"bnxt_re0": "unresponsive: firmware_fault"}
		assert.Equal(t, want, w.faults())

		w.startAfresh(t)
		assert.Equal(t, want, w.faults(), "the log alone tells of it")
		w.start(t)
		assert.Zero(t, w.told, "a restart repeats no event")
		stall := w.logged
		w.logged = nil
		w.start(t)
		assert.Empty(t, w.run(10*time.Minute))
		assert.Equal(t, want, w.faults(), "so does the store, once the log has lost the line")

		adapter.Unregister()
		register()
		w.logged = stall
		w.write(kmsg.Record{RDMADevice: "bnxt_re0", Text: "infiniband bnxt_re0: Device registered with IB successfully"})
		w.run(time.Minute)
		assert.Empty(t, w.faults())
		w.startAfresh(t)
		assert.Empty(t, w.faults(), "the line is from an earlier registration")
	})
}

// send sets what an optic sends on its lanes, in mW, and lets each receive enough. It warns at 0.8 and alarms at 1.6.
func (w *wire) send(milliwatts ...float64) {
	w.change(func() {
		for lane, value := range milliwatts {
			binary.BigEndian.PutUint16(w.eeprom[50+2*lane:], uint16(value*1e4))
			binary.BigEndian.PutUint16(w.eeprom[34+2*lane:], 6000)
		}
		binary.BigEndian.PutUint64(w.eeprom[3*128+192:], 16000<<48|500<<32|8000<<16|1000)
	})
}

func TestStrongSentLightIsHeldToTheAlarm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(t)
		w.send(0.76, 0.91, 0.74, 0.77)
		w.start(t)
		assert.Empty(t, w.run(5*time.Minute))
		assert.Empty(t, w.faults())
		w.send(0.76, 1.7, 0.74, 0.77)
		requireOne(t, w.run(2*time.Minute), "Lane 2 sent 2.3 dBm, above its limit of 2")
	})
}

func TestOpticWithoutMonitorsIsNotJudged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(t)
		w.change(func() { w.eeprom[22], w.eeprom[23] = 0xff, 0xff })
		w.light(-19)
		assert.Empty(t, w.run(5*time.Minute))
		assert.Len(t, w.scrape().Of("rdma.module.info"), 1)
		assert.Empty(t, w.scrape().Of("rdma.module.temperature"))
	})
}

func TestDarkLaneIsNamedWhenTheLinkIsDown(t *testing.T) {
	const named = "Lane 1 sends no light, while other lanes do. Module SN0042"
	for name, sudden := range map[string]bool{"before the fall": false, "with the fall": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWire(t)
				w.send(0.75, 0.75, 0.75, 0.75)
				w.run(2 * time.Minute)
				w.send(0.0001, 0.75, 0.75, 0.75)
				if !sudden {
					assert.Empty(t, w.run(2*time.Minute), "a link that works does not use that lane")
				}
				w.setLink(false, 1)
				told := w.wait(time.Second)
				requireOne(t, told, "is down")
				if !sudden {
					assert.Contains(t, told[0], named)
				}
				assert.Equal(t, named, w.scrape().One(t, "rdma.port.fault").Attributes["rdma.fault.cable"])
			})
		})
	}
}
