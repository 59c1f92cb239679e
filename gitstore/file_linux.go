package gitstore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// The step path makes a dozen small files a commit. Bare descriptors spare it
// the half dozen system calls with which os.File offers each to the poller.

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

func readFile(path string) ([]byte, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, pathError("open", path, err)
	}
	defer unix.Close(fd)
	data := make([]byte, 0, 1024)
	for {
		n, err := unix.Read(fd, data[len(data):cap(data)])
		if err != nil || n == 0 {
			return data, pathError("read", path, err)
		}
		if data = data[:len(data)+n]; len(data) == cap(data) {
			data = slices.Grow(data, len(data))
		}
	}
}

// createFile writes a new file and returns it open.
func createFile(path string, data []byte, mode uint32) (int, error) {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, mode)
	if err != nil {
		return -1, pathError("create", path, err)
	}
	for len(data) > 0 {
		n, err := unix.Write(fd, data)
		if err != nil {
			closeFile(fd)
			_ = unix.Unlink(path) // the write's error is the one to report
			return -1, pathError("write", path, err)
		}
		data = data[n:]
	}
	return fd, nil
}

func closeFile(fd int) { _ = unix.Close(fd) }

// keepsOrder reports whether dir is on a file system with one ordered journal, in
// which any sync carries every earlier rename. On btrfs, and on ext4 with no
// journal, a sync carries only its own file; an overlay may have anything beneath it.
func keepsOrder(dir string) bool {
	var system unix.Statfs_t
	return unix.Statfs(dir, &system) == nil &&
		(system.Type == unix.EXT4_SUPER_MAGIC && hasJournal(dir) || system.Type == unix.XFS_SUPER_MAGIC || system.Type == unix.TMPFS_MAGIC)
}

// hasJournal is true of an ext4 unless the kernel says otherwise.
func hasJournal(dir string) bool {
	var stat unix.Stat_t
	if unix.Stat(dir, &stat) != nil {
		return true
	}
	device, _ := os.Readlink(fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(stat.Dev), unix.Minor(stat.Dev)))
	task, _ := readFile("/sys/fs/ext4/" + filepath.Base(device) + "/journal_task")
	return string(task) != "<none>\n"
}

// syncEach syncs side by side, which lets the disk serve several with one flush.
func syncEach[T any](files []T, sync func(T) error) error {
	var syncs errgroup.Group
	syncs.SetLimit(16)
	for _, file := range files {
		syncs.Go(func() error { return sync(file) })
	}
	return syncs.Wait()
}

func syncFile(fd int) error { return unix.Fsync(fd) }

// syncFiles makes files durable behind one barrier, as git's batch mode does:
// all of them are written out, then one fsync commits the file system's
// journal and empties the disk's cache.
func syncFiles(fds []int) error {
	const wait = unix.SYNC_FILE_RANGE_WAIT_BEFORE | unix.SYNC_FILE_RANGE_WRITE | unix.SYNC_FILE_RANGE_WAIT_AFTER
	for _, fd := range fds {
		_ = unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE) // the wait below reports errors
	}
	for _, fd := range fds {
		if unix.SyncFileRange(fd, 0, 0, wait) != nil {
			if err := unix.Fsync(fd); err != nil {
				return err
			}
		}
	}
	return unix.Fsync(fds[len(fds)-1])
}

func syncFileSystem(fd int) error { return unix.Syncfs(fd) }

func syncDir(dir string) error {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return pathError("open", dir, err)
	}
	defer unix.Close(fd)
	return pathError("sync", dir, unix.Fsync(fd))
}

// withParent runs op, making path's folder if it is missing. It may have to do
// so again, because git prunes empty folders.
func withParent(path string, op func() error) error {
	err := op()
	for tries := 0; errors.Is(err, fs.ErrNotExist) && tries < 3; tries++ {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		err = op()
	}
	return err
}

func rename(from, to string) error {
	return withParent(to, func() error { return pathError("rename to", to, unix.Rename(from, to)) })
}

// claim gives a file the name to, and fails if that name is taken.
func claim(from, to string) error {
	return withParent(to, func() error {
		err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
		if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOSYS) {
			if err = unix.Link(from, to); err == nil {
				err = unix.Unlink(from)
			}
		}
		return pathError("create", to, err)
	})
}

// freshen reports whether a loose object is there, and marks it as just used
// so that a concurrent prune spares it. An empty file is a power loss's
// leftover, and does not count.
func freshen(path string) bool {
	var stat unix.Stat_t
	return unix.Stat(path, &stat) == nil && stat.Size > 0 && unix.Utimes(path, nil) == nil
}
