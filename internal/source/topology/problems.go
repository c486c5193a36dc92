package topology

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/otel-rdma/rdmareceiver/internal/ibnetdiscover"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// fileProblem says why the file cannot be used. It is advisory, because one file serves
// all hosts, and no verdict depends on it.
func fileProblem(path string, err error) model.Problem {
	what, remedy := "cannot be read", "check its path and its file system"
	switch {
	case errors.Is(err, fs.ErrPermission):
		remedy = "let every user read the file and enter its directories, and keep it out of /home, which the packaged service cannot enter"
	case errors.Is(err, fs.ErrNotExist):
		what, remedy = "does not exist", "write the output of ibnetdiscover to it, as otelcol-rdma-topology.timer does, or correct infiniband.topology_file"
	case errors.Is(err, errNotAFile):
		what, remedy = "is not a regular file", "set infiniband.topology_file to a file that has the output of ibnetdiscover"
	case errors.Is(err, errTooLarge):
		what, remedy = fmt.Sprintf("is larger than the limit of %d MiB", maxSize>>20), "replace the file each time instead of adding to it, and give each fabric a file of its own"
	case errors.Is(err, ibnetdiscover.ErrNoCables):
		what, remedy = "is empty, or is not the output of ibnetdiscover", "write the output of ibnetdiscover to it as plain text, with or without -p"
	case errors.Is(err, ibnetdiscover.ErrIncomplete):
		what, remedy = "is incomplete", "write the whole output of ibnetdiscover under another name and then rename it, as otelcol-rdma-topology.timer does"
	case errors.Is(err, errHung):
		what, remedy = "does not answer", "check the file system that holds it, and that file system's server"
	}
	return model.Problem{
		Message: "The topology file " + what + ", so the far ends of InfiniBand links may be missing or old",
		Remedy:  remedy, Advisory: true,
		Subject: []model.Field{{Key: "file", Value: path}}, Details: model.ErrorDetails(err),
	}
}

func unlistedProblem(p port) model.Problem {
	return model.Problem{
		Message: "An active InfiniBand port is not in the topology file, so its far end is missing or old",
		Remedy:  "write the file again, with the output of ibnetdiscover for each fabric that this host is on", Advisory: true,
		Subject: []model.Field{{Key: "port", Value: fmt.Sprintf("%s port %d", p.device, p.Number)}},
		Details: []model.Field{{Key: "guid", Value: p.GUID().String()}},
	}
}
