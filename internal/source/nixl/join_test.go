package nixl

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/ring"
)

// joinScript joins events written as a letter and a value: P is a post time, X
// a transfer time, B bytes, C a count and M memory. "|" is a cut, and "/" ends
// a batch; batches are 600 ms apart. A record is shown as post/duration/bytes.
func joinScript(j *joiner, script string) string {
	types := map[byte]ring.Type{'P': ring.PostTime, 'X': ring.TransferTime, 'B': ring.TxBytes, 'C': ring.TxRequests, 'M': ring.MemoryRegistered}
	var records []string
	for i, batch := range strings.Split(script, "/") {
		var b ring.Batch
		for word := range strings.FieldsSeq(batch) {
			if word == "|" {
				b.Cuts = append(b.Cuts, len(b.Events))
				continue
			}
			value, _ := strconv.ParseInt(word[1:], 10, 64)
			b.Events = append(b.Events, ring.Event{Type: types[word[0]], Value: value})
		}
		for _, t := range j.join(nil, &b, time.UnixMilli(int64(600*i))) {
			post := "?"
			if t.HasPostDuration {
				post = fmt.Sprint(t.PostDuration.Microseconds())
			}
			records = append(records, fmt.Sprintf("%s/%d/%d", post, t.Duration.Microseconds(), t.Bytes))
		}
	}
	return strings.Join(records, " ")
}

func TestJoin(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"whole":                     {"P1 X10 B100 C P2 X20 B200 C", "1/10/100 2/20/200"},
		"across reads":              {"P1 / X10 / B100 / C", "1/10/100"},
		"begins inside":             {"B100 C P2 X20 B200 C", "2/20/200"},
		"cut after the post time":   {"P1 | X20 B200 C", "?/20/200"},
		"cut after the duration":    {"P1 X10 | B200 C P3 X30 B300 C", "3/30/300"},
		"cut at the end of a read":  {"P1 X10 | / B200 C", ""},
		"cut after the bytes":       {"P1 X10 B100 | P2 X20 B200 C", "1/10/100 2/20/200"},
		"two threads":               {"P1 P2 X10 B100 C X20 B200 C P3 X30 B300 C", "?/10/100 ?/20/200 3/30/300"},
		"a chain of threads":        {"P1 P2 X10 B100 C P3 X20 B200 C X30 B300 C", "?/10/100 ?/20/200 ?/30/300"},
		"a thread from before":      {"| P2 X10 B100 C X20 B200 C P3 X30 B300 C", "?/10/100 ?/20/200 3/30/300"},
		"another event between":     {"P1 M5 X10 B100 C", "?/10/100"},
		"post longer than transfer": {"P11 X10 B100 C", "?/10/100"},
		"an orphan is forgotten":    {"P1 / P2 X20 B200 C / P3 X30 B300 C", "?/20/200 3/30/300"},
		"one direction filtered":    {"P1 X10 P2 X20 B200", "2/20/200"},
		"post times filtered":       {"X10 X20 B200", "?/20/200"},
		"durations filtered":        {"P1 B100 C P2 B200 C", ""},
		"bytes twice":               {"P1 X10 B100 B200", "1/10/100"},
		"endless duration":          {"P1 X9223372036854776 B100", ""},
	} {
		assert.Equal(t, c.want, joinScript(&joiner{}, c.script), name)
	}
}

func TestMinDuration(t *testing.T) {
	assert.Equal(t, "2/20/200", joinScript(&joiner{minDuration: 20 * time.Microsecond}, "P1 X19 B100 C P2 X20 B200 C"))
}

func TestTimestamps(t *testing.T) {
	join := func(durationAt, bytesAt uint64) []model.Transfer {
		events := []ring.Event{{Type: ring.TransferTime, Value: 300, Time: durationAt}, {Type: ring.RxBytes, Time: bytesAt}}
		return new(joiner).join(nil, &ring.Batch{Events: events}, time.Time{})
	}
	record := model.Transfer{Operation: model.Read, Duration: 300 * time.Microsecond}
	assert.Empty(t, join(1000, 1001), "events of different times are of different transfers")
	assert.Equal(t, []model.Transfer{record}, join(200, 200))
	assert.Equal(t, []model.Transfer{record}, join(math.MaxUint64, math.MaxUint64))
	record.Start = time.UnixMicro(700)
	assert.Equal(t, []model.Transfer{record}, join(1000, 1000))
}
