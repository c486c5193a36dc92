package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/connrotation"
)

// requestTimeout bounds every request but a watch.
const requestTimeout = 30 * time.Second

// client reads the metadata of objects. It avoids client-go's typed clients,
// informer factories and discovery, which link in every API type.
type client struct {
	metadata metadata.Interface
	raw      rest.Interface
	dialer   *connrotation.Dialer
	// resources has the kinds that were discovered. Only ownerCache.run uses it.
	resources map[schema.GroupVersionKind]resource
}

func restConfig(auth AuthType) (*rest.Config, error) {
	if auth == AuthServiceAccount {
		return rest.InClusterConfig()
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil // They write to the home directory.
	file, err := rules.Load()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, &clientcmd.ConfigOverrides{}).ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, fmt.Errorf("no kubeconfig with a current context in %s", strings.Join(rules.Precedence, ", "))
	case err != nil:
		return nil, err
	case config.ExecProvider != nil:
		return nil, errors.New("the kubeconfig gets its credentials from a program, and the receiver runs none: use a token or a certificate")
	}
	return config, nil
}

func newClient(auth AuthType, dial connrotation.DialFunc) (*client, error) {
	config, err := restConfig(auth)
	if err != nil {
		return nil, err
	}
	c := &client{dialer: connrotation.NewDialer(dial), resources: map[schema.GroupVersionKind]resource{}}
	config.Dial = c.dialer.DialContext
	config.UserAgent = "rdmareceiver"
	config.WarningHandlerWithContext = rest.NoWarnings{}
	config = metadata.ConfigFor(config)
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c.metadata, err = metadata.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	c.raw, err = rest.UnversionedRESTClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (c *client) close() {
	c.dialer.CloseAll()
}

// resource is where the API serves a kind.
type resource struct {
	schema.GroupVersionResource
	namespaced bool
}

var (
	errUnknownKind = errors.New("the API server has no such kind")
	errReplaced    = errors.New("the owner's name now belongs to another object")
)

// forbiddenError says that the collector may not get the objects of a resource.
type forbiddenError struct{ resource }

func (e *forbiddenError) Error() string { return e.Resource + " may not be read" }

// discover asks for a kind's resource, since no rule gives the plural of a
// custom kind. Every account may ask.
func (c *client) discover(ctx context.Context, kind schema.GroupVersionKind) (resource, error) {
	if r, ok := c.resources[kind]; ok {
		return r, nil
	}
	root := "/apis"
	if kind.Group == "" {
		root = "/api"
	}
	body, err := c.raw.Get().AbsPath(root, kind.Group, kind.Version).SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return resource{}, err
	}
	var list metav1.APIResourceList
	if err := json.Unmarshal(body, &list); err != nil {
		return resource{}, fmt.Errorf("resources of %s: %w", kind.GroupVersion(), err)
	}
	for _, r := range list.APIResources {
		if r.Kind == kind.Kind && !strings.Contains(r.Name, "/") {
			c.resources[kind] = resource{kind.GroupVersion().WithResource(r.Name), r.Namespaced}
			return c.resources[kind], nil
		}
	}
	return resource{}, errUnknownKind
}

// parent returns the owner of an owner, or none if it has no owner.
func (c *client) parent(ctx context.Context, ref reference) (reference, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	r, err := c.discover(ctx, ref.kind())
	if err != nil {
		return none, err
	}
	var objects metadata.ResourceInterface = c.metadata.Resource(r.GroupVersionResource)
	if r.namespaced {
		objects = c.metadata.Resource(r.GroupVersionResource).Namespace(ref.namespace)
	}
	// Version 0 is served from the API server's cache, at no cost to etcd.
	object, err := objects.Get(ctx, ref.Name, metav1.GetOptions{ResourceVersion: "0"})
	if apierrors.IsNotFound(err) || err == nil && object.UID != ref.uid {
		// The cache may be behind an owner that was made a moment ago.
		object, err = objects.Get(ctx, ref.Name, metav1.GetOptions{})
	}
	switch {
	case apierrors.IsForbidden(err):
		return none, &forbiddenError{r}
	case err != nil:
		return none, err
	case object.UID != ref.uid:
		return none, errReplaced
	}
	return ownerOf(object), nil
}
