package capture

import (
	"errors"
	"io"
	"maps"
	"net/netip"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	pciDir       = "bus/pci/devices"
	interfaceDir = "class/net"
	pageSize     = 4096
)

// treeCopy finds the files of a sysfs that are to be captured. Finding them reaches no firmware.
type treeCopy struct {
	// tree is the sysfs of the network namespace that is being searched.
	tree *sysfs.Tree
	// structure has the directories and links, by paths that hold no links.
	structure map[string]entry
	// files has the files in the order of the tables.
	files []*treeFile
	known map[string]bool
	// devices has the names of the RDMA devices that were found.
	devices map[string]bool
}

type treeFile struct {
	tree   *sysfs.Tree
	name   string
	redact func(*redactor, string) string
}

// findFiles joins the host's sysfs with those of the pods that hold devices. A device has
// the same path in all of them. Where other paths collide, the host's file is kept.
func findFiles(reading Reading) *treeCopy {
	tree, snap := reading.Machine.Tree, reading.Snapshot
	c := &treeCopy{tree: tree, structure: map[string]entry{"class": {}}, known: map[string]bool{}, devices: map[string]bool{}}
	c.add(".", hostFiles)
	vendors := map[string]bool{}
	for _, dir := range c.expand(".", sysfs.ClassDir+"/*") {
		d := &model.Device{Name: path.Base(dir)}
		if at := slices.IndexFunc(snap.Devices, func(read model.Device) bool { return read.Name == d.Name }); at >= 0 {
			d = &snap.Devices[at]
		}
		c.addDevice(dir, d)
		vendors[c.vendorOf(tree.Locate(d.Name).Function)] = true
	}
	for i := range reading.Handles {
		vendors[c.vendorOf(reading.Handles[i].Function)] = true
	}
	// An adapter that has lost its RDMA device is found by its vendor.
	addresses, _ := os.ReadDir(tree.Abs(pciDir)) // A host may have no PCI.
	for _, address := range addresses {
		name := pciDir + "/" + address.Name()
		if vendor := c.vendorOf(name); vendor != "" && vendors[vendor] {
			c.addFunction(c.resolve(".", name))
		}
	}
	for _, gpu := range tree.GPUs() {
		c.addFunction(c.resolve(".", gpu))
	}
	for i := range reading.Handles {
		if h := &reading.Handles[i]; h.Tree != tree {
			c.tree = h.Tree
			c.addDevice(c.resolve(".", h.Dir()), &snap.Devices[i])
		}
	}
	return c
}

func (c *treeCopy) vendorOf(function string) string {
	vendor, _ := c.tree.Text(function + "/vendor")
	return vendor
}

func (c *treeCopy) addDevice(dir string, d *model.Device) {
	c.devices[d.Name] = dir != ""
	c.add(dir, deviceFiles)
	hasCounters := false
	for _, port := range c.expand(dir, "ports/*") {
		c.add(port, portFiles)
		// The snapshot lacks the many ports that stand for virtual functions.
		if slices.ContainsFunc(d.Ports, func(p model.Port) bool { return strconv.Itoa(p.Number) == path.Base(port) }) {
			c.add(port, portCounterFiles)
			hasCounters = hasCounters || c.tree.Exists(port+"/counters") || c.tree.Exists(port+"/hw_counters")
		}
	}
	// Where no port has counters, reading the device's own can crash the kernel.
	if hasCounters {
		c.add(dir, deviceCounterFiles)
	}
	function := c.resolve(".", c.tree.Locate(d.Name).Function)
	c.addFunction(function)
	if d.Answering && d.Kind == model.PhysicalFunction {
		c.add(function, sensorFiles)
	}
	for _, dir := range c.expand(dir, "device/net/*") {
		c.addInterface(dir)
	}
	for i := range d.Ports {
		c.addInterface(c.resolve(interfaceDir, d.Ports[i].Interface))
	}
	for _, link := range askableLinks(d) {
		c.add(c.resolve(interfaceDir, link.Interface), speedFiles)
		c.add(c.resolve(dir, "device/net/"+link.Interface), speedFiles)
	}
}

// askableLinks returns the links whose interfaces may be asked through the firmware. Such
// a request holds the lock for all network configuration, so its adapter must just have answered.
func askableLinks(d *model.Device) (links []*model.Link) {
	if !d.Answering {
		return nil
	}
	for _, link := range d.LocalLinks() {
		links = append(links, link)
	}
	return links
}

// once reports whether a path is there, and is being visited for the first time.
func (c *treeCopy) once(name string) bool {
	first := name != "" && !c.known[name]
	c.known[name] = true
	return first
}

