package kmsg

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const about = "\n SUBSYSTEM=pci\n DEVICE=+pci:0000:1a:00.0\n"

// records gives one record in each read, as the kernel does. An empty one stands for lost lines.
type records []string

func (r *records) Read(b []byte) (int, error) {
	if len(*r) == 0 {
		return 0, syscall.EAGAIN
	}
	next := (*r)[0]
	*r = (*r)[1:]
	if next == "" {
		return 0, syscall.EPIPE
	}
	return copy(b, next), nil
}

func (*records) Close() error { return nil }

func sample() *records {
	return &records{
		"11,1,1,-;written by a process" + about,
		`3,2,2,-;no device\x0a DEVICE=+pci:0000:1a:00.0` + "\n",
		"3,3,3,-;a disk\n SUBSYSTEM=block\n DEVICE=b8:0\n",
		"",
		"3,9,4,-,caller=T1;mlx5_core 0000:1a:00.0: a; b" + about,
		"6,10,5,-;infiniband bnxt_re0: c\n SUBSYSTEM=infiniband\n DEVICE=+infiniband:bnxt_re0\n",
	}
}

var sampleRecords = []Record{
	{Text: `no device\x0a DEVICE=+pci:0000:1a:00.0`},
	{PCIAddress: "0000:1a:00.0", Text: "mlx5_core 0000:1a:00.0: a; b"},
	{RDMADevice: "bnxt_re0", Text: "infiniband bnxt_re0: c"},
}

func TestOnlyTheKernelsOwnLinesAreGiven(t *testing.T) {
	log := &Log{file: sample()}
	for _, want := range sampleRecords {
		record, err := log.Next()
		require.NoError(t, err)
		assert.Equal(t, want, record)
	}
	_, err := log.Next()
	assert.Error(t, err)
}

func TestReplayEndsWithTheLog(t *testing.T) {
	var got []Record
	require.NoError(t, replay(sample().Read, func(r Record) { got = append(got, r) }))
	assert.Equal(t, sampleRecords, got)
}

func TestReplayGivesUpOnAFlood(t *testing.T) {
	flood := func(b []byte) (int, error) { return copy(b, "11,1,1,-;again\n"), nil }
	assert.ErrorContains(t, replay(flood, nil), "more than")
}

func FuzzParse(f *testing.F) {
	f.Add("3,9,4,-;text" + about)
	f.Fuzz(func(t *testing.T, data string) {
		if record, ok := parse([]byte(data)); ok {
			assert.Regexp(t, `^0*[0-7]([,;\n]|$)`, data)
			assert.NotContains(t, record.Text, "\n")
		}
	})
}
