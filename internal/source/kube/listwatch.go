package kube

import (
	"context"
	"errors"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

const nodeRemedy = "set kubernetes.node_name, or K8S_NODE_NAME from the pod's spec.nodeName"

// listWatch notes the outcome of each request, because the informer hides some
// failures, such as a refused connection, behind its retries.
func (w *Watcher) listWatch(c *client) cache.ListerWatcher {
	pods := c.metadata.Resource(schema.GroupVersionResource{Version: "v1", Resource: "pods"})
	selector := fields.OneTermEqualSelector("spec.nodeName", w.node).String()
	return listThenWatch{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			limited, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			options.FieldSelector = selector
			list, err := pods.List(limited, options)
			switch {
			case err != nil:
				w.note(ctx, err)
			case len(list.Items) == 0 && options.Continue == "":
				w.pods.empty.Inform(w.log, "The API server knows no pod on this node", "if it has pods, "+nodeRemedy, zap.String("node", w.node))
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = selector
			events, err := pods.Watch(ctx, options)
			if err == nil && isEmpty(events) {
				err = errNoAnswer
			}
			w.note(ctx, err)
			return events, err
		},
	}}
}

var errNoAnswer = errors.New("the watch timed out or was cut off")

// isEmpty recognises what client-go returns, in place of an error, when a watch
// cannot be started for a timeout or a broken connection.
func isEmpty(events watch.Interface) bool {
	_, streaming := events.(*watch.StreamWatcher)
	return !streaming
}

// listThenWatch turns off streaming lists. They save nothing on one node's
// pods, and need a newer etcd than some clusters have.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

func (w *Watcher) note(ctx context.Context, err error) {
	if ctx.Err() != nil || apierrors.IsResourceExpired(err) {
		return // The informer lists again when its place in the history has expired.
	}
	w.up.Store(err == nil)
	switch {
	case err == nil:
		w.trouble.Clear(w.log)
	case apierrors.IsForbidden(err):
		w.trouble.Warn(w.log, "New pods cannot be named, because the API server forbids it",
			`add to the collector's ClusterRole: {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}`, zap.Error(err))
	case apierrors.IsUnauthorized(err):
		w.trouble.Warn(w.log, "New pods cannot be named, because the API server rejects the credentials",
			"renew the token or certificate that kubernetes.auth_type selects", zap.Error(err))
	default:
		w.trouble.Warn(w.log, "New pods cannot be named, because the API server does not answer",
			"check that the API server runs and that this node can reach it", zap.Error(err))
	}
}
