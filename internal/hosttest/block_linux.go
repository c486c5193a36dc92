package hosttest

import (
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// Block makes every read of a file hang, as a read in dead firmware does,
// until release is called or the test ends. Those reads then fail. Use Replace
// to give the file a value again.
func (d Dir) Block(name string) (release func()) {
	// The second name still reaches the FIFO after the first has been replaced.
	scratch := d.tb.TempDir()
	fifo, link := filepath.Join(scratch, "fifo"), filepath.Join(scratch, "link")
	d.check(unix.Mkfifo(fifo, 0o666))
	d.check(os.Link(fifo, link))
	d.check(os.Rename(link, d.prepare(name)))

	release = sync.OnceFunc(func() {
		// Opening a FIFO blocks only while it has no writer.
		writer, err := os.OpenFile(fifo, os.O_RDWR, 0)
		d.check(err)
		d.tb.Cleanup(func() { writer.Close() })
	})
	d.tb.Cleanup(release)
	return release
}
