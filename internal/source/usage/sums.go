package usage

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/limits"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// objectTypes are in the order in which they are reported.
var objectTypes = []nldev.ObjectType{nldev.Context, nldev.PD, nldev.CQ, nldev.MR, nldev.SRQ, nldev.CMID, nldev.QP}

// usageSums adds up what each workload holds on one device.
type usageSums struct {
	limiter *limits.Limiter
	users   map[model.Workload]*usageSum
	// ownerless counts the objects of processes that cannot be seen. A few appear
	// whenever a process exits. From another pid namespace, all do.
	ownerless int
	// listed has the types whose objects have all been added.
	listed map[nldev.ObjectType]bool
}

type usageSum struct {
	model.Usage
	queuePairs map[portState]int64
	overflowed bool
}

type portState struct {
	port  int
	state string
}

func (s *usageSums) of(workload model.Workload) *usageSum {
	sum := s.users[workload]
	if sum == nil {
		sum = &usageSum{Usage: model.Usage{Workload: workload}, queuePairs: map[portState]int64{}}
		s.users[workload] = sum
	}
	return sum
}

// add adds all the objects of one type, or none if some could not be placed
// because another list failed.
func (s *usageSums) add(owners *owners, t nldev.ObjectType) {
	l := owners.lists[t]
	if l == nil {
		return
	}
	found := make([]owner, len(l.objects))
	for i, object := range l.objects {
		found[i] = owners.of(object)
		if found[i].unlisted {
			return
		}
	}
	s.listed[t] = true
	admitted := map[model.Workload]*usageSum{}
	for i, owner := range found {
		switch {
		case owner.known():
			if admitted[owner.workload] == nil {
				admitted[owner.workload] = s.of(s.limiter.Admit(owner.workload))
			}
			admitted[owner.workload].add(t, l.objects[i])
		case !owner.tooNew:
			s.ownerless++
		}
	}
}

func (sum *usageSum) add(t nldev.ObjectType, object nldev.Object) {
	if n := len(sum.Objects); n == 0 || sum.Objects[n-1].Type != model.ObjectType(t) {
		sum.Objects = append(sum.Objects, model.ObjectCount{Type: model.ObjectType(t)})
	}
	sum.Objects[len(sum.Objects)-1].Count++
	if t == nldev.QP {
		sum.queuePairs[portState{object.Port, object.State}]++
	}
	if object.Connected {
		sum.Connections = append(sum.Connections, model.Connection{Number: object.ID, Port: object.Port, Sent: object.SendPSN, Received: object.ReceivePSN})
	}
	if object.Peer.IsValid() {
		sum.Peers = append(sum.Peers, model.Peer{Port: object.Port, Address: object.Peer})
	}
	// An on-demand region over the whole address space has length 2^64-1.
	if t == nldev.MR && object.Length <= math.MaxInt64 {
		sum.RegisteredBytes += int64(object.Length)
		sum.overflowed = sum.overflowed || sum.RegisteredBytes < 0
	}
}

// usages returns the sums, sorted by workload.
func (s *usageSums) usages() (usages []model.Usage) {
	for _, workload := range slices.SortedFunc(maps.Keys(s.users), compareWorkloads) {
		sum := s.users[workload]
		for key, n := range sum.queuePairs {
			sum.QueuePairs = append(sum.QueuePairs, model.QueuePairCount{Port: key.port, State: key.state, Count: n})
		}
		slices.SortFunc(sum.QueuePairs, func(a, b model.QueuePairCount) int {
			return cmp.Or(cmp.Compare(a.Port, b.Port), strings.Compare(a.State, b.State))
		})
		sum.HasMemory = s.listed[nldev.MR] && !sum.overflowed
		if !sum.HasMemory {
			sum.RegisteredBytes = 0
		}
		usages = append(usages, sum.Usage)
	}
	return usages
}

func compareWorkloads(a, b model.Workload) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Key, b.Key), strings.Compare(a.PodUID, b.PodUID))
}
