package health

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/saved"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// maxPending bounds the memories that wait to be recognised. Each host that an image has run on can add one.
const maxPending = 8

// memory is what a Monitor keeps for saving and restoring.
type memory struct {
	// pending has the memories of earlier runs that are not yet known to be this host's.
	pending []*saved.Memory
	// foreign names the host whose memory has been refused.
	foreign model.Optional[string]
	// stamp is the time that is saved. last is what was saved last, and encoded its JSON.
	stamp   time.Time
	last    *saved.Memory
	encoded []byte
}

// Restore takes a memory that Save has returned, and adds it to what the Monitor knows from
// the next snapshot on. That need not be the first, since a store may be locked for a while.
func (m *Monitor) Restore(data []byte) error {
	earlier, err := saved.Parse(data)
	if err != nil {
		return err
	}
	all := append([]*saved.Memory{earlier}, earlier.Undecided...)
	if slices.ContainsFunc(all, isDamaged) {
		return saved.ErrDamaged
	}
	for _, one := range all {
		one.Undecided = nil
		if len(one.Devices)+len(one.Lacks) > 0 && len(m.memory.pending) < maxPending {
			m.memory.pending = append(m.memory.pending, one)
		}
	}
	return nil
}

// Save returns what a later Monitor needs in order to go on from here. The result stays the
// same while the host is quiet, and must not be changed.
func (m *Monitor) Save(now time.Time) []byte {
	current := m.export(now)
	current.Undecided = slices.Clone(m.memory.pending)
	if !reflect.DeepEqual(current, m.memory.last) {
		m.memory.last = current
		m.memory.encoded, _ = json.Marshal(current) // It holds nothing that JSON cannot encode.
	}
	return m.memory.encoded
}

// stampPeriod is how often the saved time advances.
func (m *Monitor) stampPeriod() time.Duration {
	return m.cfg.FlapWindow / 4
}

// advanceStamp does so seldom, because the memory of a quiet host then need not be written.
func (m *Monitor) advanceStamp(now time.Time) {
	if now.Sub(m.memory.stamp) >= m.stampPeriod() {
		m.memory.stamp = now
	}
}

// recall adopts or refuses each pending memory, once a snapshot shows whose it is.
func (m *Monitor) recall(snap *model.Snapshot) {
	m.memory.pending = slices.DeleteFunc(m.memory.pending, func(earlier *saved.Memory) bool {
		ours := m.isOurs(earlier, snap)
		switch {
		case ours.Value:
			m.adopt(earlier, snap)
		case ours.Valid:
			m.memory.foreign = model.Some(earlier.Host)
		}
		return ours.Valid
	})
	if m.memory.foreign.Valid {
		snap.Problems = append(snap.Problems, model.Problem{
			Message: "The saved verdicts are those of another host, and are not used",
			Remedy:  "none; leave the storage directory out of images that are cloned", Advisory: true,
			Details: []model.Field{{Key: "host", Value: m.memory.foreign.Value}},
		})
	}
}

// isOurs tells this host's memory from one that came with a cloned image. One adapter in
// common proves it, since a host can boot under another name, and a clone under the same.
func (m *Monitor) isOurs(earlier *saved.Memory, snap *model.Snapshot) model.Optional[bool] {
	var remembered []string
	cards := map[string]bool{}
	for i := range earlier.Devices {
		if guid := earlier.Devices[i].GUID; guid != "" {
			remembered = append(remembered, guid)
			cards[cmp.Or(evidence.SlotOf(earlier.Devices[i].Address), guid)] = true
		}
	}
	listed := count(snap.Devices, func(d model.Device) bool { return d.IsAdapter() && d.GUID != "" })
	common := count(snap.Devices, func(d model.Device) bool { return slices.Contains(remembered, d.GUID) })
	sameName := earlier.Host == m.host.Name || isNameless(m.host.Name)
	// A host's only card may have been replaced, but hardly all of several.
	mayBeOurs := sameName && (listed == 0 || len(cards) == 1)
	switch {
	case common > 0:
		return model.Some(true)
	case len(remembered) == 0 || mayBeOurs && len(snap.Devices) > 0:
		return model.Some(sameName)
	case snap.Time.Before(m.awaitsDevicesUntil(snap)), listed == 0 && !sameName: // Its adapters may yet show.
		return model.Optional[bool]{}
	default:
		return model.Some(mayBeOurs)
	}
}

// isNameless reports whether a host has yet to be given its name.
func isNameless(host string) bool {
	return host == "localhost" || strings.HasPrefix(host, "localhost.")
}

func isDamaged(earlier *saved.Memory) bool {
	if earlier == nil {
		return true
	}
	for i := range earlier.Devices {
		for _, p := range earlier.Devices[i].Ports {
			for condition, v := range p.Verdicts {
				knownState := slices.Contains([]saved.State{saved.Suspected, saved.Shared, saved.Raised}, v.State)
				if !knownState || !slices.Contains(model.Conditions[:], model.Condition(condition)) || model.Advice[model.Reason(v.Reason)] == "" {
					return true
				}
			}
			if p.Number == model.AnyPort {
				return true
			}
		}
	}
	return false
}
