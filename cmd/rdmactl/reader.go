package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/direct"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

const (
	defaultStatusFile = "/run/otelcol-rdma/status.json"
	// rateTime is how long a direct reading watches the counters for its rates.
	rateTime = 500 * time.Millisecond
)

// reader gets statuses from the place that the flags name.
type reader struct {
	statusFile string
	// namedFile says that the user has chosen statusFile.
	namedFile bool
	direct    bool
	root      string

	// host is nil until the host has had to be read.
	host *direct.Reader
}

func (r *reader) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&r.statusFile, "status-file", defaultStatusFile, "the `file` that the collector's status_file names")
	flags.BoolVar(&r.direct, "direct", false, "read the host, and not the collector's status file")
	flags.StringVar(&r.root, "root", "", "read this `path`: a capture, or a directory with a copy of another host's sys and proc")
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		r.namedFile = flags.Changed("status-file")
		switch {
		case flags.Changed("root") && r.root == "": // An unset variable in a script must not mean this host.
			return errors.New("--root is empty: name a capture, or the directory that holds sys and proc")
		case r.namedFile && r.readsHost():
			return errors.New("--status-file names a collector's file, but --direct and --root read without a collector: give only one")
		default:
			return nil
		}
	}
}

func (r *reader) readsHost() bool {
	return r.direct || r.root != ""
}

// verdicts returns a status from the place that the flags name, and from no other.
// It may lack rates.
func (r *reader) verdicts() (*status.Status, error) {
	if !r.readsHost() {
		return status.Read(r.statusFile)
	}
	r.host = direct.NewReader(r.root)
	return r.host.Read()
}

// latest returns a status with rates. Without a running collector it reads the host,
// unless the user has named a file. That is returned however old it is.
func (r *reader) latest() (*status.Status, error) {
	if r.namedFile {
		return status.Load(r.statusFile)
	}
	var fallback string
	if !r.readsHost() {
		s, err := status.Read(r.statusFile)
		if err == nil {
			r.close()
			return s, nil
		}
		fallback = err.Error()
	}
	if r.host == nil {
		r.host = direct.NewReader(r.root)
		first, err := r.host.Read()
		if err != nil {
			return nil, err
		}
		if len(first.Links) > 0 {
			time.Sleep(rateTime)
		}
	}
	s, err := r.host.Read()
	if err != nil {
		return nil, err
	}
	s.Fallback = fallback
	return s, nil
}

func (r *reader) close() {
	if r.host != nil {
		r.host.Close()
		r.host = nil
	}
}
