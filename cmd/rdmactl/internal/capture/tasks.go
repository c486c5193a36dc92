package capture

import (
	"sync"
	"time"
)

const (
	// slowTask is how long a task may hold up the next one.
	slowTask = 100 * time.Millisecond
	// silence is how long the last tasks may go without a result before they count as hung.
	silence = 2 * time.Second
	// MaxDuration bounds the time that all tasks take together.
	MaxDuration = time.Minute
)

// task makes reads that may hang. It hands each result to keep, as a function that stores it.
type task func(keep func(store func()))

// runTasks runs one task after the other, to spare the firmware, but leaves a slow one
// running beside the next. It returns how many did not finish. Nothing is stored after that.
func runTasks(tasks []task) (unfinished int) {
	var (
		mu       sync.Mutex
		over     bool
		progress = make(chan struct{}, 1)
	)
	keep := func(store func()) {
		mu.Lock()
		defer mu.Unlock()
		if !over {
			store()
		}
		select {
		case progress <- struct{}{}:
		default:
		}
	}
	deadline := time.Now().Add(MaxDuration)
	left := len(tasks)
	var running sync.WaitGroup
	for _, run := range tasks {
		if time.Now().After(deadline) {
			break
		}
		done := make(chan struct{})
		running.Go(func() {
			defer close(done)
			run(keep)
			keep(func() { left-- })
		})
		select {
		case <-done:
		case <-time.After(slowTask):
		}
	}

	allDone := make(chan struct{})
	go func() {
		running.Wait()
		close(allDone)
	}()
	for waiting := true; waiting; {
		select {
		case <-progress:
			waiting = time.Now().Before(deadline)
		case <-allDone:
			waiting = false
		case <-time.After(silence):
			waiting = false
		}
	}
	keep(func() { over = true })
	return left
}
