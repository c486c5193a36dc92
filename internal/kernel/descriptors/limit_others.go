//go:build !linux

package descriptors

func limit() int { return 0 }