func (c *treeCopy) addFunction(function string) {
	for _, dir := range append(sysfs.Bridges(function), function) {
		if !c.once(dir) {
			continue
		}
		c.resolve(pciDir, path.Base(dir))
		c.add(dir, functionFiles)
		for _, dir := range c.expand(dir, "net/*") {
			c.addInterface(dir)
		}
	}
	for _, bridge := range sysfs.Bridges(function) {
		if c.once(bridge + "/config") {
			c.addConfig(bridge)
		}
	}
}

// addConfig keeps nothing of a configuration space but ACS, since it also holds a serial number.
func (c *treeCopy) addConfig(bridge string) {
	switch acs, err := c.tree.ACS(bridge); {
	case err == nil:
		c.structure[bridge+"/config"] = entry{data: acs.Config()}
	case errors.Is(err, sysfs.ErrConfigHidden):
		c.structure[bridge+"/config"] = entry{data: make([]byte, sysfs.ConfigHeaderSize)}
	}
}

func (c *treeCopy) addInterface(dir string) {
	if !c.once(dir) {
		return
	}
	c.resolve(interfaceDir, path.Base(dir))
	c.add(dir, interfaceFiles)
	c.addInterface(c.resolve(dir, "master"))
	for _, member := range c.tree.Members(path.Base(dir)) {
		c.addInterface(c.resolve(interfaceDir, member))
	}
}

func (c *treeCopy) add(dir string, table []file) {
	for _, f := range table {
		for pattern := range strings.FieldsSeq(f.patterns) {
			for _, name := range c.expand(dir, pattern) {
				_, isStructure := c.structure[name]
				if f.redact != nil && !isStructure && c.once(name) {
					c.files = append(c.files, &treeFile{c.tree, name, f.redact})
				}
			}
		}
	}
}

// expand returns what matches a pattern below a directory, by paths that hold no links.
func (c *treeCopy) expand(dir, pattern string) (found []string) {
	if dir == "" {
		return nil
	}
	if pattern == "" {
		return []string{dir}
	}
	part, rest, _ := strings.Cut(pattern, "/")
	if !strings.ContainsAny(part, "*[") {
		return c.expand(c.resolve(dir, part), rest)
	}
	entries, _ := os.ReadDir(c.tree.Abs(dir)) // What cannot be listed cannot be read either.
	for _, e := range entries {
		if matches, _ := path.Match(part, e.Name()); matches {
			found = append(found, c.expand(c.resolve(dir, e.Name()), rest)...)
		}
	}
	return found
}

// resolve follows a path from a directory, and notes each directory and link on the way.
// It returns nothing if the path is absent or leaves the tree.
func (c *treeCopy) resolve(dir, name string) string {
	if dir == "" || name == "" {
		return ""
	}
	return c.follow(path.Join(dir, name), 0)
}

func (c *treeCopy) follow(name string, depth int) string {
	const maxLinks = 8
	if known, is := c.structure[name]; is && known.isDir() {
		return name
	}
	if !isInside(name) || depth > maxLinks {
		return ""
	}
	if parent := path.Dir(name); parent != "." {
		dir := c.follow(parent, depth)
		if dir == "" {
			return ""
		}
		name = dir + "/" + path.Base(name)
	}
	info, err := os.Lstat(c.tree.Abs(name))
	switch {
	case err != nil:
		return ""
	case info.IsDir():
		c.structure[name] = entry{}
	case info.Mode()&os.ModeSymlink != 0:
		target := c.tree.Follow(name)
		if _, known := c.structure[name]; !known && isInside(target) && target != name { // A copy may lack the target, whose name still counts.
			c.structure[name] = entry{target: target}
		}
		return c.follow(target, depth+1)
	}
	return name
}

// byDirectory returns the files in groups. Those of a directory mostly hang together.
func (c *treeCopy) byDirectory() (groups [][]*treeFile) {
	dirs := map[string][]*treeFile{}
	for _, f := range c.files {
		dirs[path.Dir(f.name)] = append(dirs[path.Dir(f.name)], f)
	}
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		groups = append(groups, dirs[dir])
	}
	return groups
}

// read returns a file's value, unless it has none that a reader would use.
func (f *treeFile) read() (value string, ok bool) {
	opened, err := os.Open(f.tree.Abs(f.name))
	if err != nil {
		return "", false
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(opened, pageSize))
	value = strings.Trim(string(data), " \t\r\n\x00")
	if errors.Is(err, syscall.EINVAL) && path.Base(f.name) == "carrier" { // The interface is set down.
		return "0", true
	}
	if gid, _ := netip.ParseAddr(value); gid.Is6() {
		id := gid.As16()
		return value, [8]byte(id[8:]) != [8]byte{} // Most of a GID table is unused.
	}
	return value, err == nil
}
