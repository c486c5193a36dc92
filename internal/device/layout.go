package device

import (
	"slices"
	"strconv"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/counter"
	"github.com/otel-rdma/rdmareceiver/internal/devmap"
	"github.com/otel-rdma/rdmareceiver/internal/guard"
)

// counterDirs has the directory of each kind of counter.
var counterDirs = map[counter.Dir]string{
	counter.Standard:       "counters",
	counter.PortHardware:   "hw_counters",
	counter.DeviceHardware: "hw_counters",
	counter.Extended:       "counters_ext",
}

// layOut finds out which ports and files the device has. Only the search for
// uplinks reaches firmware.
func (r *Reader) layOut() {
	r.Close()
	before := r.ports
	r.ports, r.counters, r.addressesDue = nil, nil, time.Time{}
	r.layoutDue, r.epoch = r.scrape.Now.Add(layoutInterval), r.scrape.Epoch

	var numbers []int
	r.learn("ports", func() error {
		r.tree.Watch(r.dir)
		r.tree.Watch(r.dir + "/ports")
		r.place = r.tree.Locate(r.name)
		r.driver = counter.DriverOf(r.place.Driver, r.name)
		if r.place.Virtual() {
			r.parent = r.target.Host.Parent(r.place.Physical)
			r.parentIsRead = r.parent != "" && r.wants.Devices.Allows(r.parent)
		}
		if numbers = devmap.Ports(r.tree.Abs(r.dir)); numbers == nil {
			_, err := r.tree.Files(r.dir + "/ports") // rdmamap does not say why.
			return err
		}
		return nil
	})
	// The kernel lists a new device before it has made all of its files.
	if r.layouts++; r.tree.Live() && (r.layouts == 1 || len(numbers) == 0) {
		r.layoutDue = time.Time{}
	}
	if r.driver == nil || !r.findUplinks(numbers) {
		return
	}

	var listings []counter.Listing
	ownView := false
	for _, number := range numbers {
		representor := r.uplinks != nil && !slices.Contains(r.uplinks, number)
		if representor && !r.wants.Representors {
			continue
		}
		p := r.newPort(number, representor)
		if i := slices.IndexFunc(before, func(old *port) bool { return old.number == number }); i >= 0 {
			p.addresses, p.layer, p.answered = before[i].addresses.Widened(), before[i].layer, before[i].answered
		}
		r.ports = append(r.ports, p)
		listings = append(listings, p.listing)
		ownView = ownView || p.hasCounterFiles()
	}
	// From another namespace's view, where ports have no counters, reading the
	// device's own crashes kernels that lack commit a1ecb30f9085.
	if ownView {
		for _, spec := range r.driver.PlanDevice(r.list("hw_counters"), listings, &r.wants.Counters) {
			r.counters = append(r.counters, r.counterFile("", spec))
		}
	}
	r.layOutPCIe()
}

// learn runs a step of layOut. If it fails, layOut runs again in the next scrape.
func (r *Reader) learn(op guard.Op, step func() error) (ok bool) {
	if ok = r.pass.Try(op, step); !ok {
		r.layoutDue = time.Time{}
	}
	return ok
}

// list returns the files in a directory of the device, or nil if there is none.
func (r *Reader) list(dir string) (names []string) {
	r.learn(guard.Op(dir), func() (err error) {
		names, err = r.tree.Files(r.dir + "/" + dir)
		return err
	})
	return names
}

func portDir(number int) string {
	return "ports/" + strconv.Itoa(number)
}

// port is what a Reader keeps of one port.
type port struct {
	*Reader
	number int
	// slot is the port's index in the Result.
	slot int
	dir  string
	portCounters
	portLink
	portEthernet
}

func (r *Reader) newPort(number int, representor bool) *port {
	p := &port{Reader: r, number: number, slot: len(r.ports), dir: portDir(number)}
	p.listing = counter.Listing{}
	for _, dir := range []counter.Dir{counter.Standard, counter.PortHardware, counter.Extended} {
		// A representor's counters directory repeats the uplink's.
		if !representor || dir == counter.PortHardware {
			p.listing[dir] = r.list(p.dir + "/" + counterDirs[dir])
		}
	}
	p.layOutCounters()
	p.layOutLink()
	return p
}
