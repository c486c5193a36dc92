package kube

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/problem"
	"github.com/otel-rdma/rdmareceiver/internal/tags"
)

const (
	tagsAnnotation = "rdma.tags"
	// mirrorAnnotation holds the UID by which the kubelet knows a static pod.
	mirrorAnnotation = "kubernetes.io/config.mirror"

	// maxTags bounds in bytes what a tenant can make us keep, and parse in every scrape.
	maxTags = 16 << 10
	// linger is how long a deleted pod is remembered after it was last asked
	// for. Its processes can outlive it, and so can its NIXL agents' series.
	linger = 2 * time.Minute
)

// podStore has the pods of this node.
type podStore struct {
	cfg    Config
	node   string
	owners *ownerCache
	log    *zap.Logger
	listed atomic.Bool
	empty  problem.Problem

	mu    sync.Mutex
	byUID map[string]podEntry
	// mirrors leads from a static pod's hash to its UID in the API.
	mirrors map[string]string
}

type podEntry struct {
	model.Pod
	owner    reference
	created  time.Time
	deleted  time.Time // or asked for since then, whichever is later
	problems *podProblems
}

type podProblems struct{ tags, owners problem.Problem }

func (e podEntry) fields() []zap.Field {
	return []zap.Field{zap.String("namespace", e.Namespace), zap.String("pod", e.Name)}
}

func newPodStore(cfg Config, node string, owners *ownerCache, log *zap.Logger) *podStore {
	return &podStore{cfg: cfg, node: node, owners: owners, log: log, byUID: map[string]podEntry{}, mirrors: map[string]string{}}
}

func (s *podStore) run(ctx context.Context, source cache.ListerWatcher) {
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source,
		ObjectType:    &metav1.PartialObjectMetadata{},
		Transform:     s.strip,
		Handler:       s,
	})
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { informer.RunWithContext(ctx) })
	select {
	case <-informer.HasSyncedChecker().Done():
		s.listed.Store(true)
	case <-ctx.Done():
	}
}

func (s *podStore) synced() bool {
	return s.listed.Load()
}

// strip drops what is not needed before the informer keeps a pod. Managed
// fields and annotations are most of it.
func (s *podStore) strip(object any) (any, error) {
	pod, ok := object.(*metav1.PartialObjectMetadata)
	if !ok {
		return object, nil
	}
	annotations := pick(pod.Annotations, mirrorAnnotation, tagsAnnotation)
	if tags := annotations[tagsAnnotation]; len(s.cfg.PodTags) == 0 {
		delete(annotations, tagsAnnotation)
	} else if len(tags) > maxTags {
		annotations[tagsAnnotation] = strings.Clone(tags[:maxTags+1]) // Enough to show that it is too long.
	}
	return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Name: pod.Name, Namespace: pod.Namespace, UID: pod.UID, ResourceVersion: pod.ResourceVersion, CreationTimestamp: pod.CreationTimestamp,
		Labels: pick(pod.Labels, s.cfg.Labels...), Annotations: annotations, OwnerReferences: controller(pod.OwnerReferences),
	}}, nil
}

func pick(all map[string]string, keys ...string) map[string]string {
	var picked map[string]string
	for _, key := range keys {
		if value, ok := all[key]; ok {
			if picked == nil {
				picked = map[string]string{}
			}
			picked[key] = value
		}
	}
	return picked
}

// OnAdd implements cache.ResourceEventHandler.
func (s *podStore) OnAdd(object any, _ bool) {
	pod, ok := object.(*metav1.PartialObjectMetadata)
	if !ok {
		return
	}
	s.empty.Clear(s.log)
	s.mu.Lock()
	defer s.mu.Unlock()
	uid := string(pod.UID)
	entry := podEntry{
		Pod:      model.Pod{Name: pod.Name, Namespace: pod.Namespace, Labels: pod.Labels},
		owner:    ownerOf(pod),
		created:  pod.CreationTimestamp.Time,
		problems: cmp.Or(s.byUID[uid].problems, &podProblems{}),
	}
	if len(pod.Annotations[tagsAnnotation]) > maxTags {
		entry.problems.tags.Warn(s.log, "A pod's rdma.tags annotation is too long, and is ignored", "keep it to 16 KiB", entry.fields()...)
	} else {
		entry.Tags, _ = tags.FromPod(pod.Annotations[tagsAnnotation], s.cfg.PodTags)
		entry.problems.tags.Clear(s.log, entry.fields()...)
	}
	s.byUID[uid] = entry
	s.owners.expect(time.Now(), entry.owner)

	// Anyone can copy the annotation, so a hash goes to the oldest pod that this node owns.
	if hash := pod.Annotations[mirrorAnnotation]; hash != "" && entry.owner.isNode() && entry.owner.Name == s.node {
		if holder, taken := s.byUID[s.mirrors[hash]]; !taken || !holder.deleted.IsZero() || entry.created.Before(holder.created) {
			s.mirrors[hash] = uid
		}
	}
}

// OnUpdate implements cache.ResourceEventHandler.
func (s *podStore) OnUpdate(old, current any) {
	// The informer goes by name. After a gap in the watch that can be a new pod.
	was, _ := old.(*metav1.PartialObjectMetadata)
	if is, ok := current.(*metav1.PartialObjectMetadata); ok && was != nil && was.UID != is.UID {
		s.OnDelete(old)
	}
	s.OnAdd(current, false)
}

// OnDelete implements cache.ResourceEventHandler.
func (s *podStore) OnDelete(object any) {
	if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	pod, ok := object.(*metav1.PartialObjectMetadata)
	if !ok {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if entry, ok := s.byUID[string(pod.UID)]; ok {
		entry.deleted = time.Now()
		s.byUID[string(pod.UID)] = entry
	}
}

func (s *podStore) get(uid string) (podEntry, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry, ok := s.byUID[s.resolve(uid)]
	return entry, ok
}

// use is get, and begins a deleted pod's lingering anew.
func (s *podStore) use(uid string, now time.Time) (podEntry, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	uid = s.resolve(uid)
	entry, ok := s.byUID[uid]
	if !entry.deleted.IsZero() {
		entry.deleted = now
		s.byUID[uid] = entry
	}
	return entry, ok
}

// resolve turns the UID in a cgroup into that in the API.
func (s *podStore) resolve(uid string) string {
	if _, ok := s.byUID[uid]; ok {
		return uid
	}
	return s.mirrors[uid]
}

// sweep forgets the pods that have lingered, and returns the owners of the rest.
func (s *podStore) sweep(now time.Time) []reference {
	s.mu.Lock()
	defer s.mu.Unlock()
	var owners []reference
	for uid, entry := range s.byUID {
		if !entry.deleted.IsZero() && now.Sub(entry.deleted) > linger {
			delete(s.byUID, uid)
		} else {
			owners = append(owners, entry.owner)
		}
	}
	maps.DeleteFunc(s.mirrors, func(_, uid string) bool {
		_, ok := s.byUID[uid]
		return !ok
	})
	return owners
}
