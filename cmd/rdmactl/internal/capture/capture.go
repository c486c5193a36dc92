package capture

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/kmsg"
	"github.com/otel-rdma/rdmareceiver/internal/machine"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/optics"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// maxLogLines is how many of the drivers' latest lines are kept.
const maxLogLines = 2000

// Options says what goes into a capture.
type Options struct {
	Redact bool
	// StatusFile is the collector's.
	StatusFile string
	// Rdmactl is the version of the program.
	Rdmactl string
}

// Reading is a machine, with the snapshot that has just been taken of it.
type Reading struct {
	Machine  *machine.Machine
	Snapshot *model.Snapshot
	// Handles has the way to each of the snapshot's devices, in the same order.
	Handles []inventory.Handle
	// LogRead says that the kernel's log was searched for fatal faults.
	LogRead bool
	// ReadModule is nil if modules cannot be read.
	ReadModule optics.ReadModule
}

// Capture is an archive, with what it lacks in words.
type Capture struct {
	Archive   []byte
	Devices   int
	Omissions []string
}

type capturer struct {
	*redactor
	Reading
	options  Options
	manifest manifest
	entries  map[string]entry
}

// Make captures a machine. A read that hangs is left behind on its goroutine.
func Make(reading Reading, options Options) (*Capture, error) {
	m, snap := reading.Machine, reading.Snapshot
	c := &capturer{
		redactor: newRedactor(!options.Redact), Reading: reading, options: options, entries: map[string]entry{},
		manifest: manifest{
			Version: Version, Time: snap.Time.UTC(), Rdmactl: options.Rdmactl, Redacted: options.Redact,
			Live: m.Kernel.Ethtool != nil, Interfaces: map[string]iface{},
			Boot: m.Boot.UTC().Truncate(time.Second), LogRead: reading.LogRead, Searched: snap.Searched,
		},
	}
	c.entries[hostnameFile] = entry{data: []byte(c.alias("host", machine.Hostname(m.Root)) + "\n")}

	found := findFiles(reading)
	tasks := c.addTree(found)
	for i := range snap.Devices {
		d := &snap.Devices[i]
		if !found.devices[d.Name] {
			c.omit("a device that left while it was read")
			continue
		}
		c.addDevice(d)
		if m.Kernel.Ethtool == nil {
			continue
		}
		if reading.Handles[i].Tree != m.Tree {
			if slices.ContainsFunc(d.Ports, func(p model.Port) bool { return len(p.Ethernet) > 0 }) {
				c.omit("the statistics of interfaces in pods and containers")
			}
			continue
		}
		for _, link := range askableLinks(d) {
			tasks = append(tasks, c.askInterface(link))
		}
		for j := range d.Ports {
			// The statistics of IPoIB have the bit errors of an InfiniBand link.
			if p := &d.Ports[j]; d.Answering && p.LinkLayer == model.LinkInfiniBand && len(p.Ethernet) > 0 {
				tasks = append(tasks, c.askStatistics(p.Interface))
			}
		}
	}
	if runTasks(tasks) > 0 {
		c.omit("some files, because their adapter did not answer in time")
	}
	if m.Tree.Live() {
		c.addKernelVersion()
		c.addStatus()
		c.addLog()
	} else {
		c.omit("the collector's status, the kernel's log and the modules' memory, which only a running host gives")
	}
	if snap.MayHideDevices() {
		c.omit("any devices in the network namespaces of pods and containers, which needs root")
	}
	described, err := json.MarshalIndent(c.manifest, "", "  ")
	if err != nil {
		return nil, err
	}
	c.entries[manifestFile] = entry{data: append(described, '\n')}
	archive, err := pack(c.entries, snap.Time)
	return &Capture{Archive: archive, Devices: len(c.manifest.Devices), Omissions: c.manifest.Omissions}, err
}

func (c *capturer) omit(what string) {
	if !slices.Contains(c.manifest.Omissions, what) {
		c.manifest.Omissions = append(c.manifest.Omissions, what)
	}
}

// addText adds what could be read of a text. Only an error's number is noted, since its words may hold a name.
func (c *capturer) addText(name, text string, err error, what string) {
	if text != "" {
		c.entries[name] = entry{data: []byte(text)}
	}
	var errno syscall.Errno
	switch {
	case errors.Is(err, fs.ErrPermission):
		c.omit(what + ", which needs root")
	case errors.As(err, &errno):
		c.omit(what + ": " + errno.Error())
	case err != nil:
		c.omit(what)
	}
}

