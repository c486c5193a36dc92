package filestorage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// The chart's init container runs
//
//	otelcol-rdma chown-storage UID:GID DIRECTORY
//
// because the kubelet makes a host's directory for root alone, and the image has no
// other program. ocb's main function cannot be given a command, so this runs before it.
func init() {
	if len(os.Args) != 4 || os.Args[1] != "chown-storage" {
		return
	}
	if err := chown(os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, "The collector may be unable to use its storage:", err)
	}
	os.Exit(0) // Any other status would keep the collector from starting.
}

// chown gives a directory, and the files directly in it, to an owner. It follows
// no symbolic link among them, and needs no capability but CAP_CHOWN.
func chown(owner, dir string) error {
	var uid, gid int
	if _, err := fmt.Sscanf(owner, "%d:%d", &uid, &gid); err != nil {
		return fmt.Errorf("%q is not UID:GID: %w", owner, err)
	}
	// Without further capabilities, even root can list a private directory only as its owner.
	if err := os.Chown(dir, os.Geteuid(), -1); err != nil {
		return err
	}
	err := os.Chmod(dir, 0o700)
	files, listErr := os.ReadDir(dir)
	for _, file := range files {
		err = errors.Join(err, os.Lchown(filepath.Join(dir, file.Name()), uid, gid))
	}
	return errors.Join(err, listErr, os.Chown(dir, uid, gid))
}
