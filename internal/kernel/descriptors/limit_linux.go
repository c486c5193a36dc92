package descriptors

import (
	"math"

	"golang.org/x/sys/unix"
)

func limit() int {
	const usual = 1024
	var l unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &l) != nil {
		return usual
	}
	return int(min(l.Cur, math.MaxInt32))
}
