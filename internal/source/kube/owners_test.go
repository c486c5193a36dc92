package kube

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestTopOwners(t *testing.T) {
	chains := [][]string{
		{"Pod/web", "ReplicaSet/web-1", "Deployment/web"},
		{"Pod/torch", "PyTorchJob/torch"},
		{"Pod/set", "Job/set-0", "JobSet/set"},
		{"Pod/worker", "StatefulSet/llm-0", "Pod/llm-0", "StatefulSet/llm", "LeaderWorkerSet/llm"},
		{"Pod/odd", "Job/odd", "ClusterMouse/a", "ClusterMouse/b"},
		{"Pod/static", "Node/node1"},
	}
	s := newServer(t)
	for _, chain := range chains {
		s.chain(chain...)
	}
	s.chain("Pod/sibling", "ReplicaSet/web-1")
	w, logs := start(t)
	for _, chain := range chains {
		assert.Equal(t, owner(chain[len(chain)-1]), firstOwner(t, w, refTo(chain[0]).Name))
	}
	sibling, _ := w.Pod("Pod-sibling")
	assert.Equal(t, owner("Deployment/web"), sibling.Owner, "known at once")
	assert.Equal(t, 1, s.count("replicasets/web-1"))
	assert.Zero(t, s.count("nodes"))
	assert.Empty(t, logs.All())
}

func TestOwnerIsKnownAtTheFirstScrape(t *testing.T) {
	s := newServer(t)
	s.chain("Pod/web", "ReplicaSet/r", "Deployment/d")
	s.chain("Pod/sibling", "ReplicaSet/r")
	s.chain("Pod/set", "Job/j", "JobSet/forbidden")
	s.status["jobsets"] = http.StatusForbidden
	w, logs := start(t)
	eventually(t, func() bool { return w.Up() && idle(w) })
	assert.Equal(t, 4, s.count("/namespaces/ml/"), "one request for each owner")
	w.sweep(time.Now().Add(2 * refreshInterval))
	eventually(t, func() bool { return idle(w) })
	assert.Equal(t, 4, s.count("/namespaces/ml/"), "and no refresh")
	assert.Equal(t, 1, s.count("replicasets/r?resourceVersion=0"))
	assert.Empty(t, logs.All(), "nobody has asked")

	for uid, want := range map[string]string{"Pod-web": "Deployment/d", "Pod-set": "JobSet/forbidden"} {
		pod, _ := w.Pod(uid)
		assert.Equal(t, owner(want), pod.Owner)
	}
	eventually(t, func() bool { return idle(w) })
	assert.Equal(t, 1, logs.FilterMessageSnippet("may not be read").Len())
}

func TestOwnerNewerThanTheServersCache(t *testing.T) {
	s := newServer(t)
	s.chain("Pod/p", "ReplicaSet/r", "Deployment/d")
	s.stale = true
	w, _ := start(t)
	assert.Equal(t, owner("Deployment/d"), firstOwner(t, w, "p"))
}

func TestFailureLeavesAChainUnfinished(t *testing.T) {
	s := newServer(t)
	s.chain("Pod/p", "ReplicaSet/r", "Deployment/d")
	s.status["replicasets"] = http.StatusServiceUnavailable
	w, _ := start(t)
	eventually(t, func() bool { return w.Up() && idle(w) })
	pod, _ := w.Pod("Pod-p")
	assert.Equal(t, model.Pod{Name: "p", Namespace: "ml"}, pod)

	s.change(func() { clear(s.status) })
	assert.Equal(t, owner("Deployment/d"), refresh(t, w, "p"))
}

func TestSlowOwnerDelaysNothing(t *testing.T) {
	s := newServer(t)
	s.chain("Pod/p", "Job/j", "JobSet/set")
	s.status["jobsets"] = 0
	w, logs := start(t)
	eventually(t, func() bool {
		w.Pod("Pod-p")
		return s.count("jobsets") > 0
	})
	pod, _ := w.Pod("Pod-p")
	assert.Equal(t, model.Pod{Name: "p", Namespace: "ml"}, pod)
	w.Shutdown()
	assert.Empty(t, logs.All())
}

func TestForbiddenOwner(t *testing.T) {
	s := newServer(t)
	s.chain("Pod/a", "Job/a", "JobSet/a", "ClusterMouse/top")
	s.chain("Pod/b", "Job/b", "JobSet/b")
	s.status["jobsets"] = http.StatusForbidden
	w, logs := start(t)
	assert.Equal(t, owner("JobSet/a"), firstOwner(t, w, "a"))
	assert.Equal(t, owner("JobSet/b"), firstOwner(t, w, "b"))
	eventually(t, func() bool { return idle(w) })
	assert.LessOrEqual(t, s.count("jobsets"), 4, "each when listed and when asked about")
	require.Equal(t, 1, logs.Len())
	assert.Contains(t, logs.All()[0].ContextMap()["remedy"], `{apiGroups: ["jobset.x-k8s.io"], resources: [jobsets], verbs: [get]}`)

	s.change(func() { clear(s.status) })
	assert.Equal(t, owner("ClusterMouse/top"), refresh(t, w, "a"))
	assert.Equal(t, 1, logs.FilterMessageSnippet("cleared").Len())
}

