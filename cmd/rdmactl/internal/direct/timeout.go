package direct

import (
	"os"
	"path/filepath"
	"time"
)

// startTime allows for a child that is slow to start.
const startTime = 5 * time.Second

// scrapeTimeout is how long a reading waits for the adapters. It grows with their
// number, or a busy host with many virtual functions would seem not to answer.
func scrapeTimeout(root string) time.Duration {
	// Listing the devices asks nothing of their firmware. The reading reports a failure.
	devices, _ := os.ReadDir(filepath.Join(root, "sys/class/infiniband"))
	return 3*time.Second + time.Duration(len(devices))*10*time.Millisecond
}
