package collect

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"

	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/device"
	"github.com/otel-rdma/rdmareceiver/internal/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/guard"
	"github.com/otel-rdma/rdmareceiver/internal/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/problem"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
	"github.com/otel-rdma/rdmareceiver/internal/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

// sighting is a device as a listing found it.
type sighting struct {
	device.Target
	id    snapshot.DeviceID
	name  string
	owner workload.ID
}

// sightings joins what sysfs and netlink list of one view.
func sightings(view *device.View, entries []sysfs.Entry, indices map[string]nldev.Index, owner workload.ID) []sighting {
	devices := make([]sighting, 0, len(entries))
	for _, e := range entries {
		if e.Err == nil {
			index, ok := indices[e.Name]
			target := device.Target{View: view, Index: snapshot.Optional[nldev.Index]{Value: index, Valid: ok}}
			devices = append(devices, sighting{Target: target, id: e.ID, name: e.Name, owner: owner})
		}
	}
	return devices
}

func listIndices(conn *nldev.Conn) (map[string]nldev.Index, error) {
	devices, err := conn.Devices()
	indices := make(map[string]nldev.Index, len(devices))
	for _, d := range devices {
		indices[d.Name] = d.Index
	}
	return indices, err
}

// host lists the devices under root_path.
type host struct {
	opts *Options
	log  *zap.Logger
	view *device.View

	entries []sysfs.Entry
	epoch   int

	guard *guard.Guard
	// indices are netlink's for the devices in entries, or nil.
	indices   map[string]nldev.Index
	exclusive bool

	noDevices, badEntries, noNetlink, confined problem.Problem
}

func newHost(opts *Options, log *zap.Logger, budget *descriptors.Budget) *host {
	tree := sysfs.Open(filepath.Join(opts.Root, "sys"), budget)
	view := &device.View{Tree: tree, Host: tree}
	if tree.Live() {
		view.Ethtool = device.NewPool(ethtool.Open)
		if opts.Netlink {
			view.Netlink = device.NewPool(nldev.Dial)
		}
	}
	return &host{opts: opts, log: log, view: view, guard: guard.New(log)}
}

func (h *host) close() {
	h.view.Netlink.Close()
	h.view.Ethtool.Close()
	h.view.Tree.Close()
}

// listing is the host's devices in one scrape.
type listing struct {
	devices []sighting
	// complete says that the list could be read, and edited that files of a
	// copied tree have been replaced.
	complete, edited bool
	epoch            int
	// netlink says whether netlink answered, if it was asked.
	netlink snapshot.Optional[bool]
	// exclusive says that other namespaces may hold devices that are not listed.
	exclusive bool
}

func (h *host) list(ctx context.Context) listing {
	tree := h.view.Tree
	l := listing{edited: tree.Refresh()}
	entries, err := tree.Devices(h.opts.Wants.Devices.Allows)
	if !slices.Equal(entries, h.entries) {
		h.entries, h.indices = entries, nil
		h.epoch++
	}
	// Without the class there is no RDMA core, and opening a socket would load it.
	if h.view.Netlink != nil && err == nil {
		l.netlink = snapshot.Some(h.ask(ctx))
		l.exclusive = h.exclusive
	}
	l.complete = h.check(entries, err)
	l.devices, l.epoch = sightings(h.view, entries, h.indices, workload.Host), h.epoch
	return l
}

