package initcontainer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// chown gives a directory, and the files directly in it, to an owner, and sets the
// directory's mode. The chart needs this because the kubelet makes a host's directory
// for root alone. It follows no symbolic link among the files, and needs no
// capability but CAP_CHOWN.
func chown(owner, octalMode, dir string) error {
	var uid, gid int
	if _, err := fmt.Sscanf(owner, "%d:%d", &uid, &gid); err != nil {
		return fmt.Errorf("%q is not UID:GID: %w", owner, err)
	}
	mode, err := strconv.ParseUint(octalMode, 8, 9)
	if err != nil {
		return fmt.Errorf("%q is not a mode such as 700: %w", octalMode, err)
	}
	// Without further capabilities, even root can list a private directory only as its owner.
	if err := os.Chown(dir, os.Geteuid(), -1); err != nil {
		return err
	}
	err = os.Chmod(dir, os.FileMode(mode))
	files, listErr := os.ReadDir(dir)
	for _, file := range files {
		err = errors.Join(err, os.Lchown(filepath.Join(dir, file.Name()), uid, gid))
	}
	return errors.Join(err, listErr, os.Chown(dir, uid, gid))
}
