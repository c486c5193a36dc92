package direct

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
)

func TestAReadingWaitsLongerForMoreDevices(t *testing.T) {
	host := hosttest.New(t)
	assert.Equal(t, 3*time.Second, scrapeTimeout(host.Root))
	for i := range 100 {
		host.Device(fmt.Sprint("mlx5_", i))
	}
	assert.Equal(t, 4*time.Second, scrapeTimeout(host.Root))
}
