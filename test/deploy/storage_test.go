package deploy

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// assertStoresVerdicts checks that a configuration has the storage that test/e2e
// tries with bad stores, and returns its directory.
func assertStoresVerdicts(t *testing.T, text string) string {
	t.Helper()
	var config struct {
		Receivers  map[string]struct{ Storage string }
		Extensions map[string]map[string]any
		Service    struct{ Extensions []string }
	}
	require.NoError(t, yaml.Unmarshal([]byte(text), &config))
	id := config.Receivers["rdma"].Storage
	require.Contains(t, config.Service.Extensions, id)
	assert.Subset(t, config.Extensions[id], map[string]any{"create_directory": true, "recreate": true, "fsync": true})
	return config.Extensions[id]["directory"].(string)
}

func TestEveryConfigurationForANodeStoresVerdicts(t *testing.T) {
	for _, file := range shippedConfigurations(t) {
		if name := filepath.Base(file); name != "gateway.yaml" {
			t.Run(name, func(t *testing.T) {
				assert.Equal(t, "${env:STATE_DIRECTORY:-/var/lib/otelcol-rdma}/verdicts", assertStoresVerdicts(t, read(t, file)))
			})
		}
	}
}
