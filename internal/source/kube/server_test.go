package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

func TestMain(m *testing.M) {
	// The second handler sleeps by a clock that the whole process shares, while
	// each test has a clock of its own.
	utilruntime.ErrorHandlers = utilruntime.ErrorHandlers[:1]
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
	return model.PodOwner{APIVersion: ref.APIVersion, Kind: ref.Kind, Name: ref.Name}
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

// server is a fake API server. It is reached through pipes in memory, so that
// the tests can run on the fake clock of package synctest.
type server struct {
	t      *testing.T
	conns  chan net.Conn
	events chan map[string]any

	mu      sync.Mutex
	pods    []*object
	objects map[string]*object // by URL path
	// status is the answer to requests whose path contains the key. 0 never answers.
	status   map[string]int
	requests []string
	// stale has the API server's cache lack every owner.
	stale bool
	// down has the server refuse connections.
	down bool
	open []net.Conn
}

// newServer starts a server to which $KUBECONFIG leads. Call it within [synctest.Test].
func newServer(t *testing.T) *server {
	t.Helper()
	useKubeconfig(t, "http://127.0.0.1:1", "{}")
	s := &server{
		t: t, conns: make(chan net.Conn), events: make(chan map[string]any),
		objects: map[string]*object{}, status: map[string]int{},
	}
	web := &http.Server{Handler: s}
	go func() { _ = web.Serve(s) }()
	t.Cleanup(func() { _ = web.Close() })
	return s
}

func (s *server) dial(context.Context, string, string) (net.Conn, error) {
	s.mu.Lock()
	if s.down {
		s.mu.Unlock()
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	}
	near, far := net.Pipe()
	s.open = append(s.open, far)
	s.mu.Unlock()
	s.conns <- far
	return near, nil
}

// Accept, Close and Addr make the server its own net.Listener.
func (s *server) Accept() (net.Conn, error) {
	if conn, ok := <-s.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (s *server) Close() error {
	close(s.conns)
	return nil
}

func (*server) Addr() net.Addr { return &net.TCPAddr{} }

// crash cuts every connection, and refuses new ones.
func (s *server) crash() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = true
	for _, conn := range s.open {
		_ = conn.Close()
	}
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
	settle()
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

// start starts a Source for the server, and lets it make its first requests.
func (s *server) start() *Source {
	src := s.launch()
	settle()
	return src
}

// launch starts a Source for the server, and returns at once.
func (s *server) launch() *Source {
	src := New(Config{AuthType: AuthKubeConfig, Labels: []string{"team"}, PodTags: []string{"run"}}, "node1")
	src.dial = s.dial
	require.NoError(s.t, src.Start(source.Settings{}))
	s.t.Cleanup(src.Shutdown)
	return src
}

// settle waits for the requests that are due. client-go sends five a second.
func settle() {
	time.Sleep(10 * time.Second)
	synctest.Wait()
}

func lookUp(src *Source, uid string) (model.Pod, bool) {
	pod, ok := src.Pods([]model.Workload{model.PodWorkload(uid)})[uid]
	return pod, ok
}

// topOwner returns the owner that is reported for a pod now.
func topOwner(src *Source, name string) model.PodOwner {
	pod, _ := lookUp(src, "Pod-"+name)
	return pod.Owner
}

// refresh lets a pod's owners grow old, has them fetched again, and returns the top one.
func refresh(src *Source, name string) model.PodOwner {
	time.Sleep(refreshInterval)
	topOwner(src, name)
	settle()
	return topOwner(src, name)
}

func up(src *Source) bool {
	statuses := src.Collect(context.Background(), &model.Snapshot{}).Statuses
	return slices.Equal(statuses, []model.SourceStatus{{Name: model.SourceKubernetes, Up: true}})
}

func problems(src *Source) []model.Problem {
	return src.Collect(context.Background(), &model.Snapshot{}).Problems
}

// onlyProblem requires the source to have one problem, with the given text in its message.
func onlyProblem(t *testing.T, src *Source, text string) model.Problem {
	t.Helper()
	all := problems(src)
	require.Len(t, all, 1)
	require.Contains(t, all[0].Message, text)
	return all[0]
}
