package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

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

func newClient(auth AuthType) (*client, error) {
	config, err := restConfig(auth)
	if err != nil {
		return nil, err
	}
	c := &client{dialer: connrotation.NewDialer((&net.Dialer{Timeout: requestTimeout}).DialContext)}
	config.Dial = c.dialer.DialContext
	config.UserAgent = "rdmareceiver"
	config.WarningHandlerWithContext = rest.NoWarnings{}
	config = metadata.ConfigFor(config)
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	if c.metadata, err = metadata.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	if c.raw, err = rest.UnversionedRESTClientForConfigAndClient(config, httpClient); err != nil {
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

var errUnknownKind = errors.New("the API server has no such kind")

// discover asks for a kind's resource, since no rule gives the plural of a
// custom kind. Every account may ask.
func (c *client) discover(ctx context.Context, kind schema.GroupVersionKind) (resource, error) {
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
			return resource{kind.GroupVersion().WithResource(r.Name), r.Namespaced}, nil
		}
	}
	return resource{}, errUnknownKind
}

// freshness is the resource version that a request asks for.
type freshness string

const (
	cached freshness = "0" // from the API server's memory, at no cost to etcd
	latest freshness = ""
)

func (c *client) get(ctx context.Context, r resource, namespace, name string, f freshness) (*metav1.PartialObjectMetadata, error) {
	if !r.namespaced {
		namespace = ""
	}
	return c.metadata.Resource(r.GroupVersionResource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{ResourceVersion: string(f)})
}
