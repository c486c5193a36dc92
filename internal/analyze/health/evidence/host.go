// Package evidence keeps what a series of snapshots has shown of each device, port and
// link: falls, errors, pauses, sends and users. It judges nothing.
//
// [Host.Update] is the only writer of these histories, and package rules reads them.
// They are kept for every port, so a port that is no longer ignored is judged as if it
// never had been. All waiting is measured in time, and never in scrapes.
package evidence

import (
	"maps"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// StartTime is how long a port may take to come up after a boot, a reload or a
	// move. It must train its link, and on InfiniBand wait for the subnet manager.
	StartTime = time.Minute
	// MinPeers is how many like ports make a group that a host is built around.
	MinPeers = 4
)

// Limits are those of the receiver's `health` section.
type Limits struct {
	FlapWindow time.Duration
	FlapCount  int
	ErrorLimit int
	PauseLimit float64
}

// Expected is what health.expect asks of one port.
type Expected struct {
	Up bool
	// BitsPerSecond is 0 for any speed.
	BitsPerSecond int64
}

// Host has the evidence of all devices.
type Host struct {
	Limits
	// ExpectedOf says what the configuration asks of a device's port.
	ExpectedOf func(device *model.Device, port int) Expected
	// JustBooted says that the receiver started so soon after a boot that ports may
	// still have been coming up.
	JustBooted bool

	// Now is the time of the latest snapshot, and Ports has that snapshot's ports.
	Now   time.Time
	Ports []*Port

	devices map[model.DeviceKey]*Device
	pods    model.Pods
}

// Device returns what is known of a device, which is nothing at first.
func (h *Host) Device(key model.DeviceKey) *Device {
	if h.devices == nil {
		h.devices = map[model.DeviceKey]*Device{}
	}
	if h.devices[key] == nil {
		h.devices[key] = &Device{Key: key, host: h}
	}
	return h.devices[key]
}

// Len returns the number of devices that evidence is kept of.
func (h *Host) Len() int { return len(h.devices) }

// Since returns the time from t to the latest snapshot.
func (h *Host) Since(t time.Time) time.Duration { return h.Now.Sub(t) }

// Update takes a snapshot into the histories.
func (h *Host) Update(snap *model.Snapshot) {
	h.Now, h.pods = snap.Time, snap.Pods
	maps.DeleteFunc(h.devices, func(_ model.DeviceKey, d *Device) bool { return d.forgotten })
	for _, d := range h.devices {
		d.Read = nil
	}
	// Changes come first, so that a removal names those who used the device before.
	for _, c := range snap.Changes {
		h.Device(c.Key).change(c.Kind)
	}
	h.Ports = h.Ports[:0]
	for i := range snap.Devices {
		d := h.Device(snap.Devices[i].Key)
		d.update(&snap.Devices[i], snap)
		h.Ports = append(h.Ports, d.Ports...)
	}
	for _, d := range h.devices {
		if d.Read == nil {
			d.users.leave(h.Now, func(user) bool { return true })
		}
	}

	likePorts := map[string]int{}
	for _, p := range h.Ports {
		p.findLeader()
		p.updateLink()
		likePorts[p.Read.Group]++
	}
	for _, p := range h.Ports {
		p.updateTraffic()
		p.updateReliance(likePorts[p.Read.Group])
	}
}
