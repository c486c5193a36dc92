package kube

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestPodsAreFollowed(t *testing.T) {
	s := newServer(t)
	s.chain("Pod/listed")
	w, _ := start(t)
	eventually(t, w.Up)
	pod, ok := w.Pod("Pod-listed")
	assert.True(t, ok)
	assert.Equal(t, model.Pod{Name: "listed", Namespace: "ml"}, pod)
	_, ok = w.Pod("Pod-new")
	assert.False(t, ok)

	added := newObject("Pod/new")
	s.send("ADDED", added)
	added = added.DeepCopy()
	added.Labels = map[string]string{"team": "vision", "other": "x"}
	added.Annotations = map[string]string{tagsAnnotation: "run=7"}
	s.send("MODIFIED", added)
	eventually(t, func() bool {
		pod, _ = w.Pod("Pod-new")
		return pod.Tags != ""
	})
	assert.Equal(t, model.Pod{Name: "new", Namespace: "ml", Labels: map[string]string{"team": "vision"}, Tags: "run=7"}, pod)

	w.Shutdown()
	assert.False(t, w.Up())
}

func TestOnlyWhatIsNeededIsKept(t *testing.T) {
	pod := newObject("Pod/p")
	pod.CreationTimestamp = metav1.Unix(1, 0)
	want := &object{ObjectMeta: pod.ObjectMeta}
	pod.Labels = map[string]string{"a": "b"}
	pod.Annotations = map[string]string{"a": "b", tagsAnnotation: "run=7"}
	pod.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "kubelet"}}
	got, err := newPodStore(Config{}, "node1", newOwnerCache(), zap.NewNop()).strip(pod)
	require.NoError(t, err)
	assert.Empty(t, got.(*object).Annotations)
	got.(*object).Annotations = nil
	assert.Equal(t, want, got)
}

func TestLongAnnotationCostsOnlyTheTags(t *testing.T) {
	s := newServer(t)
	s.chain("Pod/p")
	s.pods[0].Annotations = map[string]string{tagsAnnotation: strings.Repeat("x", 2*maxTags)}
	w, logs := start(t)
	eventually(t, w.Up)
	pod, _ := w.Pod("Pod-p")
	assert.Equal(t, model.Pod{Name: "p", Namespace: "ml"}, pod)
	assert.Equal(t, 1, logs.FilterMessageSnippet("too long").Len())
}

func TestStaticPods(t *testing.T) {
	store := newPodStore(Config{}, "node1", newOwnerCache(), zap.NewNop())
	mirror := func(name, hash string) *object {
		pod := newObject("Pod/"+name, "Node/node1")
		pod.Annotations = map[string]string{mirrorAnnotation: hash}
		return pod
	}
	name := func(uid string) string {
		entry, _ := store.get(uid)
		return entry.Name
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
			newServer(t).status["pods"] = status
			w, logs := start(t)
			eventually(t, func() bool { return logs.Len() > 0 })
			assert.Contains(t, logs.All()[0].ContextMap()["remedy"], remedy)
			assert.False(t, w.Up())
		})
	}
}

func TestServerDownAtStartAndLater(t *testing.T) {
	var stderr bytes.Buffer
	klog.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(&stderr))))
	defer klog.ClearLogger()

	s := newServer(t)
	s.chain("Pod/p", "Job/j")
	address := s.Listener.Addr().String()
	s.Close()
	w, logs := start(t)
	eventually(t, func() bool { return logs.Len() > 0 })
	assert.False(t, w.Up())

	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	revived := &httptest.Server{Listener: listener, Config: &http.Server{Handler: s}}
	revived.Start()
	eventually(t, w.Up)
	firstOwner(t, w, "p")

	require.NoError(t, revived.Config.Close())
	revived.Close()
	eventually(t, func() bool { return !w.Up() })
	assert.Equal(t, owner("Job/j"), firstOwner(t, w, "p"))

	w.Shutdown()
	assert.Equal(t, 2, logs.FilterMessageSnippet("does not answer").Len())
	assert.Equal(t, 3, logs.Len())
	assert.Empty(t, stderr.String())
}

func TestShutdownWhileTheServerHangs(t *testing.T) {
	s := newServer(t)
	s.status["pods"] = 0
	w, logs := start(t)
	eventually(t, func() bool { return s.count("pods") > 0 })
	w.Shutdown()
	assert.Empty(t, logs.All())
}

func TestNodeWithoutPods(t *testing.T) {
	s := newServer(t)
	w, logs := start(t)
	eventually(t, w.Up)
	assert.Equal(t, 1, logs.FilterMessageSnippet("knows no pod").Len())

	s.send("ADDED", newObject("Pod/first"))
	eventually(t, func() bool { return w.Knows("Pod-first") })
	assert.Equal(t, 1, logs.FilterMessageSnippet("cleared").Len())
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
			core, logs := observer.New(zap.InfoLevel)
			w := Start(Config{AuthType: c.auth}, c.node, zap.New(core))
			defer w.Shutdown()
			time.Sleep(time.Hour)
			assert.False(t, w.Up())
			require.Equal(t, 1, logs.Len())
			assert.Contains(t, fmt.Sprint(logs.All()[0].ContextMap()), c.want)
		})
	}
}