func TestKnownOwnerOutlastsTrouble(t *testing.T) {
	s := newServer(t)
	s.chain("Pod/p", "ReplicaSet/r", "Deployment/d")
	w, logs := start(t)
	firstOwner(t, w, "p")
	for _, status := range []int{http.StatusNotFound, http.StatusForbidden, http.StatusInternalServerError} {
		s.change(func() { s.status["/apps/"] = status })
		assert.Equal(t, owner("Deployment/d"), refresh(t, w, "p"), status)
	}
	assert.Equal(t, 1, logs.FilterMessageSnippet("cannot be read").Len())
}

func TestOwnersThatDoNotExist(t *testing.T) {
	s := newServer(t)
	s.chain("Pod/replaced", "Job/j", "JobSet/of-the-new-job")
	s.objects["/apis/batch/v1/namespaces/ml/jobs/j"].UID = "new"
	unknown := newObject("Pod/unknown", "Job/j")
	unknown.OwnerReferences[0].Kind = "Chore"
	s.pods = append(s.pods, unknown, newObject("Pod/deleted", "Job/deleted"))
	w, logs := start(t)
	assert.Equal(t, owner("Job/j"), firstOwner(t, w, "replaced"))
	assert.Equal(t, owner("Job/deleted"), firstOwner(t, w, "deleted"))
	assert.Equal(t, model.PodOwner{"batch/v1", "Chore", "j"}, firstOwner(t, w, "unknown"))
	assert.Empty(t, logs.All())
}

func TestEndlessChains(t *testing.T) {
	s := newServer(t)
	s.chain("Pod/cycle", "Job/a", "Job/b", "Job/a")
	long := []string{"Pod/long"}
	for n := range 2 * maxDepth {
		long = append(long, fmt.Sprintf("Job/n%d", n))
	}
	s.chain(long...)
	w, logs := start(t)
	for range 2 {
		assert.Equal(t, owner("Job/b"), firstOwner(t, w, "cycle"))
		assert.Equal(t, owner(long[maxDepth]), firstOwner(t, w, "long"))
	}
	assert.Equal(t, 2+maxDepth, s.count("/jobs/"))
	assert.Equal(t, 2, logs.FilterMessageSnippet("has no end").Len())
}

func TestControllerComesFirst(t *testing.T) {
	pod := newObject("Pod/p", "Job/first", "Job/controller")
	pod.OwnerReferences[0].Controller = nil
	assert.Equal(t, "controller", ownerOf(pod).Name)
	pod.OwnerReferences[1].Controller = new(false)
	assert.Equal(t, "first", ownerOf(pod).Name)
}

func TestDeletedPodsAndTheirOwnersAreFreed(t *testing.T) {
	s := newServer(t)
	s.chain("Pod/stays", "Job/stays", "JobSet/shared")
	s.chain("Pod/goes", "Job/goes", "JobSet/shared")
	static := newObject("Pod/static", "Node/node1")
	static.Annotations = map[string]string{mirrorAnnotation: "hash"}
	s.pods = append(s.pods, static)
	w, _ := start(t)
	firstOwner(t, w, "stays")
	firstOwner(t, w, "goes")
	s.send("DELETED", s.pods[1])
	s.send("DELETED", static)
	eventually(t, func() bool {
		entry, _ := w.pods.get("hash")
		return !entry.deleted.IsZero() && idle(w)
	})

	w.Shutdown()
	w.sweep(time.Now())
	asked := time.Now()
	w.Pod("Pod-goes")
	w.sweep(asked.Add(linger))
	pod, _ := w.Pod("Pod-goes")
	assert.Equal(t, owner("JobSet/shared"), pod.Owner, "it lingers while it is asked for")

	w.sweep(time.Now().Add(linger + time.Second))
	assert.Len(t, w.pods.byUID, 1)
	assert.Empty(t, w.pods.mirrors)
	assert.Len(t, w.owners.links, 2)
}

func FuzzReference(f *testing.F) {
	f.Add("apps/v1", "ReplicaSet", "web-1")
	f.Add("../v1", "Secret", "..")
	f.Add("v1", "Pod", "a/log")
	f.Fuzz(func(t *testing.T, apiVersion, kind, name string) {
		ref := ownerOf(&object{ObjectMeta: metav1.ObjectMeta{
			OwnerReferences: []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: "u"}},
		}})
		if ref == none {
			return
		}
		for _, segment := range append(strings.SplitN(ref.APIVersion, "/", 2), ref.Kind, ref.Name) {
			require.NotContains(t, []string{"", ".", ".."}, segment)
			require.False(t, strings.ContainsAny(segment, "/%?# \n"))
			require.LessOrEqual(t, len(segment), 253)
		}
	})
}
