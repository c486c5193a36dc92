package kube

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// AuthType says how to find the API server and log in to it. The values are
// those of the Collector's other Kubernetes components.
type AuthType string

// The ways to reach the API server.
const (
	AuthServiceAccount AuthType = "serviceAccount" // as the collector's own pod
	AuthKubeConfig     AuthType = "kubeConfig"     // by $KUBECONFIG, else ~/.kube/config
)

// Config is the receiver's `kubernetes` section.
type Config struct {
	Enabled  bool     `mapstructure:"enabled"`
	AuthType AuthType `mapstructure:"auth_type"`
	NodeName string   `mapstructure:"node_name"`
	// Labels are the keys of the pod labels to report.
	Labels []string `mapstructure:"labels"`
	// PodTags are the keys that a pod may set in its rdma.tags annotation.
	PodTags []string `mapstructure:"pod_tags"`
}

// DefaultConfig returns the defaults.
func DefaultConfig() Config {
	return Config{AuthType: AuthServiceAccount}
}

// Node returns the name of this node, or "" if it was not given.
func (c Config) Node() string {
	return cmp.Or(c.NodeName, os.Getenv("K8S_NODE_NAME"))
}

// prometheusSpelling covers all the punctuation that a label's key can hold.
var prometheusSpelling = strings.NewReplacer(".", "_", "-", "_", "/", "_")

// Validate reports every key that has a bad value.
func (c Config) Validate() error {
	var errs []error
	if c.AuthType != AuthServiceAccount && c.AuthType != AuthKubeConfig {
		errs = append(errs, fmt.Errorf("auth_type: %q is neither %s nor %s", c.AuthType, AuthServiceAccount, AuthKubeConfig))
	}
	if c.NodeName != "" && len(validation.IsDNS1123Subdomain(c.NodeName)) > 0 {
		errs = append(errs, fmt.Errorf("node_name: %q cannot be a node's name: write it as `kubectl get nodes` does", c.NodeName))
	}
	spelled := map[string]string{}
	for _, key := range c.Labels {
		spelling := prometheusSpelling.Replace(key)
		if len(validation.IsQualifiedName(key)) > 0 {
			errs = append(errs, fmt.Errorf("labels: %q cannot be a label's key: write one such as app.kubernetes.io/name", key))
		} else if other, taken := spelled[spelling]; taken {
			errs = append(errs, fmt.Errorf("labels: %q and %q are the same label in Prometheus: remove one", other, key))
		}
		spelled[spelling] = key
	}
	return errors.Join(errs...)
}
