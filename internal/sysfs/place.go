package sysfs

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/otel-rdma/rdmareceiver/internal/devmap"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
)

// Place is where a device sits in the machine. Its paths hold no links, and
// are the same in the sysfs of every network namespace.
type Place struct {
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
func (p Place) Virtual() bool {
	return p.Physical != ""
}

// PCIAddress returns an address such as "0000:1a:00.0", or nothing.
func (p Place) PCIAddress() string {
	if p.Function == "" {
		return ""
	}
	return path.Base(p.Function)
}

var pciAddress = regexp.MustCompile(`^[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$`)

func isFunction(dir string) bool {
	return pciAddress.MatchString(path.Base(dir))
}

// Locate follows a device's links. It opens none of its files.
func (t *Tree) Locate(device string) Place {
	dir, _ := t.follow(ClassDir + "/" + device)
	base, isLink := t.follow(dir + "/device")
	if !isLink && !t.Exists(base) {
		return Place{}
	}
	t.Watch(base)
	p := Place{Base: base}
	if driver, ok := t.follow(base + "/driver"); ok {
		p.Driver = Printable(path.Base(driver))
	}
	switch {
	case isFunction(base):
		p.Function = base
	case isFunction(path.Dir(base)): // An auxiliary device.
		p.Function = path.Dir(base)
	default:
		return p
	}
	if physical, ok := t.follow(p.Function + "/physfn"); ok {
		p.Physical = physical
	} else if strings.Contains(path.Base(base), ".sf.") {
		p.Physical = p.Function
	}
	return p
}

// Parent returns the name of the RDMA device of a physical function. Under link
// aggregation, one device on the adapter's first function serves them all.
func (t *Tree) Parent(physical string) string {
	if names := devmap.Devices(t.Abs(physical)); len(names) > 0 {
		return Printable(names[0])
	}
	first := strings.TrimSuffix(physical, path.Ext(physical)) + ".0"
	if names := devmap.Devices(t.Abs(first)); len(names) > 0 && strings.Contains(names[0], "bond") {
		return Printable(names[0])
	}
	return ""
}

// NUMANode returns the node that a device is attached to.
func (t *Tree) NUMANode(p Place) snapshot.Optional[int] {
	for _, dir := range []string{p.Function, p.Base} {
		if dir == "" {
			continue
		}
		if node, err := strconv.Atoi(t.text(dir + "/numa_node")); err == nil && node >= 0 {
			return snapshot.Some(node)
		}
	}
	return snapshot.Optional[int]{}
}

// Uverbs returns the name of a device's verbs character device.
func (t *Tree) Uverbs(p Place, device string) string {
	if p.Base != "" {
		if name := devmap.Uverbs(t.Abs(p.Base+"/infiniband_verbs"), device); name != "" {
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
func (t *Tree) LinkLimits(function string) (link snapshot.PCIe, err error) {
	slot := path.Dir(function)
	t.Watch(slot)
	read := func(name string, parse func([]byte) (int64, error)) (value int64) {
		text, failure := t.Text(name)
		if text != "" {
			value, failure = parse([]byte(text))
		}
		err = cmp.Or(err, failure)
		return value
	}
	limit := func(file string, parse func([]byte) (int64, error)) snapshot.Optional[int64] {
		own, other := read(function+"/"+file, parse), read(slot+"/"+file, parse)
		if other == 0 {
			link.SlotUnknown, other = true, own
		}
		return snapshot.Optional[int64]{Value: min(own, other), Valid: own != 0}
	}
	speed, lanes := limit("max_link_speed", ParseLinkSpeed), limit("max_link_width", ParseLinkWidth)
	link.SpeedLimit, link.LanesLimit = speed, lanes
	return link, err
}

// NearestGPU returns the address of the GPU that shares the longest PCI path
// with a function, the lowest if several do. They share at least a root complex.
func (t *Tree) NearestGPU(function string) string {
	if function == "" {
		return ""
	}
	root := function
	for isFunction(root) {
		root = path.Dir(root)
	}
	t.mu.Lock()
	find := t.gpus[root]
	if find == nil {
		find = sync.OnceValue(func() []string { return t.gpusBelow(root) })
		t.gpus[root] = find
	}
	t.mu.Unlock()
	gpus := find()
	for dir := function; dir != root; {
		dir = path.Dir(dir)
		if i := slices.IndexFunc(gpus, func(gpu string) bool { return strings.HasPrefix(gpu, dir+"/") }); i >= 0 {
			return path.Base(gpus[i])
		}
	}
	return ""
}

// gpuVendors are NVIDIA, AMD, Intel and Habana. A display controller from any
// other vendor is the server's console.
var gpuVendors = []string{"0x10de", "0x1002", "0x8086", "0x1da3"}

func (t *Tree) gpusBelow(dir string) []string {
	const display, accelerator = "0x03", "0x12"
	var gpus []string
	for _, name := range t.names(dir) {
		child := dir + "/" + name
		if !isFunction(child) {
			continue
		}
		class := t.text(child + "/class")
		if (strings.HasPrefix(class, display) || strings.HasPrefix(class, accelerator)) &&
			slices.Contains(gpuVendors, t.text(child+"/vendor")) {
			gpus = append(gpus, child)
		}
		gpus = append(gpus, t.gpusBelow(child)...)
	}
	return gpus
}
