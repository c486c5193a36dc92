// Package accounts says whose each workload is.
//
// The user's id comes from the workload's processes, and the user's name from the
// host's /etc/passwd. For a Slurm job, a prolog can say more in a file that only
// root may write. A job's environment is never read: it can be forged, and it
// holds secrets.
package accounts

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

// memoryTime is how long the account of a workload that has gone is kept. NIXL's
// agents are reported for a while after their processes.
const memoryTime = 10 * time.Minute

// Config is the receiver's `slurm` section.
type Config struct {
	// JobDirectory has a file for each job, named by the job's id. It need not
	// exist, and if it is empty no files are read.
	JobDirectory string `mapstructure:"job_directory"`
}

// DefaultConfig names the directory that the shipped prolog writes to.
func DefaultConfig() Config {
	return Config{JobDirectory: "/run/otelcol-rdma-jobs"}
}

// Source fills in the snapshot's Accounts.
type Source struct {
	config    Config
	passwd    string
	resolvers []*proc.Resolver

	mu    sync.Mutex
	known map[model.Workload]*record
}

type record struct {
	// uid is that of the workload's processes. It is empty if they have several.
	uid string
	// described says that the account has been looked up. It may still be empty.
	described bool
	account   model.Account
	used      time.Time
}

// New returns a Source for the host under root, and for the workloads that some
// resolvers find. A resolver may be nil.
func New(config Config, root string, resolvers ...*proc.Resolver) *Source {
	return &Source{
		config: config, passwd: filepath.Join(root, "etc/passwd"), known: map[model.Workload]*record{},
		resolvers: slices.DeleteFunc(slices.Compact(resolvers), func(r *proc.Resolver) bool { return r == nil }),
	}
}

// Name implements source.Source.
func (*Source) Name() string { return "accounts" }

// Needed implements source.Source. Any metric or event may be about a workload.
func (s *Source) Needed(source.Enabled) bool { return len(s.resolvers) > 0 }

// Start implements source.Source.
func (*Source) Start(source.Settings) error { return nil }

// Shutdown implements source.Source.
func (*Source) Shutdown() {}

// Collect implements source.Source.
func (s *Source) Collect(_ context.Context, snap *model.Snapshot) (report source.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noteUsers(snap.Time)
	snap.Accounts = map[model.Workload]model.Account{}
	names := sync.OnceValue(func() map[string]string { return readUserNames(s.passwd) })
	for _, w := range snap.Workloads() {
		r := s.known[w]
		if _, done := snap.Accounts[w]; done || r == nil {
			continue
		}
		account, err := s.describe(w, r, names)
		if err != nil {
			report.Add(model.Problem{
				Message: "A Slurm job's file is not used, so the job has no account, partition or array id",
				Remedy:  "let only root write to slurm.job_directory and its files, and let everyone read them, as the shipped prolog does",
				Subject: []model.Field{{Key: "directory", Value: s.config.JobDirectory}}, Details: model.ErrorDetails(err),
			})
		}
		r.account, r.described, r.used = account, true, snap.Time
		snap.Accounts[w] = account
	}
	return report
}

// noteUsers takes the user ids that the resolvers have seen since the last scrape.
func (s *Source) noteUsers(now time.Time) {
	seen := map[model.Workload][]uint64{}
	for _, resolver := range s.resolvers {
		for w, uids := range resolver.TakeUsers() {
			seen[w] = append(seen[w], uids...)
		}
	}
	maps.DeleteFunc(s.known, func(_ model.Workload, r *record) bool { return now.Sub(r.used) > memoryTime })
	for w, uids := range seen {
		r := cmp.Or(s.known[w], &record{})
		s.known[w], r.used = r, now
		r.uid = userOf(w, uids, r.uid)
	}
}

// userOf returns the one user that a workload's processes have, or "" if they have
// several. A scheduler's own daemons run as root inside a job, so root counts for a
// job only if no other user was seen in it before.
func userOf(w model.Workload, uids []uint64, before string) string {
	slices.Sort(uids)
	uids = slices.Compact(uids)
	if w.IsJob() && uids[0] == 0 {
		uids = uids[1:]
	}
	switch len(uids) {
	case 0:
		return cmp.Or(before, "0")
	case 1:
		return strconv.FormatUint(uids[0], 10)
	default:
		return ""
	}
}

// describe keeps what a job's file has said after the epilog has removed the file.
func (s *Source) describe(w model.Workload, r *record, names func() map[string]string) (model.Account, error) {
	var err error
	// A pod can make up a job's cgroup, and so claim any job's file.
	if w.Kind == model.KindSlurmJob && w.PodUID == "" && s.config.JobDirectory != "" {
		var account model.Account
		account, err = readJobFile(s.config.JobDirectory, w.Key)
		if err == nil && isOf(account, r.uid) {
			return account, nil
		} else if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	switch {
	case r.account.UserID == r.uid || w.IsJob() && r.account.UserID != "" && isOf(r.account, r.uid):
		return r.account, err
	case r.uid == "":
		return model.Account{}, err
	default:
		return model.Account{UserID: r.uid, UserName: names()[r.uid]}, err
	}
}

// isOf reports whether a file can be that of a job whose processes have a uid, and
// is not left over from an earlier job with the same id.
func isOf(account model.Account, uid string) bool {
	return account.UserID == uid || uid == "0" || uid == ""
}

// Account implements source.AccountNamer. A workload that no scrape has seen yet is
// looked up now, because a short job's NIXL records can all come before the first.
func (s *Source) Account(w model.Workload) model.Account {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.known[w]
	if r == nil {
		var uids []uint64
		for _, resolver := range s.resolvers {
			uids = append(uids, resolver.Users(w)...)
		}
		if len(uids) == 0 {
			return model.Account{}
		}
		r = &record{uid: userOf(w, uids, ""), used: time.Now()}
		s.known[w] = r
	}
	if !r.described {
		// The next scrape reports any problem.
		r.account, _ = s.describe(w, r, func() map[string]string { return readUserNames(s.passwd) })
		r.described = true
	}
	return r.account
}
