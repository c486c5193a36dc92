// Package kmsg follows the kernel's log, for the lines that drivers write about PCI devices.
package kmsg

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strconv"
	"syscall"
)

// maxRecord is the most that the kernel gives for one record.
const maxRecord = 8192

// Record is one line of the log.
type Record struct {
	// PCIAddress is that of the device that the line is about.
	PCIAddress string
	// Text has the kernel's own escapes, such as \x0a, for bytes that are not printable.
	Text string
}

// Log is an open /dev/kmsg.
type Log struct {
	file   io.ReadCloser
	buffer [maxRecord]byte
}

// Open follows the log from its present end, so that no line is read again after a
// restart. It needs CAP_SYSLOG, unless kernel.dmesg_restrict is 0.
func Open(path string) (*Log, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(0, io.SeekEnd); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Log{file: file}, nil
}

// Next waits for the next line of the kernel about a PCI device.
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
	for line := range bytes.Lines(properties) {
		if address, ok := bytes.CutPrefix(line, []byte(" DEVICE=+pci:")); ok {
			return Record{PCIAddress: string(bytes.TrimSpace(address)), Text: string(text)}, true
		}
	}
	return Record{}, false
}
