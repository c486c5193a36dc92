package kube

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

func TestPodsAreFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.chain("Pod/listed")
		src := s.start()
		assert.True(t, up(src))
		pod, ok := lookUp(src, "Pod-listed")
		assert.True(t, ok)
		assert.Equal(t, model.Pod{Name: "listed", Namespace: "ml"}, pod)
		_, ok = lookUp(src, "Pod-new")
		assert.False(t, ok)

		added := newObject("Pod/new")
		s.send("ADDED", added)
		added = added.DeepCopy()
		added.Labels = map[string]string{"team": "vision", "other": "x"}
		added.Annotations = map[string]string{tagsAnnotation: "run=7,cluster=forged"}
		s.send("MODIFIED", added)
		want := model.Pod{Name: "new", Namespace: "ml", Labels: map[string]string{"team": "vision"}, Tags: map[string]string{"run": "7"}}
		snap := model.Snapshot{Devices: []model.Device{{Owner: model.PodWorkload("Pod-new")}, {}}}
		assert.Empty(t, src.Collect(t.Context(), &snap).Problems)
		assert.Equal(t, model.Pods{"Pod-new": want}, snap.Pods)

		src.Shutdown()
		assert.False(t, up(src))
		pod, _ = lookUp(src, "Pod-new")
		assert.Equal(t, want, pod, "pods are still named after Shutdown")
	})
}

func TestOnlyWorkloadsInPodsAreLookedUp(t *testing.T) {
	src := New(Config{}, "node1")
	src.pods.OnAdd(&object{ObjectMeta: metav1.ObjectMeta{Name: "no-uid"}}, true)
	assert.Empty(t, src.Pods([]model.Workload{model.Host, {Kind: model.KindSlurmJob, Key: "7"}}))
	src.Shutdown()
}

func TestTenantsTextStaysOnOneLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		const forged, escaped = "a\nWARN \x1b[2Jb", `a\nWARN \x1b[2Jb`
		pod := newObject("Pod/p", "Job/j")
		pod.Labels = map[string]string{"team": forged}
		pod.Annotations = map[string]string{tagsAnnotation: "run=" + forged + "," + forged}
		pod.OwnerReferences[0].Name = forged
		s.pods = append(s.pods, pod)
		src := s.start()

		got, _ := lookUp(src, "Pod-p")
		assert.Equal(t, map[string]string{"team": escaped}, got.Labels)
		assert.Equal(t, map[string]string{"run": escaped}, got.Tags)
		assert.Zero(t, got.Owner, "no object can have such a name")
		assert.Contains(t, onlyProblem(t, src, "left out").Details, model.Field{Key: "keys", Value: escaped})
	})
}

func TestRefusedTagsAreAProblemOfAPodInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.chain("Pod/p")
		bad := s.pods[0]
		bad.Annotations = map[string]string{tagsAnnotation: "run=" + strings.Repeat("x", 257)}
		src := s.start()
		assert.Empty(t, problems(src), "the pod has not used RDMA")

		pod, _ := lookUp(src, "Pod-p")
		assert.Empty(t, pod.Tags)
		s.send("MODIFIED", bad)
		assert.Equal(t, []model.Problem{{
			Advisory: true,
			Message:  "Some tags in a pod's rdma.tags annotation are left out",
			Remedy:   `write "key=value,key=value", with values of UTF-8 text within the limit`,
			Subject:  []model.Field{{Key: "namespace", Value: "ml"}, {Key: "pod", Value: "p"}},
			Details:  []model.Field{{Key: "limit_bytes", Value: "256"}, {Key: "keys", Value: "run"}},
		}}, problems(src))

		s.send("MODIFIED", newObject("Pod/p"))
		assert.Empty(t, problems(src), "the annotation is corrected")
		s.send("MODIFIED", bad)
		onlyProblem(t, src, "left out")
		s.send("DELETED", bad)
		assert.Empty(t, problems(src), "the pod is deleted")
	})
}

func TestOnlyWhatIsNeededIsKept(t *testing.T) {
	pod := newObject("Pod/p")
	pod.CreationTimestamp = metav1.Unix(1, 0)
	want := &object{ObjectMeta: pod.ObjectMeta}
	pod.Labels = map[string]string{"a": "b"}
	pod.Annotations = map[string]string{"a": "b", tagsAnnotation: "run=7"}
	pod.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "kubelet"}}
	got, err := newPodStore(Config{}, "node1", newOwnerCache()).strip(pod)
	require.NoError(t, err)
	assert.Empty(t, got.(*object).Annotations)
	got.(*object).Annotations = nil
	assert.Equal(t, want, got)
}

func TestLongAnnotationCostsOnlyTheTags(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.chain("Pod/p")
		s.pods[0].Annotations = map[string]string{tagsAnnotation: "run=7," + strings.Repeat("x", 2*maxAnnotation)}
		src := s.start()
		pod, _ := lookUp(src, "Pod-p")
		assert.Equal(t, model.Pod{Name: "p", Namespace: "ml"}, pod)
		onlyProblem(t, src, "too long")
	})
}

