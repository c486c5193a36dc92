// Package audit decides whether a node is ready for GPU jobs.
//
// [Describe] runs where the host is read, and adds a few reads to a snapshot. [Judge]
// then runs a table of pure checks. What the receiver's rules have judged is only relayed.
package audit

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// partitionSlots is how many partition keys are compared. Each costs a command to the firmware.
const partitionSlots = 8

// Node is all that the checks look at.
type Node struct {
	Status *status.Status
	// Ports has one entry for each of the status's links that is not ignored.
	Ports []Port
	// LogRead says that the kernel's log was searched for fatal faults.
	LogRead bool
	// MayHideDevices says that devices may be in pods that could not be looked into.
	MayHideDevices bool
	GPUs           int
	// Modules has those of GPUModules that are loaded, each with whether it is proprietary.
	Modules map[string]bool
}

// GPUModules are the kernel modules that decide whether GPUDirect has a route.
var GPUModules = []string{"nvidia", "nvidia_peermem", "nv_peer_mem", "amdgpu"}

// Port is a link, with what its status does not say.
type Port struct {
	Link status.Link
	// Card is the same for the functions of one adapter.
	Card string
	// Fatal is the meaning of the last fatal fault that its driver has logged.
	Fatal string
	PCIe  model.PCIe
	// OtherPaths are those of a socket-direct adapter's other functions.
	OtherPaths [][]model.PCIeHop
	// Errors is the count of the most frequent kind of error on the wire, which ErrorType names.
	Errors    model.Optional[int64]
	ErrorType string
	Falls     model.Optional[int64]
	// Subnet and Partitions are known only of an active InfiniBand port.
	Subnet, Partitions string
	HasAddress         bool
	PFC                model.Optional[uint8]
	// Notified says that the port has sent or handled a notification of congestion.
	Notified bool
	// IOMMU is the type of the function's group, "none" without one, and empty if unknown.
	IOMMU string
	// Bridges lie between the adapter and the GPUs on its PCIe switch.
	Bridges []Bridge
}

// Bridge is a port of a PCIe switch.
type Bridge struct {
	Address   string
	Redirects model.Optional[bool]
	NeedsRoot bool
}

func (p *Port) name() string { return fmt.Sprintf("%s port %d", p.Link.Device, p.Link.Number) }

func (p *Port) isUp() bool { return p.Link.State == status.StateActive }

// Describe returns the node that a snapshot and its status show. There is a handle for each
// of the snapshot's devices, since one that is in a pod is not in the host's tree.
func Describe(snap *model.Snapshot, s *status.Status, host *sysfs.Tree, handles []inventory.Handle, logRead bool) *Node {
	gpus := host.GPUs()
	n := &Node{Status: s, LogRead: logRead, MayHideDevices: snap.MayHideDevices(), GPUs: len(gpus), Modules: map[string]bool{}}
	for _, name := range GPUModules {
		if loaded, proprietary := host.Module(name); loaded {
			n.Modules[name] = proprietary
		}
	}
	indices := map[string]int{}
	for i := range snap.Devices {
		indices[snap.Devices[i].Name] = i
	}
	for i := range s.Links {
		link := &s.Links[i]
		d, handle := &snap.Devices[indices[link.Device]], &handles[indices[link.Device]]
		at := slices.IndexFunc(d.Ports, func(p model.Port) bool { return p.Number == link.Number })
		if at < 0 || link.Ignored {
			continue
		}
		read := &d.Ports[at]
		p := portOf(*link, d, read)
		p.OtherPaths = otherPaths(snap, d)
		p.readPeerPath(host, handle.Function, gpus)
		if d.Answering && p.isUp() && read.LinkLayer == model.LinkInfiniBand {
			p.readFabric(handle.Tree, read)
		}
		n.Ports = append(n.Ports, p)
	}
	return n
}

func portOf(link status.Link, d *model.Device, read *model.Port) Port {
	p := Port{Link: link, PCIe: d.PCIe, Card: strings.TrimSuffix(d.PCIAddress, path.Ext(d.PCIAddress))}
	p.Fatal = cmp.Or(d.Fatal.Value.Meaning, d.EarlierFatal.Value.Meaning)
	p.countErrors(read)
	p.HasAddress = slices.ContainsFunc(read.GIDs, func(gid netip.Addr) bool { return !gid.IsLinkLocalUnicast() })
	p.Notified = slices.ContainsFunc(read.Counters, func(c model.Counter) bool { return strings.Contains(c.Name, "cnp") && c.Value > 0 })
	if len(read.Links) > 0 {
		p.PFC = read.Links[0].PFC
	}
	return p
}