// check logs what is wrong with a listing, and reports whether it is complete.
func (h *host) check(entries []sysfs.Entry, err error) bool {
	tree := h.view.Tree
	path := zap.String("path", tree.Abs(sysfs.ClassDir))
	var bad []string
	complete := true
	for _, e := range entries {
		if e.Err != nil {
			bad = append(bad, sysfs.Printable(e.Name)+": "+e.Err.Error())
			complete = complete && (errors.Is(e.Err, fs.ErrNotExist) || errors.Is(e.Err, syscall.ENOTDIR))
		}
	}
	if bad != nil {
		h.badEntries.Warn(h.log, "Some entries of the RDMA class are no readable devices, and are skipped",
			"copy the whole of sys, or mount it, so that the links lead somewhere", path, zap.Strings("entries", bad))
	} else {
		h.badEntries.Clear(h.log)
	}

	switch {
	case errors.Is(err, fs.ErrNotExist) && !tree.Exists("."):
		h.noDevices.Warn(h.log, "No RDMA devices: root_path holds no sys directory",
			"set root_path to the directory that holds the host's sys and proc", path)
		return false
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		h.noDevices.Warn(h.log, "RDMA devices cannot be listed", "let the collector's user read the directory", zap.Error(err))
		return false
	case len(entries) == 0 && (!h.exclusive || h.opts.Limiter == nil): // Else they may all be in pods.
		h.noDevices.Inform(h.log, "No RDMA devices found; any that appear will be reported",
			"if there should be some, check the driver, root_path and the devices filter", path)
	default:
		h.noDevices.Clear(h.log)
	}
	return complete
}

// ask gets the namespace mode from netlink and, unless they are known, the
// devices' indices. It reports whether netlink answered.
func (h *host) ask(ctx context.Context) bool {
	ctx, cancel := share(ctx)
	defer cancel()
	needIndices := slices.ContainsFunc(h.entries, func(e sysfs.Entry) bool {
		_, known := h.indices[e.Name]
		return !known
	})
	err := context.DeadlineExceeded
	h.guard.Go(func(pass *guard.Pass) {
		var exclusive bool
		var indices map[string]nldev.Index
		failure := h.view.Netlink.Do(func(conn *nldev.Conn) (err error) {
			// Kernels before 5.2 do not know the request, and always share.
			if exclusive, err = conn.Exclusive(); err != nil && !errors.Is(err, syscall.EINVAL) {
				return err
			}
			if !needIndices {
				return nil
			}
			indices, err = listIndices(conn)
			return err
		})
		pass.Keep(func() {
			if err = failure; err == nil {
				h.exclusive = exclusive
				if needIndices {
					h.indices = indices
				}
			}
		})
	}, nil).Wait(ctx)

	if err != nil {
		h.indices = nil
		h.noNetlink.Warn(h.log, "RDMA netlink does not answer: counters come from sysfs, and workloads are not reported",
			"allow AF_NETLINK sockets in the collector's security profile, or set netlink.enabled to false", zap.Error(err))
		return false
	}
	h.noNetlink.Clear(h.log)
	return true
}

// advise logs, once for all devices, what running in a container hides.
func (h *host) advise(devices []*tracked) {
	var noCounterFiles, noInterface, noIndex, unsure bool
	for _, d := range devices {
		if d.seen.View == h.view {
			unsure = unsure || !d.result.Whole
			noCounterFiles = noCounterFiles || d.result.NoCounterFiles
			noIndex = noIndex || !d.seen.Index.Valid
			noInterface = noInterface || d.result.NoInterface
		}
	}
	switch {
	case noCounterFiles:
		h.confined.Inform(h.log, "This network namespace's sysfs has no counter directories: "+
			"hardware counters need netlink, and bytes, packets and link errors of mlx4 and mlx5 are missing",
			"run in the host's network namespace, or mount the host's /sys and set root_path")
	case noIndex && h.exclusive && h.indices != nil && len(h.indices) == 0:
		h.confined.Inform(h.log, "RDMA is in exclusive mode, and the host's devices are in another network namespace than the collector: "+
			"their workloads and ethtool statistics are missing", "run in the host's network namespace")
	case noInterface:
		h.confined.Inform(h.log, "The ports' network interfaces are in another network namespace: ethtool statistics are missing",
			"run in the host's network namespace, or set ethtool.enabled to false")
	case !unsure && len(devices) > 0:
		h.confined.Clear(h.log)
	}
}
