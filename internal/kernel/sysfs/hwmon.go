package sysfs

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Temperatures are those of one PCI function, in degrees Celsius.
type Temperatures struct {
	// Chip is the hottest of the adapter's own sensors.
	Chip, Module model.Optional[float64]
	// ModuleLimit is 0 if the module has none.
	ModuleLimit float64
}

// Temperatures reads the sensors of the PCI function in a directory. Each value is
// a command to the firmware. With an error it also returns what it could read.
func (t *Tree) Temperatures(function string) (found Temperatures, first error) {
	read := func(name string) float64 {
		text, err := t.Text(name)
		first = cmp.Or(first, err)
		millidegrees, _ := strconv.ParseInt(text, 10, 32) // A sensor that is absent or empty reads 0.
		return float64(millidegrees) / 1000
	}
	for _, monitor := range t.names(function + "/hwmon") {
		dir := function + "/hwmon/" + monitor + "/"
		for _, name := range t.names(dir) {
			sensor, isInput := strings.CutSuffix(name, "_input")
			if !isInput || !strings.HasPrefix(sensor, "temp") {
				continue
			}
			switch celsius := read(dir + name); {
			case celsius == 0: // mlx5 says so of a copper cable, and of no module at all.
			case strings.HasPrefix(strings.ToLower(t.text(dir+sensor+"_label")), "module"):
				found.Module, found.ModuleLimit = model.Some(celsius), read(dir+sensor+"_crit")
			case !found.Chip.Valid || celsius > found.Chip.Value:
				found.Chip = model.Some(celsius)
			}
		}
	}
	return found, first
}
