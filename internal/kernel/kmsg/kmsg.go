// Package kmsg reads the kernel's log, for the lines that drivers write about PCI and RDMA devices.
package kmsg

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"
)

const (
	// maxRecord is the most that the kernel gives for one record.
	maxRecord = 8192
	// maxHistory is the number of records in a log of 32 MiB. It ends a replay that a flood keeps ahead of.
	maxHistory = 1 << 20
)

// Record is one line of the log.
type Record struct {
	// PCIAddress or RDMADevice names the device that the line is about, if it is about one.
	PCIAddress, RDMADevice string
	// Text has the kernel's own escapes, such as \x0a, for bytes that are not printable.
	Text string
}

// Log is an open /dev/kmsg.
type Log struct {
	path   string
	file   io.ReadCloser
	buffer [maxRecord]byte
}

// Open follows the log from its present end.
// It needs CAP_SYSLOG, unless kernel.dmesg_restrict is 0.
func Open(path string) (*Log, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(0, io.SeekEnd); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Log{path: path, file: file}, nil
}

// Next waits for the next line of the kernel.
func (l *Log) Next() (Record, error) {
	for {
		n, err := l.file.Read(l.buffer[:])
		// EPIPE says that a flood has overwritten some lines. The next read gives the oldest that is left.
		if err != nil && !errors.Is(err, syscall.EPIPE) {
			return Record{}, err
		}
		if record, ok := parse(l.buffer[:n]); ok {
			return record, nil
		}
	}
}

// Replay visits each line of this boot that the kernel still has, the oldest first. It
// never waits, and may be called while Next does.
func (l *Log) Replay(visit func(Record)) error {
	// An os.File would wait at the end of the log.
	fd, err := syscall.Open(l.path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return &os.PathError{Op: "open", Path: l.path, Err: err}
	}
	defer syscall.Close(fd)
	return replay(func(buffer []byte) (int, error) { return syscall.Read(fd, buffer) }, visit)
}

func replay(read func([]byte) (int, error), visit func(Record)) error {
	buffer := make([]byte, maxRecord)
	for range maxHistory {
		n, err := read(buffer)
		switch {
		case errors.Is(err, syscall.EPIPE), errors.Is(err, syscall.EINTR):
			continue
		case errors.Is(err, syscall.EAGAIN), err == nil && n == 0:
			return nil
		case err != nil:
			return err
		}
		if record, ok := parse(buffer[:n]); ok {
			visit(record)
		}
	}
	return fmt.Errorf("the kernel's log has more than %d lines", maxHistory)
}

// Close also ends a call of Next.
func (l *Log) Close() error {
	return l.file.Close()
}

// parse reads a record such as "3,812,5140900,-;text\n DEVICE=+pci:0000:1a:00.0\n".
// Its first number is the facility times 8, plus the level. A line that a process
// has written never has facility 0, and the kernel escapes any newline in it.
func parse(data []byte) (Record, bool) {
	first, properties, _ := bytes.Cut(data, []byte("\n"))
	header, text, _ := bytes.Cut(first, []byte(";"))
	priority, _, _ := bytes.Cut(header, []byte(","))
	if number, err := strconv.ParseUint(string(priority), 10, 16); err != nil || number>>3 != 0 {
		return Record{}, false
	}
	_, device, _ := bytes.Cut(properties, []byte(" DEVICE="))
	device, _, _ = bytes.Cut(device, []byte("\n"))
	subsystem, name, _ := bytes.Cut(device, []byte(":"))
	switch string(subsystem) {
	case "+pci":
		return Record{PCIAddress: string(name), Text: string(text)}, true
	case "+infiniband":
		return Record{RDMADevice: string(name), Text: string(text)}, true
	case "":
		return Record{Text: string(text)}, true
	default:
		return Record{}, false
	}
}
