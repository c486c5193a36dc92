package health

import (
	"slices"
	"time"
)

const (
	// settleTime is how long a port may take to come up after a reload: it must
	// train its link, and on InfiniBand wait for the subnet manager.
	settleTime = time.Minute
	// maxRemoved bounds the removed devices that are remembered.
	maxRemoved = 2048
)

// sameHardware reports whether d is a new registration of old.
func (d *device) sameHardware(old *device) bool {
	switch {
	case d.address == "" || old.address == "":
		return d.name == old.name
	case d.parent != "" || old.parent != "": // Subfunctions share their parent's address.
		return d.address == old.address && d.name == old.name
	default:
		return d.address == old.address
	}
}

// inherit gives each new device what is known of its last registration, since
// reloading a driver repairs no cable.
func (m *Monitor) inherit(fresh []*device) {
	if len(fresh) == 0 {
		return
	}
	var unlisted []*device
	for _, d := range m.devices {
		if d.unseen > 0 {
			unlisted = append(unlisted, d)
		}
	}
	slices.SortFunc(unlisted, compareDevices)
	unlisted = append(unlisted, m.removed...)

	for _, d := range fresh {
		i := slices.IndexFunc(unlisted, func(old *device) bool { return !old.replaced && d.sameHardware(old) })
		if i < 0 {
			continue
		}
		old := unlisted[i]
		d.registered, d.unannounced, d.moved = true, true, d.owner != old.owner
		d.ports, d.saturated = old.ports, old.saturated
		old.ports, old.replaced = nil, true
		for _, p := range d.ports {
			// The reload itself is no fall.
			p.device, p.active, p.settleBy = d, false, m.now.Add(settleTime)
			p.flaps.skip()
		}
	}
}

// remember keeps removed devices for inherit. The oldest make way.
func (m *Monitor) remember(gone []*device) {
	m.removed = slices.DeleteFunc(append(m.removed, gone...), func(d *device) bool { return d.replaced })
	m.removed = slices.Delete(m.removed, 0, max(0, len(m.removed)-maxRemoved))
}

// settling reports whether p, which may be nil, is still coming up after a reload.
func (p *port) settling(now time.Time) bool {
	return p != nil && now.Before(p.settleBy)
}
