//go:build linux

package receiver

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/emit/emittest"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/kmsg"
	"github.com/otel-rdma/rdmareceiver/internal/machine"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/cable"
	"github.com/otel-rdma/rdmareceiver/internal/source/kernellog"
	"github.com/otel-rdma/rdmareceiver/internal/source/linkwatch"
	"github.com/otel-rdma/rdmareceiver/internal/source/neighbors"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

const healthCompromised = "poll_health:801:(pid 0): device's health compromised - reached miss count"

// stream is a socket or a file that gives what a test sends.
type stream[T any] chan T

func (s stream[T]) Next() (value T, err error) {
	value, open := <-s
	if !open {
		err = io.EOF
	}
	return value, err
}

func (s stream[T]) Close() error { close(s); return nil }

// kernelLog has the lines from before a receiver's start, and gives it later ones.
type kernelLog struct {
	stream[kmsg.Record]
	earlier []kmsg.Record
}

func (l kernelLog) Replay(visit func(kmsg.Record)) error {
	for _, record := range l.earlier {
		visit(record)
	}
	return nil
}

type frames chan []byte

func (f frames) Next(ctx context.Context) ([]byte, error) {
	select {
	case frame := <-f:
		return frame, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (frames) Close() error { return nil }

// wire is a host with four RoCE ports, in a synctest bubble. The hardware behind
// the first port, eth0, is the test's to change. The lab tries the real kernel.
type wire struct {
	*rig
	host    *hosttest.Host
	devices []*hosttest.Device
	netdevs []hosttest.Dir
	links   stream[[]string]
	kmsg    stream[kmsg.Record]
	lldp    frames
	told    int
	// logged has the lines that a receiver finds in the kernel's log when it starts.
	logged []kmsg.Record

	mu      sync.Mutex
	trouble model.Reason
	blocks  int64
	pfc     uint8
	// eeprom is that of an SFF-8636 module.
	eeprom      [128 * 5]byte
	moduleErr   error
	moduleDelay time.Duration
	requests    map[string]int
}

// newWire starts a receiver on four ports. Call it within [synctest.Test].
func newWire(t *testing.T) *wire {
	t.Helper()
	w := &wire{host: hosttest.New(t), pfc: 1 << 3, requests: map[string]int{}}
	for i := range 4 {
		d, netdev := w.host.RoCE(fmt.Sprint("mlx5_", i), fmt.Sprint("eth", i))
		w.devices, w.netdevs = append(w.devices, d), append(w.netdevs, netdev.Set("mtu", "9000"))
	}
	w.eeprom[0] = 0x11
	copy(w.eeprom[196:], "SN0042")
	w.eeprom[22] = 40 // Its temperature shows that it has monitors.
	w.light(-2)
	binary.BigEndian.PutUint32(w.eeprom[3*128+180:], 30000<<16|501)
	w.start(t)
	return w
}

// start starts a receiver, which takes over the verdicts of the one before.
func (w *wire) start(t *testing.T) {
	t.Helper()
	before := w.rig
	w.links, w.kmsg, w.lldp, w.told = make(stream[[]string]), make(stream[kmsg.Record]), make(frames), 0
	w.rig = newRig(t, w.host.Root, "status_file: "+filepath.Join(t.TempDir(), "status.json"), inBubble, func(m *machine.Machine) {
		m.Boot = time.Now().Add(-24 * time.Hour).Truncate(24 * time.Hour)
		m.ListenLinks = func() (linkwatch.Listener, error) { return w.links, nil }
		m.OpenLog = func() (kernellog.Log, error) { return kernelLog{w.kmsg, w.logged}, nil }
		lldp := w.lldp
		m.ListenLLDP = func(iface string) (neighbors.Listener, error) { return map[string]frames{"eth0": lldp}[iface], nil }
		m.ReadModule = w.readModule
		m.Cables = &cable.Kernel{
			Trouble:             answer(w, "trouble", func() model.Reason { return w.trouble }, ""),
			UncorrectableBlocks: answer(w, "fec", func() model.Optional[int64] { return model.Some(w.blocks) }, model.Optional[int64]{}),
			PFCPriorities:       answer(w, "pfc", func() model.Optional[uint8] { return model.Some(w.pfc) }, model.Some[uint8](1<<3)),
		}
	})
	if before != nil {
		require.NoError(t, w.receiver.memory.monitor.Restore(before.receiver.memory.monitor.Save(time.Now())))
	}
	w.scrapeOnChanges()
	w.run(2 * time.Second)
}

func answer[T any](w *wire, kind string, ofFirst func() T, ofOthers T) func(string) (T, error) {
	return func(iface string) (T, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.requests[kind+" "+iface]++; iface == "eth0" {
			return ofFirst(), nil
		}
		return ofOthers, nil
	}
}

func (w *wire) readModule(iface string, page uint8, offset, length int) ([]byte, error) {
	if iface != "eth0" {
		return nil, syscall.EOPNOTSUPP
	}
	w.mu.Lock()
	data, delay, err := slices.Clone(w.eeprom[128*int(page)+offset:][:length]), w.moduleDelay, w.moduleErr
	if offset == 0 {
		w.requests["module"]++
	}
	w.mu.Unlock()
	time.Sleep(delay)
	return data, err
}

func (w *wire) change(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// light sets what lane 3 receives.
func (w *wire) light(dBm float64) {
	w.change(func() { binary.BigEndian.PutUint16(w.eeprom[38:], uint16(math.Round(1e4*math.Pow(10, dBm/10)))) })
}

func (w *wire) announce(name string) {
	w.lldp <- slices.Concat([]byte("\x02\x02\x07c\x04\x0d\x05Ethernet17/1\x06\x02\x00\x78\x0a"), []byte{byte(len(name))}, []byte(name))
	synctest.Wait()
}

// run scrapes for a time, at least twice and at most 15 s apart, and returns the new events.
func (w *wire) run(d time.Duration) []string {
	step := min(d/2, 15*time.Second)
	for range d / step {
		time.Sleep(step)
		w.scrape()
	}
	return w.wait(0)
}

// wait lets a time pass without a scrape, and returns the new events.
func (w *wire) wait(d time.Duration) (bodies []string) {
	time.Sleep(d)
	synctest.Wait()
	for _, logs := range w.events.AllLogs() {
		for _, resource := range logs.ResourceLogs().All() {
			for _, record := range resource.ScopeLogs().At(0).LogRecords().All() {
				bodies = append(bodies, record.Body().Str())
			}
		}
	}
	bodies, w.told = bodies[w.told:], len(bodies)
	return bodies
}

// setLink changes the first port as the kernel and the adapter would.
func (w *wire) setLink(up bool, falls int) {
	state := map[bool]string{true: "4: ACTIVE", false: "1: DOWN"}[up]
	w.devices[0].Set("ports/1/state", state).Set("ports/1/counters/link_downed", fmt.Sprint(falls))
	w.netdevs[0].Set("carrier_down_count", fmt.Sprint(falls))
	w.links <- []string{"veth7", "eth0"}
}

func requireOne(t *testing.T, events []string, part string) {
	t.Helper()
	require.Len(t, events, 1)
	require.Contains(t, events[0], part)
}

func TestFaultIsReportedAtOnceWithItsCauseAndItsCable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(t)
		w.announce("leaf-07")
		w.light(-19)
		requireOne(t, w.run(90*time.Second), "is failing: the light received on lane 3 is below the module's limit")

		w.change(func() { w.trouble = model.ReasonBadSignal })
		w.setLink(false, 1)
		assert.Equal(t, []string{"mlx5_0 port 1 is down: bad signal; clean or replace the cable or the optic. " +
			"Lane 3 received -19 dBm, below its limit of -13. Module SN0042, to leaf-07 Ethernet17/1"}, w.wait(time.Second))
		s, err := status.Read(w.receiver.cfg.StatusFile)
		require.NoError(t, err)
		assert.Equal(t, model.Down, s.Faults[0].Condition, "rdmactl knows at once too")

		assert.Empty(t, w.run(time.Hour))
		w.start(t)
		assert.Empty(t, w.run(time.Hour))
		assert.Len(t, w.scrape().Of("rdma.port.neighbor.info", "leaf-07"), 1, "the far end outlasts the link and a restart")

		w.light(-12.9)
		w.setLink(true, 1)
		requireOne(t, w.wait(time.Second), "is up")
		assert.Empty(t, w.run(5*time.Minute), "the light is too close to its limit")
		w.light(-3)
		requireOne(t, w.run(2*time.Minute), "no longer failing")
		w.run(time.Hour)
		assert.Empty(t, w.scrape().Of("rdma.port.neighbor.info"), "a link that is up and hears nothing has been recabled")
	})
}

