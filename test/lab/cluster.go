//go:build lab

package lab

import (
	"fmt"
	"net"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// NodeName is the name of the cluster's node.
const NodeName = "node1"

// Cluster is a real etcd and kube-apiserver. It has no scheduler and no
// controllers, so a test sets spec.nodeName and ownerReferences itself. The
// bearer token "admin" may do anything, and "reader" nothing until it is bound.
type Cluster struct {
	// Dir holds the logs, the server's certificate tls.crt, and static pods in static/.
	Dir string
	// Address is the API server's host:port, and Kubeconfig the administrator's file.
	Address, Kubeconfig string

	tb  testing.TB
	env string
}

// StartCluster starts the API server on free loopback ports, on the host or in a guest.
func StartCluster(tb testing.TB) *Cluster {
	tb.Helper()
	c := &Cluster{tb: tb, Dir: harness.PublicDir(tb), Address: harness.FreeAddress(tb)}
	c.Kubeconfig = filepath.Join(c.Dir, "kubeconfig")
	port := func(address string) string {
		_, port, err := net.SplitHostPort(address)
		require.NoError(tb, err)
		return port
	}
	c.env = fmt.Sprintf("KUBE_DIR=%s NODE=%s API_PORT=%s ETCD_PORT=%s ETCD_PEER_PORT=%s\n",
		quote(c.Dir), NodeName, port(c.Address), port(harness.FreeAddress(tb)), port(harness.FreeAddress(tb)))
	c.serve("start_api")
	return c
}

// StartNode adds containerd and a kubelet, in a guest only. It takes about two
// minutes. Exclusive RDMA mode can only be set before it.
func (c *Cluster) StartNode() {
	c.tb.Helper()
	c.serve("start_node")
}

// Sh is like [Sh], with the functions of kube.sh, such as api, create and
// run_pod, set up for this cluster.
func (c *Cluster) Sh(script string, args ...any) string {
	c.tb.Helper()
	return Sh(c.tb, "%s%s", c.env, expand(script, args))
}

// serve runs a function that starts daemons. Their shell stays, so that they can
// be ended as its process group.
func (c *Cluster) serve(function string) {
	c.tb.Helper()
	shell := Background(c.tb, "%s%s; echo serving now; wait", c.env, function)
	// An API server that has lost its etcd takes long to stop by itself.
	c.tb.Cleanup(func() { shell.Signal(syscall.SIGKILL) })
	// The function has its own, longer, time limits.
	for len(shell.Lines("serving now")) == 0 {
		require.False(c.tb, shell.Exited(), "%s failed", function)
		time.Sleep(200 * time.Millisecond)
	}
}
