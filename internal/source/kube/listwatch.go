package kube

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const nodeRemedy = "set kubernetes.node_name, or K8S_NODE_NAME from the pod's spec.nodeName"

// listWatch makes the informer's requests for pods. It records the result of each,
// because the informer hides some failures, such as a refused connection.
func (s *Source) listWatch(c *client) cache.ListerWatcher {
	pods := c.metadata.Resource(schema.GroupVersionResource{Version: "v1", Resource: "pods"})
	selector := fields.OneTermEqualSelector("spec.nodeName", s.node).String()
	return listThenWatch{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			limited, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			options.FieldSelector = selector
			list, err := pods.List(limited, options)
			switch {
			case err != nil:
				s.recordResult(ctx, err)
			case len(list.Items) == 0 && options.Continue == "":
				s.pods.empty.Store(true)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = selector
			events, err := pods.Watch(ctx, options)
			if err == nil && isPlaceholder(events) {
				err = errNoAnswer
			}
			s.recordResult(ctx, err)
			return events, err
		},
	}}
}

var errNoAnswer = errors.New("the watch timed out or was cut off")

// isPlaceholder recognises what client-go returns, in place of an error, when a watch
// cannot be started for a timeout or a broken connection.
func isPlaceholder(events watch.Interface) bool {
	_, streaming := events.(*watch.StreamWatcher)
	return !streaming
}

// listThenWatch turns off streaming lists. They save nothing on one node's
// pods, and need a newer etcd than some clusters have.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

// recordResult takes nil for a watch that has begun, or the error of any request for pods.
func (s *Source) recordResult(ctx context.Context, err error) {
	if ctx.Err() != nil || apierrors.IsResourceExpired(err) {
		return // The informer lists again when its place in the history has expired.
	}
	s.watching.Store(err == nil)
	if err == nil {
		s.watchProblem.Store(nil)
		return
	}
	problem := &model.Problem{Details: model.ErrorDetails(err)}
	switch {
	case apierrors.IsForbidden(err):
		problem.Message = "New pods cannot be named, because the API server forbids it"
		problem.Remedy = `add to the collector's ClusterRole: {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}`
	case apierrors.IsUnauthorized(err):
		problem.Message = "New pods cannot be named, because the API server rejects the credentials"
		problem.Remedy = "renew the token or certificate that kubernetes.auth_type selects"
	default:
		problem.Message = "New pods cannot be named, because the API server does not answer"
		problem.Remedy = "check that the API server runs and that this node can reach it"
	}
	s.watchProblem.Store(problem)
}
