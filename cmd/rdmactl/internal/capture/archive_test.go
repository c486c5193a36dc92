package capture

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const plainManifest = `{"version": 1, "time": "2026-01-01T00:00:00Z"}`

// tarOf returns an archive of a manifest and some headers, whose content is left out.
func tarOf(tb testing.TB, manifest string, headers ...tar.Header) []byte {
	tb.Helper()
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	require.NoError(tb, w.WriteHeader(&tar.Header{Name: "./" + manifestFile, Size: int64(len(manifest))}))
	_, err := w.Write([]byte(manifest))
	require.NoError(tb, err)
	for i := range headers {
		require.NoError(tb, w.WriteHeader(&headers[i]))
	}
	_ = w.Close() // It complains of content that is left out.
	return b.Bytes()
}

func symlink(name, target string) tar.Header {
	return tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
}

func TestUnsoundArchiveIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	sound, err := pack(map[string]entry{manifestFile: {data: []byte(plainManifest)}}, time.Now())
	require.NoError(t, err)
	wrongSum := bytes.Clone(sound)
	wrongSum[len(wrongSum)-6]++
	for _, c := range []struct {
		want    string
		archive []byte
	}{
		{"no capture", nil},
		{"damaged", []byte(strings.Repeat("text\n", 200))},
		{"damaged", sound[:len(sound)-1]},
		{"checksum", wrongSum},
		{"format 2", tarOf(t, `{"version": 2, "time": 5}`)},
		{"lacks its version", tarOf(t, `{}`)},
		{"more values", tarOf(t, `{"devices": [`+strings.Repeat("{},", 400_000)+`{}]}`)},
		{"outside", tarOf(t, plainManifest, tar.Header{Name: "../x"})},
		{"outside", tarOf(t, plainManifest, tar.Header{Name: "/x"})},
		{"longer", tarOf(t, plainManifest, tar.Header{Name: strings.Repeat("x/", maxPath) + "x"})},
		{"outside", tarOf(t, plainManifest, symlink("sys", "/sys"))},
		{"outside", tarOf(t, plainManifest, symlink("sys/x", "../../x"))},
		{"below it", tarOf(t, plainManifest, symlink("a/b/c", ".."), symlink("a/b/c/d", "../../../x"))},
		{"twice", tarOf(t, plainManifest, symlink("a/b/c/d", "../../../x"), symlink("a/b/c", ".."))},
		{"2 captures", tarOf(t, plainManifest, tar.Header{Name: "other/" + manifestFile})},
		{"no file, directory", tarOf(t, plainManifest, tar.Header{Name: "x", Typeflag: tar.TypeFifo})},
		{"no file, directory", tarOf(t, plainManifest, tar.Header{Name: "x", Linkname: manifestFile, Typeflag: tar.TypeLink})},
		{"limit of 16 MiB", tarOf(t, plainManifest, tar.Header{Name: "x", Size: MaxFileSize + 1})},
	} {
		file, dir := filepath.Join(t.TempDir(), "capture"), t.TempDir()
		require.NoError(t, os.WriteFile(file, c.archive, 0o600))
		require.ErrorContains(t, Extract(file, dir), c.want)
		written, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, written, c.want)
	}
}

func TestCaptureThatWasPackedAgain(t *testing.T) {
	want := map[string]entry{
		manifestFile: {data: []byte("\uFEFF" + plainManifest)}, "sys": {}, "sys/a": {target: "sys/b"}, "sys/b": {data: []byte("1\n")},
	}
	repacked := map[string]entry{
		"notes.txt": {data: []byte("x")}, "tmp/node/sys/._b": {data: []byte("x")}, "tmp/node/.DS_Store": {data: []byte("x")},
		"tmp/node/" + manifestFile: want[manifestFile], "tmp/node/sys/a": {target: "tmp/node/sys/b"}, "tmp/node/sys/b": want["sys/b"],
	}
	archive, err := pack(repacked, time.Now())
	require.NoError(t, err)
	got, err := unpack(bytes.NewReader(archive))
	require.NoError(t, err)
	assert.Equal(t, want, got)

	repacked["tmp/node/sys/a"] = entry{target: "notes.txt"}
	_, err = pack(repacked, time.Now())
	require.ErrorContains(t, err, "leads outside")
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestLimits(t *testing.T) {
	_, err := unpack(io.MultiReader(bytes.NewReader(tarOf(t, plainManifest)), zeros{}))
	require.ErrorIs(t, err, errTooLarge)

	entries := map[string]entry{}
	for i := range MaxEntries {
		require.NoError(t, insert(entries, strconv.Itoa(i), entry{}))
	}
	require.ErrorContains(t, insert(entries, "x", entry{}), "more files than the limit")
}

func FuzzUnpack(f *testing.F) {
	f.Add(tarOf(f, plainManifest, symlink("sys/class/a", "../devices/a"), tar.Header{Name: "sys/devices/a/state"}))
	f.Add(tarOf(f, plainManifest, symlink("a/b/up", ".."), symlink("a/b/out", "up/../../x")))
	f.Fuzz(func(t *testing.T, archive []byte) {
		entries, err := unpack(bytes.NewReader(archive))
		if err != nil {
			return
		}
		dir, err := filepath.EvalSymlinks(t.TempDir())
		require.NoError(t, err)
		_ = write(entries, dir) // A file system may refuse a name.
		require.NoError(t, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
			if target, err := filepath.EvalSymlinks(name); err == nil {
				assert.True(t, strings.HasPrefix(target+"/", dir+"/"), "%s leads to %s", name, target)
			}
			return err
		}))
	})
}
