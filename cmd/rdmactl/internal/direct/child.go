package direct

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/audit"
	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/capture"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health"
	"github.com/otel-rdma/rdmareceiver/internal/machine"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/scrape"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/sources"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

const childName = "read-host"

// request asks for a status, unless one of its fields is set.
type request struct {
	Describe bool             `json:",omitempty"`
	Capture  *capture.Options `json:",omitempty"`
}

// ChildCommand returns the hidden command that a Reader runs.
func ChildCommand() *cobra.Command {
	return &cobra.Command{
		Use: childName + " ROOT", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run := serve
			if info, err := os.Stat(args[0]); err == nil && info.Mode().IsRegular() {
				run = serveCapture
			}
			return run(cmd.Context(), args[0], cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}

// serveCapture unpacks a capture for as long as there are requests. Those end however the
// command ends, so this process outlasts the signals that both get, and removes the files.
func serveCapture(ctx context.Context, file string, requests io.Reader, answers io.Writer) error {
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	dir, err := os.MkdirTemp("", "rdmactl-")
	if err != nil {
		return fmt.Errorf("--root: %w", err)
	}
	defer os.RemoveAll(dir)
	if err := capture.Extract(file, dir); err != nil {
		return fmt.Errorf("--root: %w", err)
	}
	return serve(ctx, dir, requests, answers)
}

func serve(ctx context.Context, root string, requests io.Reader, answers io.Writer) error {
	m, err := machine.Open(machine.Options{Root: root, Netlink: true, Ethtool: true, Workloads: true})
	if err != nil {
		return fmt.Errorf("--root: %w", err)
	}
	if !m.Tree.Exists(".") {
		return fmt.Errorf("no sys directory in %s", root)
	}
	recording, err := capture.Replay(m)
	if err != nil {
		return fmt.Errorf("--root: %w", err)
	}
	readModule := m.ReadModule
	// These sources work between scrapes, so they would have nothing to show in time.
	m.ReadModule, m.ListenLLDP, m.ListenLinks = nil, nil, nil
	if !canReadLog(m) { // The source's remedy for that is about the collector.
		m.OpenLog = nil
	}
	host, sections := machine.Hostname(root), sources.DefaultSections()
	monitor := health.NewMonitor(health.DefaultConfig(), health.Host{Name: host, Boot: m.Boot})
	stages := sources.Stages(m, sources.Options{History: monitor.History(), Sections: sections})
	if recording != nil {
		stages = append(stages, []source.Source{recording})
	}
	scraper, err := scrape.Start(scrape.Options{
		Stages:        stages,
		Enabled:       source.Enabled{Status: true},
		Health:        monitor,
		WorkloadLimit: sections.Workloads.Limit, Boot: m.Boot, Log: zap.NewNop(),
	})
	if err != nil {
		return err
	}
	defer scraper.Shutdown()

	tracker := status.NewTracker(host, status.FromHost)
	var first time.Time
	for lines := bufio.NewScanner(requests); lines.Scan(); {
		var asked request
		if err := json.Unmarshal(lines.Bytes(), &asked); err != nil {
			return err
		}
		snap, late := scrapeOnce(ctx, scraper, root)
		// A hung adapter has left no time for the others' cables. The next scrape does not wait for it again.
		if late && asked != (request{}) {
			snap, _ = scrapeOnce(ctx, scraper, root)
		}
		s := tracker.Observe(snap)
		first = cmp.Or(first, s.Time)
		forgetAges(s.Faults, first)
		forgetAges(s.Suspicions, first)
		if recording != nil {
			// A capture is one moment, so the next status must have no rates either, and no job is known to be idle.
			s.Time, tracker = recording.Time(), status.NewTracker(host, status.FromHost)
			for i := range s.Workloads {
				s.Workloads[i].Idle = nil
			}
		}
		var answer any = s
		switch {
		case asked.Describe:
			answer = audit.Describe(snap, s, m.Tree)
		case asked.Capture != nil:
			asked.Capture.ReadModule = readModule
			answer, err = capture.Make(m, snap, *asked.Capture)
		}
		if err != nil {
			return err
		}
		if err := json.NewEncoder(answers).Encode(answer); err != nil {
			return err
		}
	}
	return nil
}

func scrapeOnce(ctx context.Context, scraper *scrape.Scraper, root string) (snap *model.Snapshot, late bool) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout(root))
	defer cancel()
	snap, _ = scraper.Scrape(ctx)
	return snap, ctx.Err() != nil
}

func canReadLog(m *machine.Machine) bool {
	if m.OpenLog == nil {
		return false
	}
	log, err := m.OpenLog()
	return err == nil && log.Close() == nil
}

// forgetAges removes the time of each fault that was there at the first reading,
// since such a fault may be of any age.
func forgetAges(faults []status.Fault, first time.Time) {
	for i := range faults {
		if faults[i].Since.Equal(first) {
			faults[i].Since = time.Time{}
		}
	}
}
