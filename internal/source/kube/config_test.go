package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValidate(t *testing.T) {
	require.NoError(t, DefaultConfig().Validate())
	require.NoError(t, Config{AuthType: AuthKubeConfig, NodeName: "gpu-7.east", Labels: []string{"app", "app.kubernetes.io/name"}}.Validate())

	err := Config{AuthType: "none", NodeName: "a,b", Labels: []string{"", "a.b", "a-b"}}.Validate()
	for _, want := range []string{`auth_type: "none"`, `node_name: "a,b"`, `labels: ""`, `labels: "a.b" and "a-b"`} {
		require.ErrorContains(t, err, want)
	}
}

func TestNode(t *testing.T) {
	t.Setenv("K8S_NODE_NAME", "from-env")
	assert.Equal(t, "from-env", Config{}.Node())
	assert.Equal(t, "given", Config{NodeName: "given"}.Node())
}
