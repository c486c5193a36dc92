//go:build linux

package receiver

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/machine"
)

// disk is a storage extension, and the Collector that has it. The end-to-end tests
// use file_storage, but cannot make it hang or panic at will.
type disk struct {
	component.StartFunc
	component.ShutdownFunc
	storage.Client

	mu    sync.Mutex
	saved []byte
	// before is called ahead of each read and write, and may fail it.
	before func() error
}

func (d *disk) GetExtensions() map[component.ID]component.Component {
	return map[component.ID]component.Component{component.MustNewID("disk"): d}
}

func (d *disk) GetClient(context.Context, component.Kind, component.ID, string) (storage.Client, error) {
	return d, nil
}

func (d *disk) Get(context.Context, string) ([]byte, error) {
	if err := d.before(); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.saved, nil
}

func (d *disk) Set(_ context.Context, _ string, value []byte) error {
	if err := d.before(); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.saved = value
	return nil
}

func (*disk) Close(context.Context) error { return nil }

// rigOn is like a receiver in a new process that stores its verdicts on a disk.
func rigOn(t *testing.T, d *disk, root string, yaml ...string) *rig {
	t.Helper()
	set, log := observedSettings() // They have a new id, so nothing is handed over.
	r := &rig{tb: t, log: log, events: &consumertest.LogsSink{}}
	r.receiver = &rdmaReceiver{cfg: configFor(t, root, strings.Join(append(yaml, "storage: disk"), "\n")), settings: set, nextMetrics: consumertest.NewNop(), nextLogs: r.events}
	m, err := machine.Open(r.receiver.cfg.machine())
	require.NoError(t, err)
	require.NoError(t, r.receiver.open(m, d))
	t.Cleanup(func() { r.receiver.close(context.Background()) })
	return r
}

func TestVerdictsReachADiskThatWasFullForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, began := hosttest.New(t), time.Now()
		adapter := host.MLX5("mlx5_0")
		d := &disk{before: func() error {
			if time.Since(began) < 5*time.Minute {
				return syscall.ENOSPC
			}
			return nil
		}}
		r := rigOn(t, d, host.Root)
		r.settledFaults()
		adapter.Set("ports/1/rate", "100 Gb/sec (1X NDR)")
		r.scrape()
		time.Sleep(10 * time.Minute)
		r.scrape()
		synctest.Wait()
		assert.Equal(t, 1, r.log.FilterLevelExact(zap.WarnLevel).Len())

		next := rigOn(t, d, host.Root)
		assert.Equal(t, []string{"mlx5_0/1 degraded speed"}, next.settledFaults())
		synctest.Wait()
		assert.Zero(t, next.events.LogRecordCount())
	})
}

func TestStoreThatHangsOrPanicsCostsOnlyTheMemory(t *testing.T) {
	for want, before := range map[string]func() error{
		"does not answer": func() error { time.Sleep(time.Hour); return nil },
		"is damaged":      func() error { panic("invalid page type") },
	} {
		synctest.Test(t, func(t *testing.T) {
			host, began := hosttest.New(t), time.Now()
			adapter := host.MLX5("mlx5_0")
			r := rigOn(t, &disk{before: before}, host.Root)
			r.scrape()
			adapter.Down(1)
			assert.Equal(t, []string{"mlx5_0/1 down no_link"}, r.settledFaults())
			assert.LessOrEqual(t, time.Since(began), loadTimeout)
			synctest.Wait()
			require.Equal(t, 1, r.log.Len())
			assert.Contains(t, r.log.All()[0].ContextMap()["error"], want)
		})
	}
}

func TestStorageThatIsNoExtensionIsRefused(t *testing.T) {
	set, _ := observedSettings()
	r, err := NewFactory().CreateMetrics(t.Context(), set, configFor(t, hosttest.New(t).Root, "storage: file_storage"), consumertest.NewNop())
	require.NoError(t, err)
	require.ErrorContains(t, r.Start(t.Context(), componenttest.NewNopHost()), `"file_storage" is not a storage extension`)
	require.NoError(t, r.Shutdown(t.Context()))
}

func TestStoreThatIsHeldAtTheStartIsReadOnceItIsFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, d := hosttest.New(t), &disk{before: func() error { return nil }}
		slow, gone, third := host.MLX5("mlx5_0"), host.MLX5("mlx5_1"), host.MLX5("mlx5_2")
		previous := rigOn(t, d, host.Root)
		previous.settledFaults()
		slow.Set("ports/1/rate", "100 Gb/sec (1X NDR)")
		gone.Unregister()
		time.Sleep(time.Second)
		previous.scrape()
		synctest.Wait()

		stored, free := d.saved, time.Now().Add(time.Minute)
		d.before = func() error {
			if time.Now().Before(free) {
				return errors.New("the file is locked")
			}
			return nil
		}
		r := rigOn(t, d, host.Root)
		third.Down(1)
		assert.Equal(t, []string{"mlx5_2/1 down no_link"}, r.settledFaults())
		time.Sleep(2 * time.Minute)
		synctest.Wait()
		require.Equal(t, stored, d.saved, "it is not overwritten unread")

		got := r.scrape()
		assert.Equal(t, []string{"mlx5_0/1 degraded speed", "mlx5_2/1 down no_link"}, faults(got))
		assert.EqualValues(t, 1, got.One(t, "rdma.device.missing").Value)
		synctest.Wait()
		assert.Equal(t, []string{"rdma.port.down"}, r.eventNames(), "only the new fault is told")
		assert.Equal(t, 1, r.log.FilterMessage("A problem has cleared").Len())
	})
}

func TestStoreThatIsDamagedAndLaterFullHasBothProblems(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, full := hosttest.New(t), time.Now().Add(time.Minute)
		adapter := host.MLX5("mlx5_0")
		r := rigOn(t, &disk{saved: []byte("garbage"), before: func() error {
			if time.Now().After(full) {
				return syscall.ENOSPC
			}
			return nil
		}}, host.Root, "status_file: "+filepath.Join(t.TempDir(), "status.json"))
		r.scrape()
		time.Sleep(2 * time.Minute)
		adapter.Down(1)
		r.scrapeStatus()

		problems := r.scrapeStatus().Problems
		require.Len(t, problems, 2)
		assert.Contains(t, problems[0].Message, "saved verdicts cannot be used")
		assert.Contains(t, problems[1].Message, "cannot be written")
		warnings := r.log.FilterLevelExact(zap.WarnLevel).All()
		require.Len(t, warnings, 2)
		assert.Equal(t, syscall.ENOSPC.Error(), warnings[1].ContextMap()["error"])
	})
}

func (r *rig) eventNames() (names []string) {
	for _, logs := range r.events.AllLogs() {
		for _, resource := range logs.ResourceLogs().All() {
			for _, record := range resource.ScopeLogs().At(0).LogRecords().All() {
				names = append(names, record.EventName())
			}
		}
	}
	return names
}