func TestStaticPods(t *testing.T) {
	store := newPodStore(Config{}, "node1", newOwnerCache())
	mirror := func(name, hash string) *object {
		pod := newObject("Pod/"+name, "Node/node1")
		pod.Annotations = map[string]string{mirrorAnnotation: hash}
		return pod
	}
	name := func(uid string) string {
		pod, _ := store.use(uid)
		return pod.Name
	}
	for _, owners := range [][]string{nil, {"Job/node1"}, {"Node/node2"}} {
		ordinary := newObject("Pod/ordinary", owners...)
		ordinary.Annotations = map[string]string{mirrorAnnotation: "hash"}
		store.OnAdd(ordinary, true)
		assert.Empty(t, name("hash"), owners)
	}
	younger := mirror("younger", "hash")
	younger.CreationTimestamp = metav1.Unix(1, 0)
	store.OnAdd(younger, true)
	store.OnAdd(mirror("static", "hash"), true)
	store.OnAdd(mirror("impostor", "hash"), false)
	store.OnAdd(mirror("impostor2", "Pod-static"), false)
	assert.Equal(t, "static", name("hash"))
	assert.Equal(t, "static", name("Pod-static"))

	// The kubelet makes the mirror again, with or without a gap in our watch.
	store.OnUpdate(mirror("static", "hash"), mirror("second", "hash"))
	assert.Equal(t, "second", name("hash"))
	store.OnDelete(cache.DeletedFinalStateUnknown{Obj: mirror("second", "hash")})
	store.OnAdd(mirror("third", "hash"), false)
	assert.Equal(t, "third", name("hash"))
}

func TestRefusals(t *testing.T) {
	for status, remedy := range map[int]string{
		http.StatusForbidden:           "resources: [pods], verbs: [get, list, watch]",
		http.StatusUnauthorized:        "renew the token",
		http.StatusInternalServerError: "check that the API server runs",
	} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newServer(t)
				s.status["pods"] = status
				src := s.start()
				assert.Contains(t, onlyProblem(t, src, "New pods cannot be named").Remedy, remedy)
				assert.False(t, up(src))
			})
		})
	}
}

func TestServerDownAtStartAndLater(t *testing.T) {
	var stderr bytes.Buffer
	klog.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(&stderr))))
	defer klog.ClearLogger()

	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.chain("Pod/p", "Job/j")
		s.crash()
		src := s.start()
		onlyProblem(t, src, "does not answer")
		assert.False(t, up(src))

		s.change(func() { s.down = false })
		time.Sleep(2 * time.Minute) // The informer backs off for up to a minute.
		assert.True(t, up(src))
		assert.Empty(t, problems(src))

		s.crash()
		settle()
		assert.False(t, up(src))
		assert.Equal(t, owner("Job/j"), topOwner(src, "p"))
		onlyProblem(t, src, "does not answer")
	})
	assert.Empty(t, stderr.String())
}

func TestShutdownWhileTheServerHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.status["pods"] = 0
		src := s.start()
		require.Equal(t, 1, s.count("pods"))
		began := time.Now()
		src.Shutdown()
		assert.Zero(t, time.Since(began))
		assert.Empty(t, problems(src))
	})
}

func TestNodeWithoutPods(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		src := s.start()
		assert.True(t, up(src))
		assert.True(t, onlyProblem(t, src, "knows no pod").Normal)

		s.send("ADDED", newObject("Pod/first"))
		assert.Empty(t, problems(src))
	})
}

func TestCannotBegin(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	useKubeconfig(t, "https://127.0.0.1:1", "{exec: {apiVersion: client.authentication.k8s.io/v1, command: login, interactiveMode: Never}}")
	exec := os.Getenv("KUBECONFIG")
	for _, c := range []struct {
		auth                   AuthType
		node, kubeconfig, want string
	}{
		{AuthServiceAccount, "", "", "K8S_NODE_NAME"},
		{AuthServiceAccount, "node1", "", "KUBERNETES_SERVICE_HOST"},
		{AuthKubeConfig, "node1", filepath.Join(t.TempDir(), "absent"), "absent"},
		{AuthKubeConfig, "node1", exec, "the receiver runs none"},
	} {
		t.Setenv("KUBECONFIG", c.kubeconfig)
		synctest.Test(t, func(t *testing.T) {
			src := New(Config{AuthType: c.auth}, c.node)
			require.NoError(t, src.Start(source.Settings{}))
			defer src.Shutdown()
			time.Sleep(time.Hour)
			assert.False(t, up(src))
			assert.Contains(t, fmt.Sprint(onlyProblem(t, src, "Pods cannot be named")), c.want)
		})
	}
}