func TestFallThatAnEarlyScrapeHasSeenCountsOnce(t *testing.T) {
	for _, gap := range []time.Duration{time.Second, 2 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			w := newWire(t)
			var told []string
			for fall := 1; fall <= 3; fall++ {
				assert.NotContains(t, strings.Join(told, ""), "flapping")
				w.setLink(false, fall)
				told = append(told, w.wait(gap)...)
				w.setLink(true, fall)
				told = append(told, w.wait(time.Second)...)
				assert.Empty(t, w.run(30*time.Second))
			}
			assert.Len(t, told, 7)
			assert.Contains(t, strings.Join(told, ""), "flapping")
		})
	}
}

func TestChangeOfTheMTUIsNoFall(t *testing.T) {
	for _, heard := range []bool{false, true} {
		t.Run(fmt.Sprint("heard=", heard), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWire(t)
				for i, netdev := range w.netdevs {
					netdev.Set("mtu", "4200").Set("carrier_down_count", "1")
					if heard {
						w.links <- []string{fmt.Sprint("eth", i)}
					}
				}
				assert.Empty(t, w.wait(time.Second))
				assert.Empty(t, w.run(time.Minute))
				w.netdevs[0].Set("carrier_down_count", "2")
				requireOne(t, w.run(time.Minute), "mlx5_0 port 1 bounced")
			})
		})
	}
}

