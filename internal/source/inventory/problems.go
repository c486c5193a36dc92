package inventory

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

// checkListing reports what is wrong with the list of the host's devices, and
// whether it is complete. If searched is set, all devices may be in pods.
func (s *Source) checkListing(report *source.Report, err error, searched bool) (complete bool) {
	path := []model.Field{{Key: "path", Value: s.tree.Abs(sysfs.ClassDir)}}
	var bad []string
	complete = true
	for _, e := range s.entries {
		if e.Err != nil {
			bad = append(bad, sysfs.Printable(e.Name)+": "+e.Err.Error())
			complete = complete && (errors.Is(e.Err, fs.ErrNotExist) || errors.Is(e.Err, syscall.ENOTDIR))
		}
	}
	if bad != nil {
		report.Add(model.Problem{
			Message: "Some entries of the RDMA class are no readable devices, and are skipped",
			Remedy:  "copy the whole of sys, or mount it, so that the links lead somewhere",
			Subject: path, Details: []model.Field{{Key: "entries", Value: strings.Join(bad, "; ")}},
		})
	}

	switch {
	case errors.Is(err, fs.ErrNotExist) && !s.tree.Exists("."):
		report.Add(model.Problem{
			Message: "No RDMA devices: root_path holds no sys directory",
			Remedy:  "set root_path to the directory that holds the host's sys and proc",
			Subject: path,
		})
		return false
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		report.Add(model.Problem{
			Message: "RDMA devices cannot be listed",
			Remedy:  "let the collector's user read the directory",
			Subject: path, Details: model.ErrorDetails(err),
		})
		return false
	case len(s.entries) == 0 && !searched:
		report.Add(model.Problem{
			Message: "No RDMA devices found; any that appear will be reported",
			Remedy:  "if there should be some, check the driver, root_path and the devices filter",
			Subject: path, Normal: true,
		})
	}
	return complete
}

func (s *Source) checkNetlink(report *source.Report, err error, exclusive bool) {
	report.SetUp(model.SourceNetlink, s.indices != nil && err == nil)
	switch {
	case err != nil:
		report.Add(model.Problem{
			Message: "RDMA netlink does not answer: counters come from sysfs, and workloads are not reported",
			Remedy:  "allow AF_NETLINK sockets in the collector's security profile, or set netlink.enabled to false",
			Details: model.ErrorDetails(err),
		})
	case exclusive && s.indices != nil && len(s.indices) == 0 && len(s.entries) > 0:
		report.Add(model.Problem{
			Message: "RDMA is in exclusive mode, and the host's devices are in another network namespace than the collector: " +
				"their workloads and ethtool statistics are missing",
			Remedy: "run in the host's network namespace", Normal: true,
		})
	}
}
