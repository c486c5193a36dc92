package filestorage

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"
)

var errDamaged = errors.New("the file is damaged")

// entry is one value of a database.
type entry struct{ bucket, key, value []byte }

// rewrite replaces the database at path with a new one that has the same entries.
//
// When bbolt opens a file for writing, it walks the file's pages on a goroutine of
// its own, where nobody can recover from the panic that a damaged page causes. It
// does not do that for reading, and a file that was just written has no such page.
func rewrite(path string, lockTimeout time.Duration) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return replace(path, nil)
	case err != nil:
		return err
	case info.Size() == 0:
		return fmt.Errorf("%w: it is empty", errDamaged)
	}
	entries, err := read(path, info.Size(), lockTimeout)
	var refusal syscall.Errno
	switch {
	case errors.Is(err, bbolterrors.ErrTimeout):
		return errors.New("another process has locked the file")
	case errors.As(err, &refusal):
		return err
	case err != nil:
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return replace(path, entries)
}

// read returns the entries of a database whose file has the given size.
func read(path string, size int64, lockTimeout time.Duration) (entries []entry, err error) {
	// The file is mapped, so a page beyond its end is a fault and not an error.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: lockTimeout})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	err = db.View(func(tx *bbolt.Tx) error {
		if tx.Size() > size {
			return errors.New("it is cut short")
		}
		return tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
			// A small bucket is one leaf without a page of its own. If it is marked as
			// anything else, a cursor descends into it for ever.
			if bucket.Root() == 0 && bucket.Stats().InlineBucketInuse == 0 {
				return errors.New("a bucket has no leaf")
			}
			return bucket.ForEach(func(key, value []byte) error {
				size -= int64(len(key) + len(value))
				if size < 0 || len(name) == 0 || len(key) == 0 || max(len(name), len(key)) > bbolt.MaxKeySize {
					return errors.New("an entry has an impossible length")
				}
				entries = append(entries, entry{bytes.Clone(name), bytes.Clone(key), bytes.Clone(value)})
				return nil
			})
		})
	})
	return entries, err
}

// replace puts a new database at path. A full disk or a loss of power leaves
// either the old file or the whole new one.
func replace(path string, entries []entry) error {
	// No file of contrib's extension has a name that ends in a tilde.
	temporary := path + "~"
	_ = os.Remove(temporary) // A collector that was killed may have left one.
	defer os.Remove(temporary)
	if err := write(temporary, entries); err != nil {
		return err
	}
	if err := os.Rename(temporary, path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	_ = dir.Sync() // Some file systems cannot sync a directory, and the file is usable all the same.
	return nil
}

func write(path string, entries []entry) error {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoSync: true, NoGrowSync: true, NoFreelistSync: true, Timeout: time.Second})
	if err != nil {
		return err
	}
	defer db.Close()
	if err := db.Update(func(tx *bbolt.Tx) error {
		for _, e := range entries {
			bucket, err := tx.CreateBucketIfNotExists(e.bucket)
			if err != nil {
				return err
			}
			if err := bucket.Put(e.key, e.value); err != nil {
				return err
			}
		}
		return nil
	}); err != nil {
		return err
	}
	return db.Sync()
}
