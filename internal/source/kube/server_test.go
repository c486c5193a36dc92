package kube

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

type object = metav1.PartialObjectMetadata

// served has the resources of the fake API server, by kind.
var served = map[string]struct{ apiVersion, resource string }{
	"Pod":             {"v1", "pods"},
	"Node":            {"v1", "nodes"},
	"ReplicaSet":      {"apps/v1", "replicasets"},
	"Deployment":      {"apps/v1", "deployments"},
	"StatefulSet":     {"apps/v1", "statefulsets"},
	"Job":             {"batch/v1", "jobs"},
	"PyTorchJob":      {"kubeflow.org/v1", "pytorchjobs"},
	"JobSet":          {"jobset.x-k8s.io/v1alpha2", "jobsets"},
	"LeaderWorkerSet": {"leaderworkerset.x-k8s.io/v1", "leaderworkersets"},
	"ClusterMouse":    {"example.com/v1", "clustermice"},
}

func apiPath(apiVersion string) string {
	if apiVersion == "v1" {
		return "/api/v1"
	}
	return "/apis/" + apiVersion
}

// refTo refers to "Kind/name", which is also the source of the UID.
func refTo(kindName string) metav1.OwnerReference {
	kind, name, _ := strings.Cut(kindName, "/")
	return metav1.OwnerReference{APIVersion: served[kind].apiVersion, Kind: kind, Name: name, UID: types.UID(kind + "-" + name), Controller: new(true)}
}

func owner(kindName string) model.PodOwner {
	ref := refTo(kindName)
	return model.PodOwner{ref.APIVersion, ref.Kind, ref.Name}
}

func newObject(kindName string, owners ...string) *object {
	ref := refTo(kindName)
	o := &object{
		TypeMeta:   metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadata"},
		ObjectMeta: metav1.ObjectMeta{Name: ref.Name, Namespace: "ml", UID: ref.UID, ResourceVersion: "1"},
	}
	for _, owner := range owners {
		o.OwnerReferences = append(o.OwnerReferences, refTo(owner))
	}
	return o
}

// server is a fake API server, to which $KUBECONFIG leads.
type server struct {
	*httptest.Server
	t      *testing.T
	events chan map[string]any

	mu      sync.Mutex
	pods    []*object
	objects map[string]*object // by URL path
	// status is the answer to requests whose path contains the key. 0 never answers.
	status   map[string]int
	requests []string
	// stale has the API server's cache lack every owner.
	stale bool
}

func newServer(t *testing.T) *server {
	t.Helper()
	s := &server{t: t, events: make(chan map[string]any), objects: map[string]*object{}, status: map[string]int{}}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	useKubeconfig(t, s.URL, "{}")
	return s
}

func useKubeconfig(t *testing.T, url, user string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: c,
contexts: [{name: c, context: {cluster: c, user: u}}], clusters: [{name: c, cluster: {server: %q}}], users: [{name: u, user: %s}]}`,
		url, user), 0o600))
	t.Setenv("KUBECONFIG", file)
}

// chain stores objects, each owned by the next. The first is a pod of the node.
func (s *server) chain(kindNames ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, kindName := range kindNames {
		o := newObject(kindName, kindNames[i+1:min(i+2, len(kindNames))]...)
		kind := refTo(kindName).Kind
		scope := "namespaces/ml"
		if strings.HasPrefix(kind, "Cluster") {
			scope, o.Namespace = "", ""
		}
		if at := path.Join(apiPath(served[kind].apiVersion), scope, served[kind].resource, o.Name); s.objects[at] == nil {
			s.objects[at] = o
		}
		if i == 0 {
			s.pods = append(s.pods, o)
		}
	}
}

func (s *server) change(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *server) send(event string, pod *object) {
	s.events <- map[string]any{"type": event, "object": pod}
}

func (s *server) count(part string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.requests), func(r string) bool { return !strings.Contains(r, part) }))
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	status, body := s.answer(r)
	if status == 0 {
		<-r.Context().Done()
		return
	}
	w.WriteHeader(status)
	if body != nil {
		_ = json.NewEncoder(w).Encode(body)
	}
	for status == http.StatusOK && r.URL.Query().Has("watch") {
		_ = http.NewResponseController(w).Flush()
		select {
		case event := <-s.events:
			_ = json.NewEncoder(w).Encode(event)
		case <-r.Context().Done():
			return
		}
	}
}

func (s *server) answer(r *http.Request) (status int, body any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r.URL.RequestURI())
	for part, status := range s.status {
		if strings.Contains(r.URL.Path, part) {
			return status, nil
		}
	}
	var resources metav1.APIResourceList
	for kind, at := range served {
		if r.URL.Path == apiPath(at.apiVersion) {
			resources.APIResources = append(resources.APIResources, metav1.APIResource{Name: at.resource + "/status", Kind: kind},
				metav1.APIResource{Name: at.resource, Kind: kind, Namespaced: !strings.HasPrefix(kind, "Cluster")})
		}
	}
	switch {
	case resources.APIResources != nil:
		return http.StatusOK, resources
	case s.objects[r.URL.Path] != nil && (!s.stale || r.URL.Query().Get("resourceVersion") != "0"):
		assert.Contains(s.t, r.Header.Get("Accept"), "as=PartialObjectMetadata")
		return http.StatusOK, s.objects[r.URL.Path].DeepCopy()
	case r.URL.Path != "/api/v1/pods":
		return http.StatusNotFound, nil
	}
	assert.Contains(s.t, r.Header.Get("Accept"), "as=PartialObjectMetadata")
	assert.Equal(s.t, "spec.nodeName=node1", r.URL.Query().Get("fieldSelector"))
	if r.URL.Query().Has("watch") {
		return http.StatusOK, nil
	}
	return http.StatusOK, map[string]any{
		"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList",
		"metadata": map[string]string{"resourceVersion": "1"}, "items": slices.Clone(s.pods),
	}
}

func start(t *testing.T) (*Watcher, *observer.ObservedLogs) {
	t.Helper()
	core, logs := observer.New(zap.InfoLevel)
	w := Start(Config{AuthType: AuthKubeConfig, Labels: []string{"team"}, PodTags: []string{"run"}}, "node1", zap.New(core))
	t.Cleanup(w.Shutdown)
	return w, logs
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 2*time.Minute, time.Millisecond)
}

// firstOwner returns the first owner that is ever reported for a pod.
func firstOwner(t *testing.T, w *Watcher, name string) model.PodOwner {
	t.Helper()
	var pod model.Pod
	eventually(t, func() bool {
		pod, _ = w.Pod("Pod-" + name)
		return pod.Owner != model.PodOwner{}
	})
	return pod.Owner
}

// idle reports whether every wanted owner has been fetched.
func idle(w *Watcher) bool {
	ref, _ := w.owners.next()
	return ref == none
}

// refresh asks about a pod's owners as if they were old, and waits for the answers.
func refresh(t *testing.T, w *Watcher, name string) model.PodOwner {
	t.Helper()
	w.owners.mu.Lock()
	for ref, l := range w.owners.links {
		w.owners.links[ref] = link{parent: l.parent, settled: l.settled}
	}
	w.owners.mu.Unlock()
	w.Pod("Pod-" + name)
	eventually(t, func() bool { return idle(w) })
	return firstOwner(t, w, name)
}