// countErrors takes the adapter's own counts, since the port's sums begin with the reading.
// Several counters can count one error or one fall, so the largest stands for all.
func (p *Port) countErrors(read *model.Port) {
	errs := func(kind string, count int64) {
		if !p.Errors.Valid || count > p.Errors.Value {
			p.Errors, p.ErrorType = model.Some(count), kind
		}
	}
	falls := func(count int64) { p.Falls = model.Some(max(p.Falls.Value, count)) }
	for _, c := range read.Counters {
		switch {
		case c.Name == model.LinkDowned:
			falls(c.Value)
		case c.Terms != nil && c.Terms[0].Sum >= model.FirstError:
			errs(model.ErrorTypes[c.Terms[0].Sum], c.Value)
		}
	}
	for _, c := range read.Ethernet {
		if c.Kind == model.LinkDowns {
			falls(c.Value)
		}
		if c.Kind == model.PHYErrors {
			errs(c.Name, c.Value)
		}
	}
	for i := range read.Links {
		if carrier := read.Links[i].CarrierFalls; carrier.Valid {
			falls(carrier.Value)
		}
	}
}

// otherPaths finds the functions of the same adapter that hang below another PCIe port.
func otherPaths(snap *model.Snapshot, d *model.Device) (paths [][]model.PCIeHop) {
	guid := d.Identity.Value.SysImageGUID
	if strings.Trim(guid, "0:") == "" || len(d.PCIe.Hops) == 0 {
		return nil
	}
	seen := map[string]bool{d.PCIe.Hops[0].Port: true}
	for i := range snap.Devices {
		other := &snap.Devices[i]
		if hops := other.PCIe.Hops; other.Identity.Value.SysImageGUID == guid && len(hops) > 0 && !seen[hops[0].Port] {
			seen[hops[0].Port] = true
			paths = append(paths, hops)
		}
	}
	return paths
}

func (p *Port) readFabric(tree *sysfs.Tree, read *model.Port) {
	if len(read.GIDs) > 0 {
		p.Subnet = netip.PrefixFrom(read.GIDs[0], 64).Masked().String()
	}
	var keys []string
	for slot := range partitionSlots {
		text, err := tree.Text(fmt.Sprintf("%s/%s/ports/%d/pkeys/%d", sysfs.ClassDir, p.Link.Device, read.Number, slot))
		if err != nil {
			return
		}
		const fullMember = 0x8000
		if key, _ := strconv.ParseUint(text, 0, 16); key&^fullMember != 0 {
			keys = append(keys, text)
		}
	}
	slices.Sort(keys)
	p.Partitions = strings.Join(keys, " ")
}

func (p *Port) readPeerPath(tree *sysfs.Tree, function string, gpus []string) {
	if function == "" {
		return
	}
	group, kind := tree.IOMMU(function)
	p.IOMMU = kind
	if group == "" {
		p.IOMMU = "none"
	}
	for _, dir := range bridgesBetween(function, gpus) {
		acs, err := tree.ACS(dir)
		p.Bridges = append(p.Bridges, Bridge{
			Address: path.Base(dir), Redirects: model.Optional[bool]{Value: acs.Redirects(), Valid: err == nil},
			NeedsRoot: errors.Is(err, sysfs.ErrConfigHidden),
		})
	}
}

// bridgesBetween returns the bridges below the lowest one that a function shares with a GPU.
func bridgesBetween(function string, gpus []string) (between []string) {
	above := sysfs.Bridges(function)
	for i, shared := range above {
		for _, gpu := range gpus {
			aboveGPU := sysfs.Bridges(gpu)
			if j := slices.Index(aboveGPU, shared); j >= 0 {
				between = slices.Concat(between, above[:i], aboveGPU[:j])
			}
		}
		if len(between) > 0 {
			break
		}
	}
	slices.Sort(between)
	return slices.Compact(between)
}
