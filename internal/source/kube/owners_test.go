package kube

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestTopOwners(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		chains := [][]string{
			{"Pod/web", "ReplicaSet/web-1", "Deployment/web"},
			{"Pod/torch", "PyTorchJob/torch"},
			{"Pod/set", "Job/set-0", "JobSet/set"},
			{"Pod/worker", "StatefulSet/llm-0", "Pod/llm-0", "StatefulSet/llm", "LeaderWorkerSet/llm"},
			{"Pod/odd", "Job/odd", "ClusterMouse/a", "ClusterMouse/b"},
			{"Pod/static", "Node/node1"},
		}

		for _, chain := range chains {
			s.chain(chain...)
		}
		s.chain("Pod/sibling", "ReplicaSet/web-1")
		src := s.launch()
		// The first owner that is ever reported must be the top one.
		for _, chain := range chains {
			var first model.PodOwner
			require.Eventually(t, func() bool {
				first = topOwner(src, refTo(chain[0]).Name)
				return first != model.PodOwner{}
			}, time.Minute, 10*time.Millisecond)
			assert.Equal(t, owner(chain[len(chain)-1]), first)
		}
		assert.Equal(t, owner("Deployment/web"), topOwner(src, "sibling"), "known at once")
		assert.Equal(t, 1, s.count("replicasets/web-1"))
		assert.Zero(t, s.count("nodes"))
		assert.Empty(t, problems(src))
	})
}

func TestOwnerIsKnownAtTheFirstScrape(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.chain("Pod/web", "ReplicaSet/r", "Deployment/d")
		s.chain("Pod/sibling", "ReplicaSet/r")
		s.chain("Pod/set", "Job/j", "JobSet/forbidden")
		s.status["jobsets"] = http.StatusForbidden
		src := s.start()
		assert.Equal(t, 4, s.count("/namespaces/ml/"), "one request for each owner")
		time.Sleep(2 * refreshInterval)
		assert.Equal(t, 4, s.count("/namespaces/ml/"), "and no refresh")
		assert.Equal(t, 1, s.count("replicasets/r?resourceVersion=0"))
		assert.Empty(t, problems(src), "nobody has asked")

		assert.Equal(t, owner("Deployment/d"), topOwner(src, "web"))
		assert.Equal(t, owner("JobSet/forbidden"), topOwner(src, "set"))
		settle()
		onlyProblem(t, src, "may not be read")
	})
}

func TestOwnerNewerThanTheServersCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.chain("Pod/p", "ReplicaSet/r", "Deployment/d")
		s.stale = true
		assert.Equal(t, owner("Deployment/d"), topOwner(s.start(), "p"))
	})
}

func TestFailureLeavesAChainUnfinished(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.chain("Pod/p", "ReplicaSet/r", "Deployment/d")
		s.status["replicasets"] = http.StatusServiceUnavailable
		src := s.start()
		pod, _ := lookUp(src, "Pod-p")
		assert.Equal(t, model.Pod{Name: "p", Namespace: "ml"}, pod)

		s.change(func() { clear(s.status) })
		time.Sleep(sweepInterval)
		assert.Equal(t, owner("Deployment/d"), topOwner(src, "p"), "the sweep tries again")
	})
}

func TestSlowOwnerDelaysNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.chain("Pod/p", "Job/j", "JobSet/set")
		s.status["jobsets"] = 0
		src := s.start()
		require.Equal(t, 1, s.count("jobsets"))
		began := time.Now()
		pod, _ := lookUp(src, "Pod-p")
		assert.Equal(t, model.Pod{Name: "p", Namespace: "ml"}, pod)
		src.Shutdown()
		assert.Zero(t, time.Since(began))
		assert.Empty(t, problems(src))
	})
}

func TestForbiddenOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.chain("Pod/a", "Job/a", "JobSet/a", "ClusterMouse/top")
		s.chain("Pod/b", "Job/b", "JobSet/b")
		s.status["jobsets"] = http.StatusForbidden
		src := s.start()
		for range 3 {
			assert.Equal(t, owner("JobSet/a"), topOwner(src, "a"))
			assert.Equal(t, owner("JobSet/b"), topOwner(src, "b"))
			settle()
		}
		assert.Equal(t, 4, s.count("jobsets"), "each when listed and when asked about")
		problem := onlyProblem(t, src, "may not be read")
		assert.Contains(t, problem.Remedy, `{apiGroups: ["jobset.x-k8s.io"], resources: [jobsets], verbs: [get]}`)
		assert.Equal(t, []model.Field{{Key: "kind", Value: "JobSet"}}, problem.Subject)

		s.change(func() { clear(s.status) })
		assert.Equal(t, owner("ClusterMouse/top"), refresh(src, "a"))
		assert.Empty(t, problems(src))
	})
}

