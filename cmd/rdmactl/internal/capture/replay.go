package capture

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/machine"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/cable"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

func parseManifest(data []byte) (*manifest, error) {
	if status.CountValues(data) > status.MaxValues {
		return nil, fmt.Errorf("%s has more values than the limit of %d", manifestFile, status.MaxValues)
	}
	var m manifest
	err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &m) // An editor may have added the mark.
	switch {
	case m.Version > Version:
		return nil, fmt.Errorf("the capture has format %d, and this rdmactl reads up to %d", m.Version, Version)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged: %w", manifestFile, err)
	case m.Version < 1 || m.Time.IsZero():
		return nil, fmt.Errorf("%s is damaged: it lacks its version or time", manifestFile)
	}
	return &m, nil
}

// Recording is the source of what a capture knows of devices beyond their files. It runs last.
type Recording struct{ manifest *manifest }

// Replay has a machine answer from the capture that was unpacked at its root. It
// returns nil if there is none.
func Replay(m *machine.Machine) (*Recording, error) {
	if m.Tree.Live() {
		return nil, nil
	}
	data, err := os.ReadFile(filepath.Join(m.Root, manifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	recorded, err := parseManifest(data)
	if err != nil {
		return nil, err
	}
	// Without its devices' links, a capture would show a smaller host, and perhaps a healthy one.
	for _, d := range recorded.Devices {
		if info, err := os.Stat(m.Tree.Abs(sysfs.ClassDir + "/" + d.Name)); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("the capture is damaged: it lacks the device %.80q, as it does after a copy that loses symbolic links", d.Name)
		}
	}
	m.Boot = time.Now().Add(-recorded.Time.Sub(recorded.Boot))
	of := recorded.Interfaces
	if recorded.Live {
		m.Kernel.Ethtool = func() (ethtool.Socket, error) { return statisticFiles(filepath.Join(m.Root, ethtoolDir)), nil }
		m.Cables = &cable.Kernel{
			Trouble:             func(name string) (model.Reason, error) { return of[name].Trouble, nil },
			UncorrectableBlocks: func(name string) (model.Optional[int64], error) { return optionalOf(of[name].UncorrectableBlocks), nil },
			PFCPriorities:       func(name string) (model.Optional[uint8], error) { return optionalOf(of[name].PFC), nil },
		}
	}
	return &Recording{recorded}, nil
}

// Time returns when the capture was made.
func (r *Recording) Time() time.Time { return r.manifest.Time }

// LogRead reports whether the kernel's log was searched for fatal faults.
func (r *Recording) LogRead() bool { return r.manifest.LogRead }

// Name implements source.Source.
func (*Recording) Name() string { return "capture" }

// Needed implements source.Source.
func (*Recording) Needed(source.Enabled) bool { return true }

// Start implements source.Source.
func (*Recording) Start(source.Settings) error { return nil }

// Shutdown implements source.Source.
func (*Recording) Shutdown() {}

// Collect implements source.Source.
func (r *Recording) Collect(_ context.Context, snap *model.Snapshot) source.Report {
	snap.Accounts, snap.Searched = map[model.Workload]model.Account{}, r.manifest.Searched
	for i := range snap.Devices {
		d := &snap.Devices[i]
		if at := slices.IndexFunc(r.manifest.Devices, func(recorded device) bool { return recorded.Name == d.Name }); at >= 0 {
			r.manifest.Devices[at].restore(d, snap.Accounts)
		}
	}
	return source.Report{}
}

func (recorded *device) restore(d *model.Device, accounts map[model.Workload]model.Account) {
	d.CountersFailed = d.CountersFailed || recorded.CountersFailed
	for i := range d.Ports {
		if p := &d.Ports[i]; slices.Contains(recorded.FailedPorts, p.Number) {
			p.State, p.StateFailed, d.Answering = model.Optional[model.PortState]{}, true, false
		}
	}
	if f := recorded.Fatal; f != nil {
		d.EarlierFatal = model.Some(model.DriverReport{Reason: f.Reason, Meaning: f.Meaning, Fatal: true, Lasting: f.Lasting})
	}
	d.Owner = recorded.Owner.restore(accounts)
	d.Users, d.UsersListed = nil, true
	for _, u := range recorded.Users {
		usage := model.Usage{Workload: u.restore(accounts)}
		for _, port := range u.Ports {
			usage.QueuePairs = append(usage.QueuePairs, model.QueuePairCount{Port: port})
		}
		d.Users = append(d.Users, usage)
	}
}

func (recorded *workload) restore(accounts map[model.Workload]model.Account) model.Workload {
	w := model.Workload{Kind: recorded.Kind, Key: recorded.Key}
	accounts[w] = recorded.Account
	return w
}

// statisticFiles is an ethtool.Socket that answers from a directory. Each file has the
// line "driver: NAME", and then a line "NAME: VALUE" for each statistic.
type statisticFiles string

// The sizes of the kernel's names and values of statistics.
const (
	nameSize  = 32
	valueSize = 8
)

func (dir statisticFiles) read(iface string) (driver string, names, values []byte) {
	data, _ := os.ReadFile(filepath.Join(string(dir), filepath.Base(iface)+".txt")) // Without it, the interface has no statistics.
	first, rest, _ := strings.Cut(string(data), "\n")
	for line := range strings.Lines(rest) {
		at := strings.LastIndex(line, ":")
		value, err := strconv.ParseUint(strings.TrimSpace(line[at+1:]), 10, 64)
		if at < 0 || err != nil {
			continue
		}
		var name [nameSize]byte
		copy(name[:], line[:at])
		names = append(names, name[:]...)
		values = binary.NativeEndian.AppendUint64(values, value)
	}
	return strings.TrimSpace(strings.TrimPrefix(first, "driver:")), names, values
}

func (dir statisticFiles) Info(iface string) (driver string, n int, err error) {
	driver, _, values := dir.read(iface)
	return driver, len(values) / valueSize, nil
}

func (dir statisticFiles) Names(iface string, _ int) ([]byte, error) {
	_, names, _ := dir.read(iface)
	return names, nil
}

func (dir statisticFiles) Values(iface string, _ int) ([]byte, error) {
	_, _, values := dir.read(iface)
	return values, nil
}

func (statisticFiles) Close() error { return nil }
