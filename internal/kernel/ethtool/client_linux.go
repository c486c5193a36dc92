package ethtool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// client makes ethtool requests in one network namespace, which it pins until
// it is closed. It is safe for concurrent use, and no call waits for another
// outside the kernel.
//
// It makes the ioctl itself because github.com/safchain/ethtool ignores the
// count in the kernel's reply. When the list changes between its calls, that
// library returns what another interface left in a pooled buffer.
type client struct {
	// A File keeps its descriptor from being reused under a blocked call,
	// without making Close wait for that call.
	file *os.File
	conn syscall.RawConn
}

// Open returns a Socket for the network namespace of the calling thread.
func Open() (Socket, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	file := os.NewFile(uintptr(fd), "ethtool")
	conn, err := file.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &client{file: file, conn: conn}, nil
}

// Close releases the socket as soon as no call is using it.
func (c *client) Close() error {
	return c.file.Close()
}

func (c *client) Info(iface string) (driver string, n int, err error) {
	info := unix.EthtoolDrvinfo{Cmd: unix.ETHTOOL_GDRVINFO}
	err = c.ioctl(iface, unsafe.Pointer(&info))
	return unix.ByteSliceToString(info.Driver[:]), int(info.N_stats), err
}

func (c *client) Names(iface string, n int) ([]byte, error) {
	const statistics = 1 // ETH_SS_STATS
	return c.list(iface, n, nameSize, unix.ETHTOOL_GSTRINGS, statistics)
}

func (c *client) Values(iface string, n int) ([]byte, error) {
	return c.list(iface, n, valueSize, unix.ETHTOOL_GSTATS)
}

// list makes a request that consists of header, a count, and room for n
// entries of the given size, and returns the entries.
func (c *client) list(iface string, n, size int, header ...uint32) ([]byte, error) {
	const word = 4
	countAt := len(header) * word
	length := countAt + word + n*size

	// Many kernels ignore the count and write as many entries as the driver has
	// by then. A page that cannot be written turns that overrun into EFAULT.
	page := os.Getpagesize()
	guardAt := (length + page - 1) / page * page
	mem, err := unix.Mmap(-1, 0, guardAt+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	defer unix.Munmap(mem) //nolint:errcheck // It fails only for a range that is not mapped.
	if err := unix.Mprotect(mem[guardAt:], unix.PROT_NONE); err != nil {
		return nil, os.NewSyscallError("mprotect", err)
	}

	request := mem[guardAt-length : guardAt]
	for i, v := range append(header, uint32(n)) {
		binary.NativeEndian.PutUint32(request[i*word:], v)
	}
	switch err := c.ioctl(iface, unsafe.Pointer(&request[0])); {
	case errors.Is(err, unix.EFAULT):
		return nil, errChanged
	case err != nil:
		return nil, err
	case binary.NativeEndian.Uint32(request[countAt:]) != uint32(n):
		return nil, errChanged
	}
	return bytes.Clone(request[countAt+word:]), nil
}

// ifreq is struct ifreq, with ifr_data for its union.
type ifreq struct {
	name [unix.IFNAMSIZ]byte
	data unsafe.Pointer
	_    [16]byte
}

func (c *client) ioctl(iface string, data unsafe.Pointer) error {
	request := ifreq{data: data}
	if copy(request.name[:], iface) == unix.IFNAMSIZ {
		return unix.ENODEV // The kernel would cut the name short, and might find another interface.
	}
	var errno syscall.Errno
	if err := c.conn.Control(func(fd uintptr) {
		_, _, errno = unix.Syscall(unix.SYS_IOCTL, fd, unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request)))
	}); err != nil {
		return err
	}
	if errno != 0 {
		return errno
	}
	return nil
}
