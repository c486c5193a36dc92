package sysfs

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Location is where a device sits in the machine. Its paths hold no links, and
// are the same in the sysfs of every network namespace.
type Location struct {
	// Base is the directory of the device that the RDMA device is built on, and
	// Driver the name of its driver. Software devices have neither.
	Base, Driver string
	// Function is the directory of the PCI function, if there is one.
	Function string
	// Physical is the directory of the physical function, for a virtual
	// function or subfunction.
	Physical string
	Kind     model.DeviceKind
}

// PCIAddress returns an address such as "0000:1a:00.0", or nothing.
func (l Location) PCIAddress() string {
	if l.Function == "" {
		return ""
	}
	return path.Base(l.Function)
}

var pciAddress = regexp.MustCompile(`^[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$`)

func isFunction(dir string) bool {
	return pciAddress.MatchString(path.Base(dir))
}

// Locate follows a device's links. Nothing that it reads reaches a driver.
func (t *Tree) Locate(device string) Location {
	dir, _ := t.follow(ClassDir + "/" + device)
	base, isLink := t.follow(dir + "/device")
	if !isLink && !t.Exists(base) {
		return Location{}
	}
	l := Location{Base: base}
	if driver, ok := t.follow(base + "/driver"); ok {
		l.Driver = Printable(path.Base(driver))
	}
	switch {
	case isFunction(base):
		l.Function = base
	case isFunction(path.Dir(base)): // An auxiliary device.
		l.Function = path.Dir(base)
	default:
		return l
	}
	switch physical, ok := t.follow(l.Function + "/physfn"); {
	case ok:
		l.Kind, l.Physical = model.VirtualFunction, physical
	case strings.Contains(path.Base(base), ".sf."):
		l.Kind, l.Physical = model.VirtualFunction, l.Function
	case drivers.Of(l.Driver, device).SubDevices && t.isSubDevice(base, device) && t.mainDevice(base) != device:
		l.Kind, l.Physical = model.SubDevice, l.Function
	case drivers.IsVirtualFunction(t.text(l.Function+"/vendor"), t.text(l.Function+"/device")):
		l.Kind = model.GuestFunction
	}
	return l
}

// Label returns a device's node GUID and board id, which its driver noted when it registered.
// A GUID of zeros is none.
func (t *Tree) Label(device string) (guid, board string) {
	guid = strings.ToLower(t.text(ClassDir + "/" + device + "/node_guid"))
	if strings.Trim(guid, "0:") == "" {
		guid = ""
	}
	return guid, t.text(ClassDir + "/" + device + "/board_id")
}

// isSubDevice reports whether a device of a function has neither a verbs device
// nor hardware counters.
func (t *Tree) isSubDevice(function, device string) bool {
	dir := function + "/infiniband/" + device
	return !t.Exists(dir+"/ports/1/hw_counters") && !slices.ContainsFunc(t.names(function+"/infiniband_verbs"), func(name string) bool {
		return t.text(function+"/infiniband_verbs/"+name+"/ibdev") == device
	})
}

// mainDevice returns the RDMA device of a PCI function, or nothing.
func (t *Tree) mainDevice(function string) string {
	names := functionDevices(t.Abs(function))
	if len(names) == 0 {
		return ""
	}
	return names[max(0, slices.IndexFunc(names, func(name string) bool { return !t.isSubDevice(function, name) }))]
}

// Parent returns the RDMA device that serves a physical function. For a bond or a
// multi-plane port, that is the one device on another function of the adapter.
func (t *Tree) Parent(physical string) string {
	if name := t.mainDevice(physical); name != "" {
		return Printable(name)
	}
	for number := range 8 {
		function := strings.TrimSuffix(physical, path.Ext(physical)) + "." + strconv.Itoa(number)
		if name := t.mainDevice(function); name != "" && !t.Exists(function+"/physfn") && t.serves(function, name, physical) {
			return Printable(name)
		}
	}
	return ""
}

// serves reports whether the device of one function has a port on the network
// interface of another, or on a bond that both are in.
func (t *Tree) serves(function, device, other string) bool {
	interfaces := t.names(other + "/net")
	if len(interfaces) == 0 {
		return strings.Contains(device, "bond") // The interfaces are in another namespace.
	}
	if bond := t.bondOf(other); bond != "" && bond == t.bondOf(function) {
		return true
	}
	ports := function + "/infiniband/" + device + "/ports"
	return slices.ContainsFunc(t.names(ports), func(port string) bool {
		return slices.Contains(interfaces, t.FirstInterface(ports+"/"+port))
	})
}

// NUMANode returns the node that a device is attached to, if the kernel names one.
func (t *Tree) NUMANode(l Location) (model.Optional[int], error) {
	dir := cmp.Or(l.Function, l.Base)
	if dir == "" {
		return model.Optional[int]{}, nil
	}
	text, err := t.Text(dir + "/numa_node")
	if text == "" {
		return model.Optional[int]{}, err
	}
	node, err := strconv.Atoi(text)
	if err != nil {
		return model.Optional[int]{}, errContent([]byte(text), "a node's number")
	}
	return model.Optional[int]{Value: node, Valid: node >= 0}, nil
}

// Uverbs returns the name of a device's verbs character device.
func (t *Tree) Uverbs(l Location, device string) string {
	if l.Base != "" {
		if name := uverbsIn(t.Abs(l.Base+"/infiniband_verbs"), device); name != "" {
			return name
		}
	}
	// A software device has only its entry in the class. rdmamap would read the
	// whole class once for each such device.
	t.mu.Lock()
	all := t.uverbs
	t.mu.Unlock()
	return all()[device]
}

func (t *Tree) listUverbs() map[string]string {
	const class = "class/infiniband_verbs"
	byDevice := map[string]string{}
	for _, name := range t.names(class) {
		byDevice[t.text(class+"/"+name+"/ibdev")] = Printable(name)
	}
	return byDevice
}
