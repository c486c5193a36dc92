package health

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// formatVersion is that of the memory that Save writes. Every later release must
// restore every earlier version: testdata has a file of each.
const formatVersion = 1

// memory is what outlasts a restart.
type memory struct {
	Version int       `json:"version"`
	Host    string    `json:"host"`
	Boot    time.Time `json:"boot"`
	// Time is that of a recent snapshot.
	Time    time.Time `json:"time"`
	Devices []*device `json:"devices"`
}

// stampPeriod is how often the saved time advances. Otherwise the memory of a
// quiet host does not change, and so need not be written.
func (m *Monitor) stampPeriod() time.Duration {
	return m.cfg.FlapWindow / 4
}

func (m *Monitor) allDevices() iter.Seq[*device] {
	return func(yield func(*device) bool) {
		for _, d := range m.devices {
			if !yield(d) {
				return
			}
		}
		slices.Values(m.remembered)(yield)
	}
}

// Save returns what a later Monitor needs in order to go on from here. It leaves
// out the virtual functions that have nothing to remember.
func (m *Monitor) Save() []byte {
	saved := memory{Version: formatVersion, Host: m.host.Name, Boot: m.host.Boot, Time: m.stamp}
	for d := range m.allDevices() {
		matters := func(p *port) bool {
			return len(p.Verdicts) > 0 || !d.Gone && (p.leader == nil || d.Owner != "" || len(d.users) > 0)
		}
		if d.Adapter || slices.ContainsFunc(d.Ports, matters) {
			saved.Devices = append(saved.Devices, d)
		}
	}
	slices.SortFunc(saved.Devices, func(a, b *device) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Address, b.Address))
	})
	data, _ := json.Marshal(saved) // It holds nothing that JSON cannot encode.
	return data
}

// Restore gives a new Monitor the memory that Save returned. After an error the
// Monitor remembers nothing.
func (m *Monitor) Restore(data []byte, now time.Time) error {
	var saved memory
	err := json.Unmarshal(data, &saved)
	switch {
	case saved.Version > formatVersion:
		return fmt.Errorf("the saved verdicts have format %d, and this release reads up to %d", saved.Version, formatVersion)
	case err != nil || saved.Version < 1 || slices.ContainsFunc(saved.Devices, isDamaged):
		return errors.Join(errors.New("the saved verdicts are damaged"), err)
	case saved.Host != m.host.Name:
		return fmt.Errorf("the saved verdicts are those of the host %q", saved.Host)
	}

	// The kernel works out the time of boot from a clock that is adjusted.
	rebooted := saved.Boot.Sub(m.host.Boot).Abs() > 5*time.Second
	undated := now.Sub(saved.Time) >= m.cfg.FlapWindow+m.stampPeriod()
	for _, d := range saved.Devices {
		if rebooted || undated {
			d.restart(time.Time{})
			d.PCIeErrors.Totals = nil
		}
		for _, p := range d.Ports {
			p.device, p.read = d, &model.Port{}
			if rebooted || undated { // What had only just begun may have been the shutdown, or be long over.
				maps.DeleteFunc(p.Verdicts, func(_ model.Condition, v *verdict) bool { return v.State == suspected })
			}
		}
	}
	m.remembered, m.stamp = saved.Devices, saved.Time
	return nil
}

func isDamaged(d *device) bool {
	return d == nil || slices.ContainsFunc(d.Ports, func(p *port) bool {
		if p == nil || slices.ContainsFunc(p.Links, func(l *link) bool { return l == nil || slices.Contains(slices.Collect(maps.Values(l.Counters)), nil) }) {
			return true
		}
		for c, v := range p.Verdicts {
			if v == nil || !slices.Contains(model.Conditions[:], c) || !slices.Contains([]state{suspected, shared, raised}, v.State) || model.Advice[v.Reason] == "" {
				return true
			}
		}
		return false
	})
}

// checkAdapters drops a memory that has none of the host's adapters. It came
// with an image that was cloned from another host of the same name.
func (m *Monitor) checkAdapters(snap *model.Snapshot) {
	if !m.checkedAdapters {
		var guids []string
		for i := range snap.Devices {
			if guid := guidOf(&snap.Devices[i]); guid != "" {
				guids = append(guids, guid)
			}
		}
		m.checkedAdapters = guids != nil
		known := count(m.remembered, func(d *device) bool { return d.GUID != "" })
		if m.foreign = guids != nil && known > 1 && !slices.ContainsFunc(m.remembered, func(d *device) bool { return slices.Contains(guids, d.GUID) }); m.foreign {
			m.remembered = nil
		}
	}
	if m.foreign {
		snap.Problems = append(snap.Problems, model.Problem{
			Message: "The saved verdicts are about other adapters than this host's, and are not used",
			Remedy:  "none; leave the storage directory out of images that are cloned", Normal: true,
		})
	}
}

// recall returns what is remembered of a device that this run sees for the first
// time. An adapter is known by its GUID, so that it may change its slot, and any
// device by its address or else its name.
func (m *Monitor) recall(seen *model.Device) *device {
	for key, d := range m.devices {
		if d.Gone && d.GUID != "" && d.GUID == guidOf(seen) {
			delete(m.devices, key)
			m.remembered = append(m.remembered, d)
		}
	}
	samePlace := func(d *device) bool {
		// Subfunctions and sub-devices have their parent's address.
		return d.Address == seen.PCIAddress && (d.Name == seen.Name || d.Adapter && isAdapter(seen) && d.Address != "")
	}
	sameGUID := func(d *device) bool { return d.GUID != "" && d.GUID == guidOf(seen) }
	for _, matches := range []func(*device) bool{func(d *device) bool { return samePlace(d) && sameGUID(d) }, sameGUID, samePlace} {
		if i := slices.IndexFunc(m.remembered, matches); i >= 0 {
			d := m.remembered[i]
			m.remembered = slices.Delete(m.remembered, i, i+1)
			if d.Registration != seen.ID.Inode {
				d.restart(time.Time{})
			}
			for _, p := range d.Ports {
				if !seen.AtStartUp {
					p.UpBy = m.now.Add(startTime)
				}
			}
			return d
		}
	}
	return &device{}
}
