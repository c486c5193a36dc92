package sysfs

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
)

// NearestGPU returns the address of the GPU that shares the longest PCI path
// with a function, the lowest if several do. They share at least a root complex.
func (t *Tree) NearestGPU(function string) (string, error) {
	if function == "" {
		return "", nil
	}
	root := function
	for isFunction(root) {
		root = path.Dir(root)
	}
	t.mu.Lock()
	find := t.gpus[root]
	if find == nil {
		find = sync.OnceValues(func() ([]string, error) { return t.gpusBelow(root) })
		t.gpus[root] = find
	}
	t.mu.Unlock()
	gpus, err := find()
	if err != nil {
		return "", err
	}
	for dir := function; dir != root; {
		dir = path.Dir(dir)
		if i := slices.IndexFunc(gpus, func(gpu string) bool { return strings.HasPrefix(gpu, dir+"/") }); i >= 0 {
			return path.Base(gpus[i]), nil
		}
	}
	return "", nil
}

// gpuVendors are NVIDIA, AMD, Intel and Habana. A display controller from any
// other vendor is the server's console.
var gpuVendors = []string{"0x10de", "0x1002", "0x8086", "0x1da3"}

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
	return slices.Contains(gpuVendors, vendor), err
}
