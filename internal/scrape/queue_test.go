package scrape

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// pipeline takes the events of a queue, each known by its port's number.
type pipeline struct {
	*Queue
	refusal   error
	delivered []int
	offered   map[int]bool
}

func newPipeline(t *testing.T, refusal error) *pipeline {
	t.Helper()
	p := &pipeline{Queue: NewQueue(), refusal: refusal, offered: map[int]bool{}}
	go p.Deliver(t.Context(), func(_ context.Context, events []model.Event) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, e := range events {
			p.offered[e.Port] = true
			if p.refusal == nil {
				p.delivered = append(p.delivered, e.Port)
			}
		}
		return p.refusal
	})
	return p
}

func (p *pipeline) add(port int) {
	p.push([]model.Event{{Name: model.Down.Event(), Port: port}})
	time.Sleep(time.Minute)
	synctest.Wait()
}

func (p *pipeline) mend() {
	p.mu.Lock()
	p.refusal = nil
	p.mu.Unlock()
	time.Sleep(time.Minute)
	synctest.Wait()
}

func TestRefusedEventsArriveLaterInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipeline(t, errors.New("memory is short"))
		p.add(1)
		p.add(2)
		assert.True(t, p.offered[2], "a healthy exporter beside the refusing one gets new events")
		assert.Len(t, p.Problems(), 1)
		p.mend()
		p.add(3)
		assert.Equal(t, []int{1, 2, 3}, p.delivered)
		assert.Empty(t, p.Problems())
	})
}

func TestRetriesEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipeline(t, errors.New("down"))
		p.add(1)
		time.Sleep(maxAge - 2*time.Minute)
		p.add(2)
		p.add(3)
		assert.Len(t, p.Problems(), 2)
		p.mend()
		assert.Equal(t, []int{2, 3}, p.delivered)
	})
}

func TestPermanentRefusalIsNotRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipeline(t, backoff.Permanent(errors.New("malformed")))
		p.add(1)
		p.mend()
		p.add(2)
		assert.Equal(t, []int{2}, p.delivered)
		assert.Len(t, p.Problems(), 1, "a delivery does not hide the loss")
		time.Sleep(maxAge)
		assert.Empty(t, p.Problems())
	})
}

func TestTransfersTakeNoRoomFromChanges(t *testing.T) {
	q := NewQueue()
	require.Equal(t, maxTransfers, q.push(slices.Repeat([]model.Event{{Name: model.NIXLTransfer}}, maxTransfers+1)))
	assert.Empty(t, q.Problems())
	require.Equal(t, maxChanges, q.push(slices.Repeat([]model.Event{{Name: model.Down.Event()}}, maxChanges+1)))
	assert.Len(t, q.Problems(), 1)

	q.Close()
	var names []model.EventName
	q.Deliver(t.Context(), func(_ context.Context, events []model.Event) error {
		assert.LessOrEqual(t, len(events), maxBatch)
		for _, e := range events {
			names = append(names, e.Name)
		}
		return nil
	})
	assert.Len(t, names, maxChanges+maxTransfers)
	assert.Equal(t, []model.EventName{model.Down.Event(), model.NIXLTransfer}, slices.Compact(names))
}