func TestStormOfChangesCausesFewScrapes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(t)
		w.setLink(false, 1)
		for range 10_000 {
			w.links <- []string{"eth0"}
			time.Sleep(10 * time.Millisecond)
		}
		requireOne(t, w.wait(time.Second), "is down")
		assert.LessOrEqual(t, w.requests["trouble eth0"], 16)
	})
}

func TestDriversFatalReportIsRaisedAtOnceAndItsRepeatsAreSummedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(t)
		line := kmsg.Record{PCIAddress: filepath.Base(w.devices[0].PCI.Path), Text: "Fatal error 3 detected\x1b" + strings.Repeat("x", 1000)}
		w.kmsg <- kmsg.Record{PCIAddress: "0000:ff:00.0", Text: line.Text}
		w.kmsg <- line
		told := w.wait(0)
		requireOne(t, told, `mlx5_0 has a fault: the firmware has had a fatal error; look in the kernel log`)
		assert.Less(t, len(told[0]), 500)
		assert.NotContains(t, told[0], "\x1b")

		for range 1000 {
			w.kmsg <- line
		}
		requireOne(t, w.wait(time.Second), "is unresponsive: its driver reports that the firmware has had a fatal error")
		told = w.run(2 * time.Minute)
		require.Len(t, told, 2)
		assert.Contains(t, told[0], "no longer unresponsive")
		assert.Contains(t, told[1], "repeated that 1000 times")
	})
}

func TestSettingsAndErrorsOfACableFeedTheVerdicts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(t)
		w.netdevs[1].Set("mtu", "1500")
		requireOne(t, w.run(time.Minute), "mlx5_1 port 1 is mismatched: its MTU is 1500, and that of the other like ports is 9000")
		w.change(func() { w.pfc = 1<<3 | 1<<4 })
		requireOne(t, w.run(2*time.Minute), "it has PFC on priorities 3, 4, and the other like ports on priority 3")
		assert.InDelta(t, 3, w.requests["pfc eth0"], 1)

		var told []string
		for range 3 {
			w.change(func() { w.blocks += 10 })
			told = append(told, w.run(time.Minute)...)
		}
		requireOne(t, told, "mlx5_0 port 1 is failing")
		assert.EqualValues(t, 30, w.scrape().One(t, "rdma.port.errors", "fec_uncorrectable").Value)

		sensors := w.devices[2].PCI.Mkdir("hwmon/hwmon3")
		sensors.Set("temp1_label", "asic").Set("temp1_input", "61000").Set("temp2_label", "Module0").Set("temp2_input", "81000").Set("temp2_crit", "80000")
		requireOne(t, w.run(2*time.Minute), "The module is at 81 °C, above its limit of 80")
		assert.EqualValues(t, 61, w.scrape().One(t, "rdma.device.temperature").Value)
	})
}

func TestModuleIsReadOnceAMinuteAndItsReplacementIsNoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(t)
		assert.Empty(t, w.run(10*time.Minute), "three lanes are dark")
		assert.InDelta(t, 10, w.requests["module"], 1)
		assert.Len(t, w.scrape().Of("rdma.module.power"), 2)

		w.change(func() { w.moduleErr = syscall.EIO })
		assert.Empty(t, w.run(2*time.Minute))
		assert.Empty(t, w.scrape().Of("rdma.module.info"))
		w.change(func() { w.moduleErr, w.eeprom[201] = nil, '3' })
		w.start(t)
		assert.Equal(t, 1, w.told, "a restart between the two hides nothing")
		assert.Contains(t, w.events.AllLogs()[0].ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).Body().Str(), "SN0043 has replaced SN0042")
	})
}

