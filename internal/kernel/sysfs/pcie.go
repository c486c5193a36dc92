package sysfs

import (
	"cmp"
	"path"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Hops returns the lower end of each PCIe link from a function up to the root,
// beginning with the function. The upper end of each is its parent directory.
// The two ports of a switch have no such link between them.
func Hops(function string) []string {
	hops := []string{function}
	for end := path.Dir(path.Dir(function)); isFunction(end) && isFunction(path.Dir(end)); end = path.Dir(path.Dir(end)) {
		hops = append(hops, end)
	}
	return hops
}

// LinkLimits returns the highest PCIe speed and width that a function and the
// port above it both allow. With an error it also returns what it could read.
func (t *Tree) LinkLimits(function string) (link model.PCIeLimits, err error) {
	port := path.Dir(function)
	link.PortUnknown = drivers.IsEmulatedPort(t.text(port + "/vendor"))
	read := func(name string, parse func([]byte) (int64, error)) (value int64, ok bool) {
		text, failure := t.Text(name)
		if text != "" {
			value, failure = parse([]byte(text))
		}
		if value == AllOnes {
			value = 0
		}
		err = cmp.Or(err, failure)
		return value, failure == nil
	}
	limit := func(file string, parse func([]byte) (int64, error)) model.Optional[int64] {
		own, _ := read(function+"/"+file, parse)
		other, ok := read(port+"/"+file, parse)
		if ok && other == 0 {
			link.PortUnknown, other = true, own
		}
		return model.Optional[int64]{Value: min(own, other), Valid: ok && own != 0}
	}
	speed, lanes := limit("max_link_speed", ParseLinkSpeed), limit("max_link_width", ParseLinkWidth)
	link.SpeedLimit, link.LanesLimit = speed, lanes
	return link, err
}
