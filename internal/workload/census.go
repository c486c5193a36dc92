package workload

import (
	"context"
	"errors"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/nldev"
)

// census finds the owners of one device's objects in one scrape. It dumps each
// table when it is first needed, and never twice.
type census struct {
	ctx    context.Context
	conn   *nldev.Conn
	dev    nldev.Index
	totals []nldev.ObjectCount
	opts   ReadOptions

	tables    map[nldev.ObjectType]*table
	byPID     map[int]*owner
	byContext map[uint32]*owner
	errs      []error
}

// table has the objects of one type that processes own.
type table struct {
	objects []nldev.Object
	failed  bool
	byID    map[uint32]int // made on first use
}

// owner is the answer to whose something is.
type owner struct {
	id     ID // Host if nobody was found
	tooNew bool
	// unread says that a dump failed which might have told.
	unread bool
}

var nobody, unread = &owner{}, &owner{unread: true}

func (o *owner) known() bool { return o.id != Host }

func newCensus(ctx context.Context, conn *nldev.Conn, dev nldev.Index, totals []nldev.ObjectCount, opts ReadOptions) *census {
	return &census{
		ctx: ctx, conn: conn, dev: dev, totals: totals, opts: opts,
		tables: map[nldev.ObjectType]*table{}, byPID: map[int]*owner{},
	}
}

// total returns how many objects of a type processes can have at most.
func (c *census) total(t nldev.ObjectType) int64 {
	if slices.Contains(c.totals, nldev.ObjectCount{Type: nldev.Context, Count: 0}) {
		return 0 // Only the kernel uses the device.
	}
	if i := slices.IndexFunc(c.totals, func(n nldev.ObjectCount) bool { return n.Type == t }); i >= 0 {
		return c.totals[i].Count
	}
	return 0
}

// dump runs a request unless time is up, and reports whether it succeeded.
func (c *census) dump(request func() error) bool {
	err := c.ctx.Err()
	if err == nil {
		err = request()
	}
	if err != nil && !slices.Contains(c.errs, err) {
		c.errs = append(c.errs, err)
	}
	return err == nil
}

func (c *census) table(t nldev.ObjectType) *table {
	if tab := c.tables[t]; tab != nil {
		return tab
	}
	tab := &table{}
	c.tables[t] = tab
	total := c.total(t)
	if total <= 0 {
		return tab
	}
	const maxReserved = 1 << 16
	objects := make([]nldev.Object, 0, min(total, maxReserved))
	keep := func(o nldev.Object) {
		if t == nldev.Context {
			o.Context, o.HasContext = o.ID, true
		}
		if !o.Kernel {
			objects = append(objects, o)
		}
	}
	if tab.failed = !c.dump(func() error { return c.conn.Objects(c.dev, t, keep) }); !tab.failed {
		tab.objects = objects
	}
	return tab
}

func (t *table) find(id uint32) (nldev.Object, bool) {
	if t.byID == nil {
		t.byID = make(map[uint32]int, len(t.objects))
		for i, o := range t.objects {
			t.byID[o.ID] = i
		}
	}
	i, ok := t.byID[id]
	if !ok {
		return nldev.Object{}, false
	}
	return t.objects[i], true
}

// owners returns the owner of each object in a table. It fails if counting by
// them would give partial counts.
func (c *census) owners(t nldev.ObjectType) ([]*owner, bool) {
	tab := c.table(t)
	owners := make([]*owner, len(tab.objects))
	for i, o := range tab.objects {
		if owners[i] = c.owner(o); owners[i].unread {
			return nil, false
		}
	}
	return owners, !tab.failed
}

// owner returns the workload of the thread that made an object. Objects outlive
// that thread; then their protection domain or their context tells.
func (c *census) owner(o nldev.Object) *owner {
	if maker := c.process(o.PID); maker.known() || maker.tooNew {
		return maker
	}
	switch {
	case o.HasContext:
		return c.contextOwner(o.Context)
	case o.HasPD:
		if pd, ok := c.table(nldev.PD).find(o.PD); ok {
			pd.HasPD = false // It names itself.
			return c.owner(pd)
		} else if c.table(nldev.PD).failed {
			return unread
		}
	}
	return nobody
}

func (c *census) process(pid int) *owner {
	if pid == 0 {
		return nobody
	}
	found := c.byPID[pid]
	if found == nil {
		id, err := c.opts.Lookup.Of(pid)
		found = &owner{id: c.opts.Limiter.Admit(id), tooNew: errors.Is(err, errTooNew)}
		c.byPID[pid] = found
	}
	return found
}

func (c *census) contextOwner(id uint32) *owner {
	contexts := c.table(nldev.Context)
	if context, ok := contexts.find(id); ok {
		if maker := c.process(context.PID); maker.known() || maker.tooNew {
			return maker
		}
	}
	if c.byContext == nil {
		c.byContext = c.contextUsers()
	}
	if user := c.byContext[id]; user != nil {
		return user
	}
	if contexts.failed {
		return unread
	}
	return nobody
}

// contextUsers finds, from the tables at hand, the one workload whose threads
// have objects in each context. Libraries often open a device on a short-lived
// thread and use it on others.
func (c *census) contextUsers() map[uint32]*owner {
	users := map[uint32]*owner{}
	pds := c.table(nldev.PD)
	for _, t := range objectTypes {
		if c.tables[t] == nil {
			continue
		}
		for _, o := range c.tables[t].objects {
			user := c.process(o.PID)
			if !o.HasContext && o.HasPD {
				o, _ = pds.find(o.PD)
			}
			if !o.HasContext || !user.known() {
				continue
			}
			if other := users[o.Context]; other != nil && other.id != user.id {
				user = nobody
			}
			users[o.Context] = user
		}
	}
	return users
}
