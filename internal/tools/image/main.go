// Command image writes the collector's container image, for one or more
// architectures, as an OCI archive. It needs no daemon, registry or base image.
//
// Run it in the repository's root: image [flags] ARCH...
package main

import (
	"flag"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

func main() {
	version := flag.String("version", "", "the image's tag")
	created := flag.Int64("time", 0, "the date of the image and its files, in Unix seconds")
	binaries := flag.String("binaries", "", "the directory that holds ARCH/otelcol-rdma and ARCH/rdmactl")
	output := flag.String("output", "", "the archive to write")
	flag.Parse()
	if *version == "" || *output == "" || flag.NArg() == 0 {
		log.Fatal("usage: image -version VERSION -binaries DIRECTORY -output FILE ARCH...")
	}

	r := release{version: *version, created: time.Unix(*created, 0).UTC()}
	var index v1.ImageIndex = empty.Index
	for _, arch := range flag.Args() {
		platform := v1.Platform{OS: "linux", Architecture: arch}
		image, err := r.image(platform, filepath.Join(*binaries, arch))
		if err != nil {
			log.Fatalf("image for %s: %v", arch, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	if err := r.write(*output, index); err != nil {
		log.Fatalf("write %s: %v", *output, err)
	}
}

// write saves the index as a tar file of an OCI layout.
func (r release) write(output string, index v1.ImageIndex) error {
	dir, err := os.MkdirTemp("", "image")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	path, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	err = path.AppendIndex(index, layout.WithAnnotations(map[string]string{
		"org.opencontainers.image.ref.name": r.version,
		"io.containerd.image.name":          "localhost/" + name + ":" + r.version,
	}))
	if err != nil {
		return err
	}

	var files []file
	root := os.DirFS(dir)
	err = fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(root, path)
		files = append(files, file{path: path, mode: 0o644, data: data})
		return err
	})
	if err != nil {
		return err
	}
	archive, err := r.archive(files)
	if err != nil {
		return err
	}
	return os.WriteFile(output, archive, 0o644)
}