func TestProblemOfAKindEndsWithItsLastPod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.chain("Pod/p", "JobSet/set")
		s.status["jobsets"] = http.StatusForbidden
		src := s.start()
		refresh(src, "p")
		onlyProblem(t, src, "may not be read")

		s.send("DELETED", s.pods[0])
		time.Sleep(keepDeleted + sweepInterval)
		assert.Empty(t, problems(src))
	})
}

func TestKnownOwnerOutlastsTrouble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.chain("Pod/p", "ReplicaSet/r", "Deployment/d")
		src := s.start()
		for _, status := range []int{http.StatusNotFound, http.StatusForbidden, http.StatusInternalServerError} {
			s.change(func() { s.status["/replicasets/"] = status })
			assert.Equal(t, owner("Deployment/d"), refresh(src, "p"), status)
		}
		onlyProblem(t, src, "cannot be read")
	})
}

func TestOwnersThatDoNotExist(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.chain("Pod/replaced", "Job/j", "JobSet/of-the-new-job")
		s.objects["/apis/batch/v1/namespaces/ml/jobs/j"].UID = "new"
		unknown := newObject("Pod/unknown", "Job/j")
		unknown.OwnerReferences[0].Kind = "Chore"
		s.pods = append(s.pods, unknown, newObject("Pod/deleted", "Job/deleted"))
		src := s.start()
		assert.Equal(t, owner("Job/j"), topOwner(src, "replaced"))
		assert.Equal(t, owner("Job/deleted"), topOwner(src, "deleted"))
		assert.Equal(t, model.PodOwner{APIVersion: "batch/v1", Kind: "Chore", Name: "j"}, topOwner(src, "unknown"))
		settle()
		assert.Empty(t, problems(src))
	})
}

func TestEndlessChains(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.chain("Pod/cycle", "Job/a", "Job/b", "Job/a")
		long := []string{"Pod/long"}
		for n := range 2 * maxDepth {
			long = append(long, fmt.Sprintf("Job/n%d", n))
		}
		s.chain(long...)
		src := s.start()
		for range 2 {
			assert.Equal(t, owner("Job/b"), topOwner(src, "cycle"))
			assert.Equal(t, owner(long[maxDepth]), topOwner(src, "long"))
			settle()
		}
		assert.Equal(t, 2+maxDepth, s.count("/jobs/"))
		all := problems(src)
		require.Len(t, all, 2)
		for i, name := range []string{"cycle", "long"} {
			assert.Contains(t, all[i].Message, "has no end")
			assert.Contains(t, all[i].Subject, model.Field{Key: "pod", Value: name})
		}
	})
}

func TestControllerComesFirst(t *testing.T) {
	pod := newObject("Pod/p", "Job/first", "Job/controller")
	pod.OwnerReferences[0].Controller = nil
	assert.Equal(t, "controller", ownerOf(pod).Name)
	pod.OwnerReferences[1].Controller = new(false)
	assert.Equal(t, "first", ownerOf(pod).Name)
}

func TestDeletedPodsAndTheirOwnersAreFreed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.chain("Pod/stays", "Job/stays", "JobSet/shared")
		s.chain("Pod/goes", "Job/goes", "JobSet/shared")
		static := newObject("Pod/static", "Node/node1")
		static.Annotations = map[string]string{mirrorAnnotation: "hash"}
		s.pods = append(s.pods, static)
		src := s.start()
		s.send("DELETED", static)
		s.send("DELETED", s.pods[1])
		for range 3 {
			assert.Equal(t, owner("JobSet/shared"), topOwner(src, "goes"), "it is kept while it is asked for")
			time.Sleep(keepDeleted)
		}

		time.Sleep(sweepInterval)
		src.Shutdown()
		assert.Len(t, src.pods.byUID, 1)
		assert.Empty(t, src.pods.mirrors)
		assert.Len(t, src.owners.entries, 2)
	})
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
