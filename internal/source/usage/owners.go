package usage

import (
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// list has the objects of one type that processes own.
type list struct {
	objects []nldev.Object
	byID    map[uint32]int // made on first use
}

// find finds nothing in a nil list.
func (l *list) find(id uint32) (nldev.Object, bool) {
	if l == nil {
		return nldev.Object{}, false
	}
	if l.byID == nil {
		l.byID = make(map[uint32]int, len(l.objects))
		for i, o := range l.objects {
			l.byID[o.ID] = i
		}
	}
	i, ok := l.byID[id]
	if !ok {
		return nldev.Object{}, false
	}
	return l.objects[i], true
}

// owners says whose each object of one device is, from the lists of one scrape.
type owners struct {
	// lists has a nil entry for a list that failed.
	lists   map[nldev.ObjectType]*list
	threads map[int]thread
	// earlier has the workloads of contexts in an earlier scrape.
	earlier map[uint32]model.Workload
	// byContext is made on first use.
	byContext map[uint32]model.Workload
}

// owner is the answer to whose something is.
type owner struct {
	thread
	// unlisted says that a list failed which might have told.
	unlisted bool
}

func (t thread) known() bool { return t.workload != model.Host }

func (o *owners) failed(t nldev.ObjectType) bool {
	l, wanted := o.lists[t]
	return wanted && l == nil
}

// of returns the workload of the thread that made an object. Objects outlive
// that thread, and then their protection domain or their context tells.
func (o *owners) of(object nldev.Object) owner {
	if maker := o.threads[object.PID]; maker.known() || maker.tooNew {
		return owner{thread: maker}
	}
	switch {
	case object.HasContext:
		return o.ofContext(object.Context)
	case object.HasPD:
		if pd, ok := o.lists[nldev.PD].find(object.PD); ok {
			pd.HasPD = false // It names itself.
			return o.of(pd)
		}
		return owner{unlisted: o.failed(nldev.PD)}
	}
	return owner{}
}

func (o *owners) ofContext(id uint32) owner {
	if context, ok := o.lists[nldev.Context].find(id); ok {
		if maker := o.threads[context.PID]; maker.known() || maker.tooNew {
			return owner{thread: maker}
		}
	}
	if o.byContext == nil {
		o.byContext = o.contextUsers()
	}
	if user, ok := o.byContext[id]; ok {
		return owner{thread: thread{workload: user}}
	}
	if user, ok := o.earlier[id]; ok {
		return owner{thread: thread{workload: user}}
	}
	return owner{unlisted: o.failed(nldev.Context)}
}

// contextUsers finds the one workload whose threads have objects in each context.
// A context that several use belongs to the Host, which stands for nobody.
func (o *owners) contextUsers() map[uint32]model.Workload {
	users := map[uint32]model.Workload{}
	for _, l := range o.lists {
		if l == nil {
			continue
		}
		for _, object := range l.objects {
			user := o.threads[object.PID].workload
			if !object.HasContext && object.HasPD {
				object, _ = o.lists[nldev.PD].find(object.PD)
			}
			if !object.HasContext || user == model.Host {
				continue
			}
			if other, ok := users[object.Context]; ok && other != user {
				user = model.Host
			}
			users[object.Context] = user
		}
	}
	return users
}

// ofContexts returns the workload of each context that has a known one, and the
// contexts whose workload the lists will not tell. The kernel numbers contexts in
// a cycle of 2^32, so the answer stays true.
func (o *owners) ofContexts() (found map[uint32]model.Workload, orphaned []uint32) {
	found = map[uint32]model.Workload{}
	for _, context := range o.lists[nldev.Context].objects {
		if user := o.of(context); user.known() {
			found[context.ID] = user.workload
		} else if !user.tooNew {
			orphaned = append(orphaned, context.ID)
		}
	}
	return found, orphaned
}
