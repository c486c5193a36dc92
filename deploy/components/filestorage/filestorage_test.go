package filestorage

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
)

var receiverID = component.MustNewIDWithName("rdma", "rack/é~1")

func start(t *testing.T, dir string, recreate bool) storage.Extension {
	t.Helper()
	factory := NewFactory()
	cfg := factory.CreateDefaultConfig().(*Config)
	cfg.Directory, cfg.CreateDirectory, cfg.Recreate = dir, true, recreate
	require.NoError(t, cfg.Validate())
	set := extension.Settings{ID: component.NewID(factory.Type()), TelemetrySettings: component.TelemetrySettings{Logger: zap.NewNop()}}
	created, err := factory.Create(t.Context(), set, cfg)
	require.NoError(t, err)
	require.NoError(t, created.Start(t.Context(), nil))
	return created.(storage.Extension)
}

// store saves a value as a receiver, and returns the path of the one file that results.
func store(t *testing.T, dir string, value []byte) string {
	t.Helper()
	client, err := start(t, dir, false).GetClient(t.Context(), component.KindReceiver, receiverID, "part")
	require.NoError(t, err)
	require.NoError(t, client.Set(t.Context(), "key", value))
	require.NoError(t, client.Close(t.Context()))
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, files, 1, "the guard and contrib's extension must agree on the file's name")
	return filepath.Join(dir, files[0].Name())
}

// A small value lies within its bucket's own entry, and a large one has pages of its own.
func TestEveryDamageIsAnErrorOrLeavesEntriesThatCanBeWritten(t *testing.T) {
	for _, size := range []int{10, 6000} {
		path := store(t, t.TempDir(), bytes.Repeat([]byte("v"), size))
		good, err := os.ReadFile(path)
		require.NoError(t, err)
		found := 0
		try := func(data []byte) {
			require.NoError(t, os.WriteFile(path, data, 0o600))
			entries, err := read(path, int64(len(data)), time.Second)
			if err != nil {
				found++
			} else if len(entries) != 1 || string(entries[0].bucket)+string(entries[0].key) != "defaultkey" {
				require.NoError(t, replace(path, entries))
			}
		}
		page := os.Getpagesize()
		for begin := 0; begin < len(good); begin += page {
			if !bytes.ContainsFunc(good[begin:begin+page], func(r rune) bool { return r != 0 && r != 'v' }) {
				continue
			}
			try(good[:begin+1])
			for i := begin; i < begin+96; i++ { // The headers lie here.
				for _, mask := range []byte{0x01, 0x02, 0xff} {
					data := bytes.Clone(good)
					data[i] ^= mask
					try(data)
				}
				data := bytes.Clone(good)
				clear(data[i : begin+page])
				try(data)
			}
		}
		assert.Greater(t, found, 50)
	}
}

func TestDamagedFileIsKeptWithoutRecreate(t *testing.T) {
	dir := t.TempDir()
	path := store(t, dir, []byte("value"))
	require.NoError(t, os.WriteFile(path, []byte("garbage"), 0o600))

	_, err := start(t, dir, false).GetClient(t.Context(), component.KindReceiver, receiverID, "part")
	require.ErrorIs(t, err, errDamaged)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "garbage", string(data))
}

func TestDirectoryIsUsedOnceItCanBeMade(t *testing.T) {
	obstacle := filepath.Join(t.TempDir(), "state")
	require.NoError(t, os.WriteFile(obstacle, nil, 0o600))
	guarded := start(t, filepath.Join(obstacle, "verdicts"), true)
	_, err := guarded.GetClient(t.Context(), component.KindReceiver, receiverID, "")
	require.ErrorContains(t, err, "not a directory")

	require.NoError(t, os.Remove(obstacle))
	client, err := guarded.GetClient(t.Context(), component.KindReceiver, receiverID, "")
	require.NoError(t, err)
	assert.NoError(t, errors.Join(client.Close(t.Context()), guarded.Shutdown(t.Context())))
}

func TestBadSettingsAreStillRefused(t *testing.T) {
	cfg := NewFactory().CreateDefaultConfig().(*Config)
	cfg.Directory = filepath.Join(t.TempDir(), "absent")
	require.ErrorContains(t, cfg.Validate(), "directory must exist")
	cfg.CreateDirectory, cfg.DirectoryPermissions = true, "rwx"
	assert.ErrorContains(t, cfg.Validate(), "directory_permissions")
}
