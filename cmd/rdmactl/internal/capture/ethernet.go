package capture

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/transceiver"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/optics"
)

// askInterface makes every request about one interface. They are one task, since
// each holds the lock for all network configuration.
func (c *capturer) askInterface(link *model.Link) task {
	name, storedName := link.Interface, c.name(link.Interface)
	recorded := iface{Trouble: link.Trouble, PFC: pointerTo(link.PFC)}
	c.manifest.Interfaces[storedName] = recorded
	askStatistics := c.askStatistics(name)
	return func(keep func(func())) {
		if c.Machine.Cables != nil {
			blocks, _ := c.Machine.Cables.UncorrectableBlocks(name) // Many drivers count none.
			recorded.UncorrectableBlocks = pointerTo(blocks)
			keep(func() { c.manifest.Interfaces[storedName] = recorded })
		}
		askStatistics(keep)
		if c.ReadModule != nil {
			memory, err := dumpModule(c.ReadModule, name, c.options.Redact)
			keep(func() { c.addText(moduleDir+"/"+storedName+".txt", memory, err, "the memory of some modules") })
		}
	}
}

func (c *capturer) askStatistics(name string) task {
	file := ethtoolDir + "/" + c.name(name) + ".txt"
	return func(keep func(func())) {
		statistics, err := readStatistics(c.Machine.Kernel.Ethtool, name)
		keep(func() { c.addText(file, statistics, err, "the statistics of some interfaces") })
	}
}

func readStatistics(open func() (ethtool.Socket, error), iface string) (string, error) {
	socket, err := open()
	if err != nil {
		return "", err
	}
	defer socket.Close()
	driver, n, err := socket.Info(iface)
	if err != nil || n == 0 {
		return "", err
	}
	names, err := socket.Names(iface, n)
	if err != nil {
		return "", err
	}
	values, err := socket.Values(iface, n)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "driver: %s\n", driver)
	for i := range n {
		name, _, _ := bytes.Cut(names[i*nameSize:][:nameSize], []byte{0})
		fmt.Fprintf(&text, "%s: %d\n", name, binary.NativeEndian.Uint64(values[i*valueSize:]))
	}
	return text.String(), nil
}

// dumpModule returns in hexadecimal the bytes that the receiver reads of a module. It
// reads no others, because reading a module's alarm flags clears them for everyone.
func dumpModule(read optics.ReadModule, iface string, redact bool) (string, error) {
	var (
		text       strings.Builder
		identifier byte
		reader     transceiver.Reader
	)
	_, err := reader.Read(func(page uint8, offset, length int) ([]byte, error) {
		data, err := read(iface, page, offset, length)
		if offset == 0 && len(data) > 0 {
			identifier = data[0]
		}
		for i, b := range data {
			if i%16 == 0 {
				fmt.Fprintf(&text, "\npage %02x offset %3d:", page, offset+i)
			}
			if redact && !isPlainByte(identifier, page, offset+i) {
				text.WriteString(" xx")
			} else {
				fmt.Fprintf(&text, " %02x", b)
			}
		}
		return data, err
	})
	if text.Len() == 0 {
		return "", err
	}
	return text.String()[1:] + "\n", err
}

// isPlainByte reports whether the standards give a byte to a module's type or its
// measurements. The serial number, the date and the vendor's own areas are none of these.
func isPlainByte(identifier byte, page uint8, offset int) bool {
	const qsfp, qsfpPlus, qsfp28 = 0x0c, 0x0d, 0x11
	isSFF8636 := identifier == qsfp || identifier == qsfpPlus || identifier == qsfp28
	switch {
	case offset < 128:
		return offset < 64
	case isSFF8636:
		return page == 0 && (offset < 196 || offset == 220 || offset == 221) || page == 3 && offset < 200
	default:
		return page == 0 && (offset < 166 || offset == 212) || page == 1 && offset < 191 || page == 2 && offset < 200 || page == 0x11
	}
}
