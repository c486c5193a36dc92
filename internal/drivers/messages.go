package drivers

import (
	"regexp"
	"strings"
	"sync"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Effect is what a line of a driver says of its adapter.
type Effect int

// The effects of a line.
const (
	// NoEffect is that of nearly every line.
	NoEffect Effect = iota
	// Fault reports a fault.
	Fault
	// Cause reports a fault too, and explains a fatal one that has just been reported.
	Cause
	// Recovery says that the adapter works again, or that the driver is starting it anew.
	Recovery
	// Registration is a Recovery whose line has no PCI address.
	Registration
)

// message is a row of a driver's table.
type message struct {
	format
	effect Effect
	report model.DriverReport
}

func warning(text string, reason model.Reason, meaning string) message {
	return message{newFormat(text), Fault, model.DriverReport{Reason: reason, Meaning: meaning}}
}

func cause(text string, reason model.Reason, meaning string) message {
	return message{newFormat(text), Cause, model.DriverReport{Reason: reason, Meaning: meaning}}
}

func fatal(text string, reason model.Reason, meaning string) message {
	return message{newFormat(text), Fault, model.DriverReport{Reason: reason, Meaning: meaning, Fatal: true}}
}

// lasting is for a fault after which the driver refuses every command until the device registers again.
func lasting(text, meaning string) message {
	return message{newFormat(text), Fault, model.DriverReport{Reason: firmware, Meaning: meaning, Fatal: true, Lasting: true}}
}

func recovery(text string) message     { return message{format: newFormat(text), effect: Recovery} }
func registration(text string) message { return message{format: newFormat(text), effect: Registration} }

const (
	firmware = model.ReasonFirmwareFault

	noAnswer     = "a command to the firmware has timed out"
	stopped      = "the firmware has stopped"
	fatalError   = "the firmware has had a fatal error"
	notRecovered = "the firmware could not be recovered"
	offTheBus    = "the adapter has left the PCIe bus"
	tooHot       = "the adapter is too hot"
	weakSlot     = "its PCIe slot gives too little power"
	sendTimeout  = "a send queue of its network interface has timed out"
	queueClosed  = "the device takes no more commands"
)

// The formats are those of Linux 6.1 and 6.12, with a value filled in where it names
// the cause. The first row that matches counts. A command that merely fails is no
// fault: a monitor's own reads cause that.
var (
	mlx5Messages = []message{
		fatal("%s(0x%x) timeout. Will cause a leak of a command resource", firmware, noAnswer),
		fatal("cmd[%d]: %s(0x%x) Async, timeout. Will cause a leak of a command resource", firmware, noAnswer),
		fatal("%s(0x%x) No done completion", firmware, noAnswer),
		fatal("device's health compromised - reached miss count", firmware, stopped),
		// Sensor 1 finds that PCI reads give all ones, and sensor 2 that the PCI channel is offline.
		fatal("Fatal error 1 detected", model.ReasonOffTheBus, offTheBus),
		fatal("Fatal error 2 detected", model.ReasonOffTheBus, offTheBus),
		fatal("Fatal error %u detected", firmware, fatalError),
		fatal("PCI slot is unavailable", model.ReasonOffTheBus, offTheBus),
		fatal("health recovery flow aborted, PCI reads still not working", model.ReasonOffTheBus, offTheBus),
		fatal("health recovery failed", firmware, notRecovered),
		fatal("Driver is in error state. Unloading", firmware, notRecovered),
		cause("Health issue observed, High temperature, severity(%d) %s:", model.ReasonTemperature, tooHot),
		cause("Health issue observed, ICM fetch PCI %s, severity(%d) %s:", model.ReasonPCIe, "the adapter has had an error on PCIe"),
		warning("Health issue observed, %s, severity(%d) %s:", firmware, "the firmware has had an error"),
		warning("Port module event[error]: module %u, Cable error, High Temperature", model.ReasonTemperature, "the optic is too hot"),
		warning("Port module event[error]: module %u, Cable error, Power budget exceeded", model.ReasonPower, "the optic needs more power than the port gives"),
		warning("Port module event[error]: module %u, Cable error, One or more network ports have been powered down due to insufficient/unadvertised power on the PCIe slot", model.ReasonPower, weakSlot),
		warning("Port module event[error]: module %u, %s, %s", model.ReasonModule, "the cable or optic has an error"),
		warning("Port module event: module %u, Cable unplugged", model.ReasonNoCable, "the cable has been unplugged"),
		warning("High temperature on sensors with bit set %llx %llx", model.ReasonTemperature, "the adapter or its optic is too hot"),
		warning("Detected insufficient power on the PCIe slot (%uW).", model.ReasonPower, weakSlot),
		warning("TX timeout detected", firmware, sendTimeout),
		recovery("health recovery succeeded"),
		recovery("firmware version: %d.%d.%d"),
	}
	bnxtMessages = []message{
		lasting("FW STALL Detected. cmdq[%#x]=%#x waited (%d > %d) msec", stopped),
		lasting("rcfw timedout: cookie = %#x, %s", noAnswer),
		// These two are of Linux 6.1, whose RDMA driver does not come back after a reset.
		lasting("cmdq[%#x]=%#x timedout (%d)msec", noAnswer),
		lasting("Handle device stop call from L2 driver", queueClosed),
		fatal("Detected firmware fatal condition, initiating reset", firmware, fatalError),
		fatal("Fatal firmware reset event, data1: 0x%x, data2: 0x%x, min wait %u ms, max wait %u ms", firmware, fatalError),
		fatal("Firmware reset aborted", firmware, notRecovered),
		warning("Non-fatal firmware reset event, data1: 0x%x, data2: 0x%x, min wait %u ms, max wait %u ms", firmware, "the firmware has been reset"),
		warning("Chip temperature has gone above the %s thermal threshold!", model.ReasonTemperature, tooHot),
		warning("Pause Storm detected!", model.ReasonPausing, "the adapter has detected a pause storm"),
		warning("TX timeout detected, starting reset task!", firmware, sendTimeout),
		recovery("Solicited firmware reset event, data1: 0x%x, data2: 0x%x, min wait %u ms, max wait %u ms"),
		recovery("%s found at mem %lx, node addr %s"),
		registration("Device registered successfully"),
		registration("Device registered with IB successfully"),
		registration("Broadcom NetXtreme-C/E RoCE Driver"), // The module has been loaded.
	}
	efaMessages = []message{
		lasting("The device didn't send any completion for admin cmd %s(%d) status %d", noAnswer),
		lasting("The device sent a completion but the driver didn't receive any MSI-X interrupt for admin cmd %s(%d) status %d", noAnswer),
		lasting("Wait for completion (polling) timeout", noAnswer),
		lasting("Admin queue is closed", queueClosed),
		recovery("IB device registered"),
	}
	ionicMessages = []message{
		fatal("FW heartbeat stalled at %d", firmware, stopped),
		fatal("FW Down: Stopping LIFs", firmware, "the firmware is down"),
		fatal("FW Up: LIFs restart failed - err %d", firmware, notRecovered),
		warning("Tx Timeout triggered - txq %d", firmware, sendTimeout),
		recovery("FW heartbeat restored at %d"),
		recovery("FW Up: LIFs restarted"),
		recovery("%u.%03u Gb/s available PCIe bandwidth"), // The driver writes nothing else when it probes.
	}
)

// HasMessages reports whether any fault of the driver can be recognised in the kernel's log.
func (d *Driver) HasMessages() bool {
	return d.messages != nil
}

// Interpret returns what a line of the driver says. Only a Fault or a Cause has a report.
func (d *Driver) Interpret(line string) (Effect, model.DriverReport) {
	for _, m := range d.messages {
		if m.matches(line) {
			return m.effect, m.report
		}
	}
	return NoEffect, model.DriverReport{}
}

// format recognises the lines that one format of printk gives. The message must begin
// the line or follow a prefix that ends in a colon. Any text may follow it, since
// versions of a driver differ in the values that they append.
type format struct {
	// words is the longest fixed text. Only a line that has it pays for the pattern,
	// so a healthy host compiles hardly any.
	words   string
	pattern func() *regexp.Regexp
}

func newFormat(text string) format {
	var f format
	parts := []string{`(?:^|: )`}
	for text != "" {
		fixed, rest, hasValue := strings.Cut(text, "%")
		if len(fixed) > len(f.words) {
			f.words = fixed
		}
		parts = append(parts, regexp.QuoteMeta(fixed))
		if !hasValue {
			break
		}
		rest = strings.TrimLeft(rest, "#l0123456789")
		parts = append(parts, conversions[rest[0]])
		text = rest[1:]
	}
	f.pattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(strings.Join(parts, "")) })
	return f
}

var conversions = map[byte]string{'s': `.+`, 'd': `-?\d+`, 'u': `\d+`, 'x': `(?:0x)?[0-9a-f]+`}

func (f format) matches(line string) bool {
	return strings.Contains(line, f.words) && f.pattern().MatchString(line)
}
