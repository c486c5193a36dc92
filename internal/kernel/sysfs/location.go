package sysfs

import (
	"cmp"
	"path"
	"regexp"
	"strconv"
	"strings"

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
}

// Virtual reports whether the device is a part of another.
func (l Location) Virtual() bool {
	return l.Physical != ""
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

// Locate follows a device's links. It opens none of its files.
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
	if physical, ok := t.follow(l.Function + "/physfn"); ok {
		l.Physical = physical
	} else if strings.Contains(path.Base(base), ".sf.") {
		l.Physical = l.Function
	}
	return l
}

// Parent returns the name of the RDMA device of a physical function. Under link
// aggregation, one device on the adapter's first function serves them all.
func (t *Tree) Parent(physical string) string {
	if names := functionDevices(t.Abs(physical)); len(names) > 0 {
		return Printable(names[0])
	}
	first := strings.TrimSuffix(physical, path.Ext(physical)) + ".0"
	if names := functionDevices(t.Abs(first)); len(names) > 0 && strings.Contains(names[0], "bond") {
		return Printable(names[0])
	}
	return ""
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

// LinkLimits returns the highest PCIe speed and width that a function and its
// slot both allow. With an error it also returns what it could read.
func (t *Tree) LinkLimits(function string) (link model.PCIeLimits, err error) {
	slot := path.Dir(function)
	read := func(name string, parse func([]byte) (int64, error)) (value int64) {
		text, failure := t.Text(name)
		if text != "" {
			value, failure = parse([]byte(text))
		}
		err = cmp.Or(err, failure)
		return value
	}
	limit := func(file string, parse func([]byte) (int64, error)) model.Optional[int64] {
		own, other := read(function+"/"+file, parse), read(slot+"/"+file, parse)
		if other == 0 {
			link.SlotUnknown, other = true, own
		}
		return model.Optional[int64]{Value: min(own, other), Valid: own != 0}
	}
	speed, lanes := limit("max_link_speed", ParseLinkSpeed), limit("max_link_width", ParseLinkWidth)
	link.SpeedLimit, link.LanesLimit = speed, lanes
	return link, err
}
