package drivers

import (
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// message is a row of a driver's table of faults. The text around the fragment
// varies between versions of the driver.
type message struct {
	fragment string
	model.DriverReport
}

func fatal(fragment, meaning string) message {
	return message{fragment, model.DriverReport{Reason: model.ReasonFirmwareFault, Meaning: meaning, Fatal: true}}
}

func warning(fragment string, reason model.Reason, meaning string) message {
	return message{fragment, model.DriverReport{Reason: reason, Meaning: meaning}}
}

const (
	noAnswer   = "a command to the firmware has timed out"
	fatalError = "the firmware has had a fatal error"
)

// The first row that matches counts. A command that merely fails is no fault:
// a monitor's own reads cause that.
var (
	mlx5Messages = []message{
		fatal("Will cause a leak of a command resource", noAnswer),
		fatal("No done completion", noAnswer),
		fatal("health compromised", "the firmware has stopped"),
		fatal("Fatal error", fatalError),
		fatal("health recovery failed", "the firmware could not be recovered"),
		fatal("PCI slot is unavailable", "the adapter has left the PCIe bus"),
		warning("Health issue observed", model.ReasonFirmwareFault, "the firmware has had an error"),
		warning("Port module event[error]", model.ReasonModule, "the cable or optic has an error"),
		warning("Cable unplugged", model.ReasonNoCable, "the cable has been unplugged"),
		warning("High temperature on sensors", model.ReasonTemperature, "the adapter or its optic is too hot"),
		warning("Detected insufficient power on the PCIe slot", model.ReasonPower, "its PCIe slot gives too little power"),
	}
	bnxtMessages = []message{
		fatal("FW STALL Detected", "the firmware has stopped"),
		fatal("rcfw timedout", noAnswer),
		fatal("Detected firmware fatal condition", fatalError),
		warning("firmware reset event", model.ReasonFirmwareFault, "the firmware has been reset"),
		warning("Pause Storm detected!", model.ReasonPausing, "the adapter has detected a pause storm"),
	}
	efaMessages = []message{
		fatal("didn't send any completion for admin cmd", noAnswer),
		fatal("Admin queue is closed", "the device takes no more commands"),
	}
	ionicMessages = []message{
		fatal("FW heartbeat stalled", "the firmware has stopped"),
		fatal("FW Down:", "the firmware is down"),
	}
)

// HasMessages reports whether any fault of the driver can be recognised in the kernel's log.
func (d *Driver) HasMessages() bool {
	return d.messages != nil
}

// ReportIn returns the fault that a line of the driver reports, if it reports one.
func (d *Driver) ReportIn(line string) (model.DriverReport, bool) {
	for _, m := range d.messages {
		if strings.Contains(line, m.fragment) {
			return m.DriverReport, true
		}
	}
	return model.DriverReport{}, false
}
