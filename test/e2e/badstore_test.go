//go:build linux

package e2e_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// assertWorksWithOneWarning starts a collector on a node whose store is bad.
func assertWorksWithOneWarning(t *testing.T, n *node, warning string, options ...harness.Option) {
	t.Helper()
	n.start(options...).One(t, "rdma.port.up", onFirstDevice)
	n.breakLinks() // Each new verdict is a further attempt to write.
	assert.ElementsMatch(t, brokenLinks, holding(n.sink.Next()))
	n.stop()
	warnings := n.collector.Warnings()
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], warning)
}

// nodeWithStore returns a node on which a collector has run, and the content of its store.
func nodeWithStore(t *testing.T) (*node, []byte) {
	t.Helper()
	n := newNode(t)
	n.start()
	n.stop()
	data, err := os.ReadFile(n.storeFile())
	require.NoError(t, err)
	return n, data
}

func TestUnusableContentOfAStoreIsReplaced(t *testing.T) {
	t.Parallel()
	page := os.Getpagesize() // The file's first two pages only say where the others are.
	for name, c := range map[string]struct {
		damage  func([]byte) []byte
		warning string
	}{
		"garbage":   {func(data []byte) []byte { return bytes.Repeat([]byte("garbage!"), len(data)/8) }, "damaged"},
		"truncated": {func(data []byte) []byte { return data[:3*page-100] }, "damaged"},
		"flipped bytes in pages' headers": {func(data []byte) []byte {
			for i := 2 * page; i < len(data); i += page {
				data[i] ^= 0xff
			}
			return data
		}, "damaged"},
		"flipped bytes in the verdicts": {func(data []byte) []byte {
			return bytes.ReplaceAll(data, []byte(`"devices":[`), []byte("\"devices\":\xa4"))
		}, "the saved verdicts are damaged"},
		"from another host": {func(data []byte) []byte { return data }, "those of another host"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, data := nodeWithStore(t)
			require.NoError(t, os.WriteFile(n.storeFile(), c.damage(data), 0o600))
			if name == "from another host" {
				n.host.Set("etc/hostname", "another")
				for i, adapter := range n.adapters {
					adapter.Set("node_guid", fmt.Sprint("0200:0000:0000:aaa", i))
				}
			}
			assertWorksWithOneWarning(t, n, c.warning)

			assert.ElementsMatch(t, brokenLinks, holding(n.start()), "the store works again")
			assert.Empty(t, n.collector.Warnings())
		})
	}
}

func TestUnusableStoreCostsOnlyTheMemory(t *testing.T) {
	t.Parallel()
	t.Run("locked", func(t *testing.T) {
		t.Parallel()
		n, _ := nodeWithStore(t)
		file, err := os.Open(n.storeFile())
		require.NoError(t, err)
		defer file.Close()
		require.NoError(t, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
		assertWorksWithOneWarning(t, n, "locked")
	})

	t.Run("read-only", func(t *testing.T) {
		t.Parallel()
		n, _ := nodeWithStore(t)
		require.NoError(t, os.Chmod(n.storeFile(), 0o400))
		makeReadOnly(t, filepath.Dir(n.storeFile()))
		assertWorksWithOneWarning(t, n, "permission denied", boundByPermissions(t)...)
	})

	t.Run("its directory cannot be made", func(t *testing.T) {
		t.Parallel()
		n := newNode(t)
		makeReadOnly(t, n.state)
		assertWorksWithOneWarning(t, n, "permission denied", boundByPermissions(t)...)
	})

	t.Run("a file is in the place of its directory", func(t *testing.T) {
		t.Parallel()
		n := newNode(t)
		require.NoError(t, os.WriteFile(filepath.Dir(n.storeFile()), nil, 0o644))
		assertWorksWithOneWarning(t, n, "not a directory")
	})

	// Only root can make a small file system. A limit on the size of files refuses
	// writes in the same way, and this one leaves room for the collector's log.
	t.Run("full", func(t *testing.T) {
		t.Parallel()
		n, _ := nodeWithStore(t)
		assertWorksWithOneWarning(t, n, "file too large", under(t, "prlimit", "--fsize=16000"))
	})
}

func makeReadOnly(t *testing.T, dir string) {
	t.Helper()
	require.NoError(t, os.Chmod(dir, 0o500))
	t.Cleanup(func() { assert.NoError(t, os.Chmod(dir, 0o700)) })
}

// boundByPermissions takes from root the capability to ignore the modes of files.
func boundByPermissions(t *testing.T) []harness.Option {
	t.Helper()
	if os.Geteuid() != 0 {
		return nil
	}
	return []harness.Option{under(t, "setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override")}
}

func under(t *testing.T, command ...string) harness.Option {
	t.Helper()
	if _, err := exec.LookPath(command[0]); err != nil {
		t.Skip("this needs util-linux: ", err)
	}
	return harness.Under(command...)
}
