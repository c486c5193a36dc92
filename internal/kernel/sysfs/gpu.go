package sysfs

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
)

// NearestGPUs returns the addresses of the GPUs that share the longest PCI path
// with a function. If none shares even its root complex, it returns those on the
// function's NUMA node.
func (t *Tree) NearestGPUs(function string) ([]string, error) {
	if function == "" {
		return nil, nil
	}
	root := function
	for isFunction(root) {
		root = path.Dir(root)
	}
	gpus, err := t.gpusOf(root)
	for dir := function; err == nil && len(gpus) > 0; {
		dir = path.Dir(dir)
		if near := addresses(gpus, func(gpu string) bool { return strings.HasPrefix(gpu, dir+"/") }); near != nil {
			return near, nil
		}
	}
	node := t.text(function + "/numa_node")
	if err != nil || node == "" || node == "-1" {
		return nil, err
	}
	gpus, err = t.gpusOfAllRoots(path.Dir(root))
	return addresses(gpus, func(gpu string) bool { return t.text(gpu+"/numa_node") == node }), err
}

func addresses(functions []string, keep func(string) bool) (kept []string) {
	for _, function := range functions {
		if keep(function) {
			kept = append(kept, path.Base(function))
		}
	}
	slices.Sort(kept)
	return kept
}

// gpusOf searches below a root complex.
func (t *Tree) gpusOf(root string) ([]string, error) {
	return t.searchOnce(root, func() ([]string, error) { return t.gpusBelow(root) })
}

// gpusOfAllRoots searches below every root complex in a directory.
func (t *Tree) gpusOfAllRoots(dir string) ([]string, error) {
	return t.searchOnce(dir+"/pci*", func() (gpus []string, err error) {
		for _, name := range t.names(dir) {
			if strings.HasPrefix(name, "pci") {
				more, moreErr := t.gpusOf(dir + "/" + name)
				gpus, err = append(gpus, more...), cmp.Or(err, moreErr)
			}
		}
		return gpus, err
	})
}

// searchOnce runs each search once in a scrape, however many devices ask for it.
func (t *Tree) searchOnce(key string, search func() ([]string, error)) ([]string, error) {
	t.mu.Lock()
	find := t.gpus[key]
	if find == nil {
		find = sync.OnceValues(search)
		t.gpus[key] = find
	}
	t.mu.Unlock()
	return find()
}

func (t *Tree) gpusBelow(dir string) (gpus []string, err error) {
	entries, err := os.ReadDir(t.Abs(dir))
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	for _, entry := range entries {
		child := dir + "/" + entry.Name()
		if !isFunction(child) {
			continue
		}
		isGPU, err := t.isGPU(child)
		if isGPU {
			gpus = append(gpus, child)
		}
		below, errBelow := t.gpusBelow(child)
		if err := cmp.Or(err, errBelow); err != nil {
			return nil, err
		}
		gpus = append(gpus, below...)
	}
	return gpus, nil
}

func (t *Tree) isGPU(function string) (bool, error) {
	const display, accelerator = "0x03", "0x12"
	class, err := t.Text(function + "/class")
	if !strings.HasPrefix(class, display) && !strings.HasPrefix(class, accelerator) {
		return false, err
	}
	vendor, err := t.Text(function + "/vendor")
	return drivers.IsGPUVendor(vendor), err
}