func TestSlowModuleDelaysNoScrapeAndIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(t)
		w.change(func() { w.moduleDelay, w.requests["module"] = 20*time.Second, 0 })
		began := time.Now()
		assert.Empty(t, w.run(10*time.Minute))
		assert.Equal(t, 10*time.Minute, time.Since(began))
		assert.Equal(t, 1, w.requests["module"])
		assert.Equal(t, 1, w.log.FilterMessageSnippet("A module cannot be read").Len())
	})
}

func TestNeighborThatKeepsChangingItsNameMakesFewSeries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(t)
		names := map[string]bool{}
		for i := range 200 {
			w.announce(fmt.Sprint("name-", i))
			time.Sleep(30 * time.Second)
			for _, point := range w.scrape().Of("rdma.port.neighbor.info") {
				names[point.Attributes["rdma.neighbor.name"]] = true
			}
		}
		assert.Len(t, names, 4)
		w.announce("settled")
		w.announce("settled")
		assert.Len(t, w.scrape().Of("rdma.port.neighbor.info", "settled"), 1)
	})
}

func TestMissingPrivilegesAreSaidOnceAndAreNoFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := hosttest.New(t)
		host.RoCE("mlx5_0", "eth0")
		host.RoCE("mlx5_1", "eth1")
		r := newRig(t, host.Root, "status_file: "+filepath.Join(t.TempDir(), "status.json"), inBubble, func(m *machine.Machine) {
			m.OpenLog = func() (kernellog.Log, error) { return nil, syscall.EPERM }
			m.ListenLLDP = func(string) (neighbors.Listener, error) { return nil, syscall.EAFNOSUPPORT }
			m.ReadModule = func(string, uint8, int, int) ([]byte, error) { return nil, syscall.EPERM }
		})
		for range 20 {
			r.scrapeStatus()
		}
		problems := r.scrapeStatus().Problems
		for _, capability := range []string{"CAP_SYSLOG", "CAP_NET_ADMIN", "CAP_NET_RAW"} {
			assert.True(t, slices.ContainsFunc(problems, func(p status.Problem) bool { return p.Normal && strings.Contains(p.Remedy, capability) }), capability)
		}
		assert.Equal(t, 3, r.log.Len())
	})
}

func TestModuleIsKnownAtALongInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(t)
		w.light(-19)
		time.Sleep(time.Hour)
		assert.Len(t, w.scrape().Of("rdma.module.info"), 1, "a scrape has the module that was read after the one before")
		synctest.Wait()
		w.setLink(false, 1)
		requireOne(t, w.wait(time.Second), "Lane 3 received -19 dBm")
	})
}

func TestFaultOfAModuleOutlastsFailedReadsButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(t)
		w.devices[0].PCI.Mkdir("hwmon/hwmon0").Set("temp2_label", "Module0").Set("temp2_input", "40000")
		w.light(-19)
		requireOne(t, w.run(2*time.Minute), "is failing")
		w.change(func() { w.moduleErr = syscall.EIO })
		assert.Empty(t, w.run(12*time.Minute))
		requireOne(t, w.run(6*time.Minute), "no longer failing")
	})
}

func TestFaultGainsAFarEndThatIsHeardLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(t)
		w.light(-19)
		requireOne(t, w.run(2*time.Minute), "is failing")
		w.announce("leaf-07")
		assert.Contains(t, w.scrape().One(t, "rdma.port.fault").Attributes["rdma.fault.cable"], "Module SN0042, to leaf-07 Ethernet17/1")
	})
}

func TestFaultOfTheAdapterNamesNoCable(t *testing.T) {
	for name, spoil := range map[string]func(*wire){
		"pcie": func(w *wire) { w.devices[0].PCI.Set("current_link_width", "8") },
		"unresponsive": func(w *wire) {
			w.kmsg <- kmsg.Record{PCIAddress: filepath.Base(w.devices[0].PCI.Path), Text: "Fatal error 3 detected"}
			synctest.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWire(t)
				w.announce("leaf-07")
				w.scrape().One(t, "rdma.port.neighbor.info")
				spoil(w)
				var found emittest.Points
				for range 10 {
					found = append(found, w.scrape().Of("rdma.port.fault", name)...)
					w.wait(15 * time.Second)
				}
				require.NotEmpty(t, found)
				for _, point := range found {
					assert.NotContains(t, point.Attributes, "rdma.fault.cable")
				}
			})
		})
	}
}

func TestOnlyAFatalReportIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(t)
		for i, c := range [][2]string{{"Port module event: module 0, Cable unplugged", "WARN"}, {healthCompromised, "ERROR"}} {
			w.kmsg <- kmsg.Record{PCIAddress: filepath.Base(w.devices[0].PCI.Path), Text: c[0]}
			synctest.Wait()
			assert.Equal(t, c[1], w.events.AllLogs()[i].ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).SeverityText())
		}
	})
}
