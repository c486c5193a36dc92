package sysfs

import (
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/Mellanox/rdmamap"
)

// rdmamapMu guards the process-wide variables from which rdmamap takes its
// paths. No call under it reaches a device's firmware.
var rdmamapMu sync.Mutex

// with runs query while one of rdmamap's variables points to dir.
func with(variable *string, dir string, query func() []string) []string {
	rdmamapMu.Lock()
	defer rdmamapMu.Unlock()
	old := *variable
	defer func() { *variable = old }()
	*variable = dir
	return query()
}

// portsOf returns the numbers of the ports of the device at a path, in order.
func portsOf(device string) []int {
	var ports []int
	for _, name := range with(&rdmamap.RdmaClassDir, filepath.Dir(device), func() []string {
		return rdmamap.GetPorts(filepath.Base(device))
	}) {
		if n, err := strconv.Atoi(name); err == nil && n >= 0 && strconv.Itoa(n) == name {
			ports = append(ports, n)
		}
	}
	slices.Sort(ports)
	return ports
}

// functionDevices returns the names of the RDMA devices of the PCI function at a path,
// in order.
func functionDevices(function string) []string {
	names := with(&rdmamap.PciDevDir, filepath.Dir(function), func() []string {
		return rdmamap.GetRdmaDevicesForPcidev(filepath.Base(function))
	})
	slices.Sort(names)
	return names
}

// uverbsIn returns the name of a device's verbs character device, if that is
// among those in dir. It opens every one of them, so dir should hold few.
func uverbsIn(dir, device string) string {
	paths := with(&rdmamap.RdmaUverbsDir, dir, func() []string {
		// Only verbs devices are wanted: keep rdmamap out of this machine's other classes.
		defer func(cm, mad, ucm string) {
			rdmamap.RdmaIbUcmDir, rdmamap.RdmaUmadDir, rdmamap.RdmaUcmDevice = cm, mad, ucm
		}(rdmamap.RdmaIbUcmDir, rdmamap.RdmaUmadDir, rdmamap.RdmaUcmDevice)
		rdmamap.RdmaIbUcmDir, rdmamap.RdmaUmadDir, rdmamap.RdmaUcmDevice = "", "", ""
		return rdmamap.GetRdmaCharDevices(device)
	})
	if len(paths) == 0 {
		return ""
	}
	return filepath.Base(paths[0])
}
