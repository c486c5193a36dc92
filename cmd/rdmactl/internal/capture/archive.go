package capture

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// pack returns a compressed archive. Its headers name no owner.
func pack(entries map[string]entry, at time.Time) ([]byte, error) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	w := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		e := entries[name]
		header := &tar.Header{Name: name + "/", Typeflag: tar.TypeDir, Mode: 0o755, ModTime: at}
		switch {
		case e.data != nil:
			header.Name, header.Typeflag, header.Mode, header.Size = name, tar.TypeReg, 0o644, int64(len(e.data))
		case e.target != "":
			header.Name, header.Typeflag, header.Linkname = name, tar.TypeSymlink, e.linkFrom(name)
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(e.data); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(w.Close(), zipped.Close()); err != nil {
		return nil, err
	}
	// An archive that breaks a limit would be of no use to its reader.
	if _, err := unpack(bytes.NewReader(archive.Bytes())); err != nil {
		return nil, err
	}
	return archive.Bytes(), nil
}

// linkFrom returns the text of a link. It has ".." only at its start, where no other link can change its meaning.
func (e entry) linkFrom(name string) string {
	text, _ := filepath.Rel(path.Dir(name), e.target) // Both are paths from the top, so this cannot fail.
	return text
}

// Extract writes the capture in a file to an empty directory. It writes nothing unless
// the whole archive is sound.
func Extract(file, dir string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	entries, err := unpack(f)
	if err != nil {
		return err
	}
	return write(entries, dir)
}

// write relies on unpack: every parent is an entry, and is a directory.
func write(entries map[string]entry, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	children := map[string][]string{}
	for name := range entries {
		parent, _ := path.Split(name)
		children[parent] = append(children[parent], name)
	}
	for _, parent := range slices.Sorted(maps.Keys(children)) {
		if err := writeDir(root, path.Clean(parent), children[parent], entries); err != nil {
			return err
		}
	}
	return nil
}

// writeDir writes the entries of one directory. It opens that once, since a Root
// walks the whole of each path that it is given.
func writeDir(root *os.Root, parent string, names []string, entries map[string]entry) error {
	dir, err := root.OpenRoot(parent)
	if err != nil {
		return err
	}
	defer dir.Close()
	for _, name := range names {
		switch e, base := entries[name], path.Base(name); {
		case e.data != nil:
			err = dir.WriteFile(base, e.data, 0o600)
		case e.target != "":
			err = dir.Symlink(e.linkFrom(name), base)
		default:
			err = dir.Mkdir(base, 0o700)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var errTooLarge = fmt.Errorf("the capture is larger than the limit of %d MiB", MaxSize>>20)

// unpack also takes an archive that a browser has decompressed.
func unpack(file io.Reader) (map[string]entry, error) {
	buffered := bufio.NewReader(file)
	stream := &io.LimitedReader{R: buffered, N: MaxSize + 1}
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		zipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, damaged(err)
		}
		stream.R = zipped
	}
	entries, err := readEntries(stream)
	switch {
	case stream.N <= 0:
		return nil, errTooLarge
	case err != nil:
		return nil, err
	}
	entries, err = findCapture(entries)
	if err != nil {
		return nil, err
	}
	_, err = parseManifest(entries[manifestFile].data)
	return entries, err
}

// findCapture returns what is beside the manifest. A capture that someone has unpacked
// and packed again is often in a directory.
func findCapture(entries map[string]entry) (map[string]entry, error) {
	var tops []string
	for name, e := range entries {
		if dir, file := path.Split(name); file == manifestFile && e.data != nil {
			tops = append(tops, dir)
		}
	}
	switch {
	case len(tops) == 0:
		return nil, fmt.Errorf("this is no capture, since it has no %s; if it holds one, or a copy of sys, unpack it and name that", manifestFile)
	case len(tops) > 1:
		return nil, fmt.Errorf("this archive holds %d captures; unpack it, and name the directory of one", len(tops))
	}
	found := make(map[string]entry, len(entries))
	for name, e := range entries {
		inner, isInCapture := strings.CutPrefix(name, tops[0])
		if !isInCapture {
			continue
		}
		if e.target != "" && !strings.HasPrefix(e.target, tops[0]) {
			return nil, leadsOutside(name)
		}
		e.target = strings.TrimPrefix(e.target, tops[0])
		found[inner] = e
	}
	return found, nil
}

func leadsOutside(link string) error {
	return fmt.Errorf("the link %.80q leads outside the capture", link)
}

// isClutter reports whether an archiver has added an entry of its own, as those of macOS and git do.
func isClutter(header *tar.Header) bool {
	base := path.Base(header.Name)
	return header.Name == "./" || header.Typeflag == tar.TypeXGlobalHeader || base == ".DS_Store" || strings.HasPrefix(base, "._")
}

func damaged(err error) error {
	return fmt.Errorf("this is no capture, which is a .tar.gz, or it is damaged: %w", err)
}

func readEntries(stream io.Reader) (map[string]entry, error) {
	entries, archive := map[string]entry{}, tar.NewReader(stream)
	var size int64
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, damaged(err)
		}
		if isClutter(header) {
			continue
		}
		name := strings.TrimSuffix(strings.TrimPrefix(header.Name, "./"), "/")
		e, err := readEntry(name, header, archive)
		if err != nil {
			return nil, err
		}
		size += int64(len(e.data)) // A sparse file is larger than its part of the stream.
		if size > MaxSize {
			return nil, errTooLarge
		}
		if err := insert(entries, name, e); err != nil {
			return nil, err
		}
	}
	if _, err := io.Copy(io.Discard, stream); err != nil { // The checksum comes last.
		return nil, damaged(err)
	}
	return entries, nil
}

func isInside(name string) bool {
	return fs.ValidPath(name) && name != "." && len(name) <= maxPath
}

func readEntry(name string, header *tar.Header, content io.Reader) (entry, error) {
	if !isInside(name) {
		return entry{}, fmt.Errorf("the path %.80q is outside the capture, or longer than %d bytes", header.Name, maxPath)
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return entry{}, nil
	case tar.TypeSymlink:
		target := path.Join(path.Dir(name), header.Linkname)
		if path.IsAbs(header.Linkname) || !isInside(target) {
			return entry{}, leadsOutside(name)
		}
		return entry{target: target}, nil
	case tar.TypeReg:
		if header.Size > MaxFileSize {
			return entry{}, fmt.Errorf("%.80q is larger than the limit of %d MiB", name, MaxFileSize>>20)
		}
		data := make([]byte, header.Size)
		if _, err := io.ReadFull(content, data); err != nil {
			return entry{}, damaged(err)
		}
		return entry{data: data}, nil
	default:
		return entry{}, fmt.Errorf("%.80q is no file, directory or symbolic link", name)
	}
}

// insert adds an entry and its parents. Nothing may lie below a link, which could
// otherwise give ".." another meaning than it seems to have.
func insert(entries map[string]entry, name string, e entry) error {
	known, exists := entries[name]
	switch {
	case exists && known.isDir() && e.isDir():
		return nil
	case exists:
		return fmt.Errorf("%.80q is in the capture twice, or is not a directory but has something below it", name)
	case len(entries) >= MaxEntries:
		return fmt.Errorf("the capture has more files than the limit of %d", MaxEntries)
	}
	entries[name] = e
	if parent := path.Dir(name); parent != "." {
		return insert(entries, parent, entry{})
	}
	return nil
}
