package evidence

import (
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Device is the evidence of one device.
type Device struct {
	Key model.DeviceKey
	// Read is the device in the latest snapshot. It is nil if that lacks it.
	Read *model.Device
	// These are as they were when it was last listed. Registration tells whether its
	// counters have begun anew, and OwnerName whether it has moved.
	Name         string
	Kind         model.DeviceKind
	Owner        model.Workload
	OwnerName    string
	Registration uint64

	Ports      []*Port
	PCIeErrors PCIeErrors
	Fatal      Fatal
	Saturation Saturation
	// Victims were on the device when it was last removed.
	Victims  []string
	Accounts model.Accounts

	host   *Host
	users  users
	listed time.Time
	// forgotten has the device dropped, once the ends of its faults have been told.
	forgotten bool
	// listsQueuePairs says that this run has listed its queue pairs at least once.
	listsQueuePairs bool
}

// Port returns the port with a number, or nil.
func (d *Device) Port(number int) *Port {
	for _, p := range d.Ports {
		if p.Number == number {
			return p
		}
	}
	return nil
}

// NewPort returns a port of the device of which nothing is known. It is not yet among Ports.
func (d *Device) NewPort(number int) *Port {
	return &Port{Host: d.host, Device: d, Number: number, Read: &model.Port{Number: number}}
}

// IsInUse reports whether a pod owns the device, or a process has lately had it open.
func (d *Device) IsInUse() bool {
	return d.OwnerName != "" || len(d.users) > 0
}

func (d *Device) change(kind model.ChangeKind) {
	switch kind {
	case model.Removed:
		d.Victims = d.Workloads(d.listed.Add(time.Nanosecond))
		d.Accounts = d.host.AccountsOf(d.Victims)
	case model.Reloaded:
		d.Reload(d.host.Now.Add(StartTime))
	case model.Forgotten:
		d.forgotten = true
	case model.Added:
	}
}

// Reload is for a device that has registered again, and whose ports have until a time to
// come up. That repairs no cable, so the rest of its history stays. It is no fall either.
func (d *Device) Reload(upBy time.Time) {
	d.Fatal = Fatal{Report: model.DriverReport{Reason: d.Fatal.Report.Reason, Meaning: d.Fatal.Report.Meaning}, Stands: d.Fatal.Stands}
	d.ForgetCounters()
	for _, p := range d.Ports {
		p.UpBy = upBy
	}
}

// ForgetCounters disregards whatever the ports' counters have counted since their last reading.
func (d *Device) ForgetCounters() {
	for _, p := range d.Ports {
		p.State, p.Errors.Counters, p.Pauses, p.Sends = 0, nil, Pauses{}, Sends{}
		for _, l := range p.Links {
			l.Counters = [FallSources]*FallCounter{}
		}
	}
}

func (d *Device) update(read *model.Device, snap *model.Snapshot) {
	moved := false
	if d.listed.IsZero() || d.Owner != read.Owner {
		moved = d.OwnerName != ownerName(read.Owner)
		d.Owner, d.OwnerName = read.Owner, ownerName(read.Owner)
	}
	renamed := d.listed.IsZero() || d.Name != read.Name
	d.Read, d.listed = read, snap.Time
	d.Name, d.Kind, d.Registration = read.Name, read.Kind, read.ID.Inode
	d.listsQueuePairs = d.listsQueuePairs || read.QueuePairsListed
	d.users.update(read, snap, moved, snap.Time.Add(-d.host.FlapWindow))
	d.PCIeErrors.update(read.PCIe.Uncorrected, snap.Time)
	d.Fatal.update(read)
	d.Saturation.update(read.Counters)

	for _, p := range d.Ports {
		if moved { // That takes an interface down, which says nothing of the link.
			p.UpForOwner, p.UpBy, p.Falls = false, snap.Time.Add(StartTime), model.Total{}
		}
		if renamed {
			p.Expected = d.host.ExpectedOf(read, p.Number)
		}
	}
	d.updatePorts()
}

func ownerName(owner model.Workload) string {
	if owner == model.Host {
		return ""
	}
	return owner.String()
}

// updatePorts gives each port its reading, which is empty if the device's ports
// could not be listed.
func (d *Device) updatePorts() {
	if len(d.Read.Ports) == 0 {
		for _, p := range d.Ports {
			p.Read = &model.Port{Number: p.Number}
		}
		return
	}
	for _, p := range d.Ports {
		p.Read = nil
	}
	for i := range d.Read.Ports {
		read := &d.Read.Ports[i]
		p := d.Port(read.Number)
		if p == nil {
			p = d.NewPort(read.Number)
			d.Ports = append(d.Ports, p)
			p.Expected = d.host.ExpectedOf(d.Read, p.Number)
			if !d.Read.AtStartUp {
				p.UpBy = d.host.Now.Add(StartTime)
			}
		}
		p.Read = read
	}
	// In another mode, the device has other ports.
	d.Ports = slices.DeleteFunc(d.Ports, func(p *Port) bool { return p.Read == nil })
}
