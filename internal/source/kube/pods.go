package kube

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/tags"
)

const (
	tagsAnnotation = "rdma.tags"
	// mirrorAnnotation holds the UID by which the kubelet knows a static pod.
	mirrorAnnotation = "kubernetes.io/config.mirror"

	// maxAnnotation bounds in bytes the tags that a tenant can make us keep and parse.
	maxAnnotation = 16 << 10
	// keepDeleted is how long a deleted pod is remembered after it was last asked
	// for. Its processes can outlive it, and so can its NIXL agents' series.
	keepDeleted = 2 * time.Minute
)

// podStore has the pods of this node. It is safe for concurrent use.
type podStore struct {
	cfg    Config
	node   string
	owners *ownerCache
	// listed says that the first list of pods has been stored.
	listed atomic.Bool
	// empty says that a list had no pod, and that none has been added since.
	empty atomic.Bool

	mu    sync.Mutex
	byUID map[string]*podEntry
	// mirrors leads from a static pod's hash to its UID in the API.
	mirrors map[string]string
}

type podEntry struct {
	pod     model.Pod // without its Owner
	owner   reference
	created time.Time
	// expires is when a deleted pod may be forgotten. It is zero while the pod exists.
	expires time.Time

	used              bool // Source.Pods has been asked for the pod.
	endlessOwners     bool
	annotationTooLong bool
	refusedTags       []string
}

func (e *podEntry) deleted() bool { return !e.expires.IsZero() }

func newPodStore(cfg Config, node string, owners *ownerCache) *podStore {
	return &podStore{cfg: cfg, node: node, owners: owners, byUID: map[string]*podEntry{}, mirrors: map[string]string{}}
}

func (s *podStore) run(ctx context.Context, pods cache.ListerWatcher) {
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: pods,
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

// strip drops what is not needed before the informer keeps a pod. Managed
// fields and annotations are most of it.
func (s *podStore) strip(object any) (any, error) {
	pod, ok := object.(*metav1.PartialObjectMetadata)
	if !ok {
		return object, nil
	}
	annotations := pick(pod.Annotations, mirrorAnnotation, tagsAnnotation)
	if text := annotations[tagsAnnotation]; len(s.cfg.PodTags) == 0 {
		delete(annotations, tagsAnnotation)
	} else if len(text) > maxAnnotation {
		annotations[tagsAnnotation] = strings.Clone(text[:maxAnnotation+1]) // This is enough to show that it is too long.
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

// escapeValues returns a copy of a tenant's labels or tags that is safe to log.
func escapeValues(values map[string]string) map[string]string {
	escaped := maps.Clone(values)
	for key, value := range values {
		escaped[key] = model.OneLine(value)
	}
	return escaped
}

// OnAdd implements cache.ResourceEventHandler.
func (s *podStore) OnAdd(object any, _ bool) {
	pod, ok := object.(*metav1.PartialObjectMetadata)
	if !ok {
		return
	}
	s.empty.Store(false)
	s.mu.Lock()
	defer s.mu.Unlock()
	uid, annotation := string(pod.UID), pod.Annotations[tagsAnnotation]
	entry := cmp.Or(s.byUID[uid], &podEntry{})
	s.byUID[uid] = entry
	entry.owner, entry.created, entry.expires = ownerOf(pod), pod.CreationTimestamp.Time, time.Time{}
	entry.annotationTooLong = len(annotation) > maxAnnotation
	if entry.annotationTooLong {
		annotation = ""
	}
	taken, refused := tags.FromPod(annotation, s.cfg.PodTags)
	entry.pod = model.Pod{Name: pod.Name, Namespace: pod.Namespace, Labels: escapeValues(pod.Labels), Tags: escapeValues(taken)}
	entry.refusedTags = refused
	s.owners.prefetch(entry.owner)

	// Anyone can copy the annotation, so a hash goes to the oldest pod that this node owns.
	if hash := pod.Annotations[mirrorAnnotation]; hash != "" && entry.owner.isNode() && entry.owner.Name == s.node {
		if holder := s.byUID[s.mirrors[hash]]; holder == nil || holder.deleted() || entry.created.Before(holder.created) {
			s.mirrors[hash] = uid
		}
	}
}

// OnUpdate implements cache.ResourceEventHandler.
func (s *podStore) OnUpdate(old, current any) {
	// The informer matches pods by name, so after a gap in the watch this can be a new pod.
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
	if entry := s.byUID[string(pod.UID)]; entry != nil {
		entry.expires = time.Now().Add(keepDeleted)
	}
}

// use returns the pod whose cgroup has the given UID, which for a static pod is
// its hash. It marks the pod as used, and keeps a deleted one for longer.
func (s *podStore) use(uid string) (model.Pod, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := cmp.Or(s.byUID[uid], s.byUID[s.mirrors[uid]])
	if entry == nil {
		return model.Pod{}, false
	}
	entry.used = true
	if entry.deleted() {
		entry.expires = time.Now().Add(keepDeleted)
	}
	pod := entry.pod
	pod.Owner, entry.endlessOwners = s.owners.top(entry.owner)
	return pod, true
}

// problems lists what is wrong with the pods that exist. A pod that was used once
// keeps its problems, so that they are not logged anew whenever it opens a device.
func (s *podStore) problems() []model.Problem {
	var all []model.Problem
	if s.empty.Load() {
		all = append(all, model.Problem{
			Message: "The API server knows no pod on this node", Remedy: "if it has pods, " + nodeRemedy,
			Subject: []model.Field{{Key: "node", Value: s.node}}, Normal: true,
		})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entry := range s.byUID {
		if entry.deleted() {
			continue
		}
		add := func(message, remedy string, details ...model.Field) {
			subject := []model.Field{{Key: "namespace", Value: entry.pod.Namespace}, {Key: "pod", Value: entry.pod.Name}}
			all = append(all, model.Problem{Message: message, Remedy: remedy, Subject: subject, Details: details, Advisory: true})
		}
		if entry.annotationTooLong {
			add("A pod's rdma.tags annotation is too long, and is ignored", "keep it to 16 KiB")
		}
		if entry.used && entry.refusedTags != nil {
			add("Some tags in a pod's rdma.tags annotation are left out", `write "key=value,key=value", with values of UTF-8 text within the limit`,
				model.Field{Key: "limit_bytes", Value: strconv.Itoa(tags.MaxPodValue)},
				model.Field{Key: "keys", Value: model.OneLine(strings.Join(entry.refusedTags, ","))})
		}
		if entry.endlessOwners {
			add("A pod's chain of owners has no end, so one from its middle is reported", "correct the ownerReferences of the pod's owners")
		}
	}
	return all
}

// sweep forgets the deleted pods that have expired, and returns the owners of the rest.
func (s *podStore) sweep() []reference {
	s.mu.Lock()
	defer s.mu.Unlock()
	var owners []reference
	for uid, entry := range s.byUID {
		if entry.deleted() && time.Now().After(entry.expires) {
			delete(s.byUID, uid)
		} else {
			owners = append(owners, entry.owner)
		}
	}
	maps.DeleteFunc(s.mirrors, func(_, uid string) bool { return s.byUID[uid] == nil })
	return owners
}
