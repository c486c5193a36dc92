package usage

import (
	"context"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

// Look implements source.Looker. It adds the workloads that have come to the devices
// in focus, or to their functions, since the last scrape. Contexts alone name them,
// and cost no command to the firmware.
func (s *Source) Look(ctx context.Context, snap *model.Snapshot, focus source.Focus) {
	if !s.wants.types[nldev.Context] {
		return
	}
	var names []string
	for i := range snap.Devices {
		if focus.HasDevice(snap.Devices[i].Key) {
			names = append(names, snap.Devices[i].Name)
		}
	}
	input := &scrapeInput{wants: s.wants, lookup: s.processes.Begin(), limiter: s.limiter, now: snap.Time}
	started := map[*model.Device]*reader{}
	for i := range snap.Devices {
		d := &snap.Devices[i]
		if r := s.readers[d.Key]; r != nil && d.UsersListed && (slices.Contains(names, d.Name) || slices.Contains(names, d.Parent)) {
			h := s.inventory.Reopen(ctx, i)
			r.reset(input, h)
			r.run, started[d] = r.runner.StartPart(ctx, snap.Time, h, r.rows), r
		}
	}
	for d, r := range started {
		r.wait()
		use, _ := r.use()
		for _, usage := range use.Users {
			if d.UsageOf(usage.Workload) == nil {
				d.Users = append(d.Users, usage)
			}
		}
	}
}
