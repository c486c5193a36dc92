package nixl

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/ring"
)

// maxQueue is how many transfer records wait for TakeTransfers.
const maxQueue = 1 << 16

// account collects the events of one or more rings. It stays private until
// its workload is settled, so that an agent is never seen on the wrong one.
type account struct {
	model.Agent
	settled bool
	holders int
	// unreported is set from an event until Agents has returned it. The ring
	// has given that event up, so the account must be kept.
	unreported atomic.Bool
}

type accountKey struct {
	workload model.Workload
	name     string
}

type queued struct {
	transfer model.Transfer
	account  *account
}

// ledger is all that a Reader shows. Its lock is never held over a system
// call, so a file system that hangs cannot hold up a scrape.
type ledger struct {
	mu       sync.Mutex
	accounts map[accountKey]*account
	queue    []queued
}

func newAccount(name string, now time.Time) *account {
	return &account{Agent: model.Agent{Name: name, Start: now}, holders: 1}
}

// post adds a batch, and the transfers that it completed, to an account. It
// reports whether they all fit in the queue.
func (l *ledger) post(a *account, b *ring.Batch, transfers []model.Transfer) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	a.unreported.Store(true)
	count(&a.AgentTotals, b.Events)
	a.HasDropped = a.HasDropped || b.CountsDrops
	if b.Full {
		a.Overflows++
	}
	fit := min(len(transfers), maxQueue-len(l.queue))
	for i := range fit {
		l.queue = append(l.queue, queued{transfers[i], a})
	}
	a.RecordsDropped += int64(len(transfers) - fit)
	return fit == len(transfers)
}

// settle publishes a private account. It returns the account to use from now
// on, which is an older one if that has the same workload and name.
func (l *ledger) settle(a *account, id model.Workload) *account {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := accountKey{id, a.Name}
	older := l.accounts[key]
	if older == nil {
		a.Workload, a.settled = id, true
		l.accounts[key] = a
		return a
	}
	older.Add(&a.AgentTotals)
	older.unreported.Store(true)
	older.holders++
	for i := range l.queue {
		if l.queue[i].account == a {
			l.queue[i].account = older
		}
	}
	return older
}

// release withdraws a settled account once nothing holds it.
func (l *ledger) release(a *account) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a.holders--; a.holders == 0 {
		delete(l.accounts, accountKey{a.Workload, a.Name})
	}
}

func (l *ledger) agents() []model.Agent {
	l.mu.Lock()
	agents := make([]model.Agent, 0, len(l.accounts))
	for _, a := range l.accounts {
		agents = append(agents, a.Agent)
		a.unreported.Store(false)
	}
	l.mu.Unlock()
	slices.SortFunc(agents, func(a, b model.Agent) int {
		if a.Name != b.Name {
			return cmp.Compare(a.Name, b.Name)
		}
		return cmp.Compare(a.Workload.String(), b.Workload.String())
	})
	return agents
}

// take empties the queue but for the records of private accounts.
func (l *ledger) take() []model.Transfer {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := make([]model.Transfer, 0, len(l.queue))
	l.queue = slices.DeleteFunc(l.queue, func(q queued) bool {
		if q.account.settled {
			q.transfer.Agent, q.transfer.Workload = q.account.Name, q.account.Workload
			taken = append(taken, q.transfer)
		}
		return q.account.settled
	})
	return taken
}