// releaseNumber leaves out the rest of a kernel's name, where a site may have put its own.
var releaseNumber = lazy(`^\d+\.\d+\.\d+(-\d{1,4}\b)?`)

func (c *capturer) addKernelVersion() {
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease") // The version is only for people.
	c.manifest.Kernel = strings.TrimSpace(string(release))
	if c.options.Redact {
		c.manifest.Kernel = releaseNumber().FindString(c.manifest.Kernel)
	}
}

// addTree adds the directories and links, and returns the tasks that add the files.
func (c *capturer) addTree(found *treeCopy) (tasks []task) {
	for _, name := range slices.Sorted(maps.Keys(found.structure)) {
		e := found.structure[name]
		if e.target != "" {
			e.target = "sys/" + c.path(e.target)
		}
		c.entries["sys/"+c.path(name)] = e
	}
	for _, files := range found.byDirectory() {
		tasks = append(tasks, func(keep func(func())) {
			for _, f := range files {
				value, ok := f.read()
				keep(func() { // A long table of unused GIDs is progress too.
					if ok {
						c.addFile(f, value)
					}
				})
			}
		})
	}
	return tasks
}

func (c *capturer) addFile(f *treeFile, value string) {
	if c.options.Redact && value != "" {
		value = f.redact(c.redactor, value)
	}
	c.entries["sys/"+c.path(f.name)] = entry{data: []byte(value + "\n")}
}

func (c *capturer) workloadOf(w model.Workload) workload {
	return workload{Kind: w.Kind, Key: c.key(w.Kind, w.Name(nil)), Account: c.account(c.Snapshot.Accounts[w])}
}

func (c *capturer) addDevice(d *model.Device) {
	recorded := device{Name: c.name(d.Name), Owner: c.workloadOf(d.Owner), CountersFailed: d.CountersFailed}
	for i := range d.Ports {
		if d.Ports[i].StateFailed {
			recorded.FailedPorts = append(recorded.FailedPorts, d.Ports[i].Number)
		}
	}
	for _, report := range []model.Optional[model.DriverReport]{d.EarlierFatal, d.Fatal} {
		if report.Valid {
			recorded.Fatal = &fatal{Reason: report.Value.Reason, Meaning: report.Value.Meaning, Lasting: report.Value.Lasting}
		}
	}
	for i := range d.Users {
		u := user{workload: c.workloadOf(d.Users[i].Workload)}
		for j := range d.Ports {
			if d.Users[i].IsOn(d.Ports[j].Number) {
				u.Ports = append(u.Ports, d.Ports[j].Number)
			}
		}
		recorded.Users = append(recorded.Users, u)
	}
	c.manifest.Devices = append(c.manifest.Devices, recorded)
}

func (c *capturer) addStatus() {
	var data []byte
	s, err := status.Load(c.options.StatusFile)
	if err == nil {
		data, err = json.Marshal(c.status(s))
	}
	if err != nil {
		c.omit("the collector's status, whose file is missing or cannot be read")
		return
	}
	c.entries[statusFile] = entry{data: data}
}

// addLog adds the lines that the kernel has tied to one of the adapters.
func (c *capturer) addLog() {
	const what = "the kernel's log"
	snap := c.Snapshot
	if c.Machine.OpenLog == nil {
		c.addText(logFile, "", fs.ErrPermission, what)
		return
	}
	log, err := c.Machine.OpenLog()
	if err != nil {
		c.addText(logFile, "", err, what)
		return
	}
	defer log.Close()
	ours := map[string]bool{}
	for i := range snap.Devices {
		ours[snap.Devices[i].PCIAddress] = true
	}
	for _, f := range snap.BareFunctions {
		ours[f.Address] = true
	}
	var lines []string
	err = log.Replay(func(r kmsg.Record) {
		if r.RDMADevice != "" || r.PCIAddress != "" && ours[r.PCIAddress] {
			lines = append(lines, r.Text+"\n")
		}
	})
	c.addText(logFile, strings.Join(each(lines[max(0, len(lines)-maxLogLines):], c.text), ""), err, what)
}
