//go:build !linux

package accounts

import "io/fs"

func onlyRootWrites(fs.FileInfo) bool { return false }
