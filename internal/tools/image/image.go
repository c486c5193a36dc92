package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	name       = "otelcol-rdma"
	binaryPath = "usr/bin/" + name
	configPath = "etc/" + name + "/config.yaml"
	user       = 65532
)

type release struct {
	version string
	created time.Time
}

// file is a directory if its path ends in a slash.
type file struct {
	path  string
	mode  int64
	owner int
	data  []byte
}

// image puts the programs in the directory binaries, the default configuration and
// root certificates on an empty base.
func (r release) image(platform v1.Platform, binaries string) (v1.Image, error) {
	files := []file{
		{path: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, data: rootCertificates()},
		{path: "run/" + name + "/", mode: 0o755, owner: user}, // for the status file
	}
	for _, f := range []struct {
		source, path string
		mode         int64
	}{
		{"deploy/linux/config.yaml", configPath, 0o644},
		{"LICENSE", "usr/share/doc/" + name + "/copyright", 0o644},
		{filepath.Join(binaries, name), binaryPath, 0o755},
		{filepath.Join(binaries, "rdmactl"), "usr/bin/rdmactl", 0o755},
	} {
		data, err := os.ReadFile(f.source)
		if err != nil {
			return nil, err
		}
		files = append(files, file{path: f.path, mode: f.mode, data: data})
	}
	archive, err := r.archive(files)
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}

	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS:           platform.OS,
		Architecture: platform.Architecture,
		Created:      v1.Time{Time: r.created},
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:       fmt.Sprintf("%d:%d", user, user),
			Env:        []string{"PATH=/usr/bin"},
			Entrypoint: []string{"/" + binaryPath},
			Cmd:        []string{"--config=/" + configPath},
			Labels: map[string]string{
				"org.opencontainers.image.title":    name,
				"org.opencontainers.image.version":  r.version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.Append(base, mutate.Addendum{Layer: layer, History: v1.History{Created: v1.Time{Time: r.created}}})
}

// rootCertificates returns Mozilla's roots as pinned by go.mod. The builder's
// own store is not used: it may trust a private authority.
func rootCertificates() []byte {
	var roots []byte
	for root := range bundle.Roots() {
		// A PEM file cannot express a constraint, such as a date of distrust.
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}

// archive returns a tar file that does not depend on who made it or when.
func (r release) archive(files []file) ([]byte, error) {
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	seen := map[string]bool{}
	for _, f := range files {
		// Without entries of their own, directories get the mode that the unpacker likes.
		for i, c := range f.path {
			if dir := f.path[:i+1]; c == '/' && dir != f.path && !seen[dir] {
				seen[dir] = true
				if err := w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir, Mode: 0o755, ModTime: r.created}); err != nil {
					return nil, err
				}
			}
		}
		header := &tar.Header{Name: f.path, Mode: f.mode, Uid: f.owner, Gid: f.owner, Size: int64(len(f.data)), ModTime: r.created}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return buf.Bytes(), err
}
