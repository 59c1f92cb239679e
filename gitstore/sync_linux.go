package gitstore

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// syncWay is how new files and their names are made durable.
type syncWay int

const (
	// oneBarrier is git's batch mode, for a file system with one ordered journal:
	// any sync carries every rename before it.
	oneBarrier syncWay = iota
	// eachFile is for one where a sync carries only its own file, such as btrfs. An
	// overlay may have anything beneath it.
	eachFile
	// wholeSystem takes two calls however many files there are, but writes
	// everybody's data. It suits an ext4 with no journal while little is unwritten.
	wholeSystem
)

// littleKiB is how much unwritten data a commit may take along: some tens of
// milliseconds of a disk's time, and more than a hundred busy agents leave.
const littleKiB = 16 << 10

func syncWayOf(dir string) syncWay {
	var system unix.Statfs_t
	switch err := unix.Statfs(dir, &system); {
	case err != nil:
	case system.Type == unix.EXT4_SUPER_MAGIC && !hasJournal(dir):
		return wholeSystem
	case system.Type == unix.EXT4_SUPER_MAGIC, system.Type == unix.XFS_SUPER_MAGIC, system.Type == unix.TMPFS_MAGIC:
		return oneBarrier
	}
	return eachFile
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

// now returns the way to take at this moment, so that no commit waits for a build's output.
func (w syncWay) now() syncWay {
	if w != wholeSystem {
		return w
	}
	memory, _ := readFile("/proc/meminfo")
	_, counts, _ := bytes.Cut(memory, []byte("\nDirty:"))
	var dirty, writing int
	if _, err := fmt.Sscanf(string(counts), "%d kB\nWriteback: %d", &dirty, &writing); err != nil || dirty+writing > littleKiB {
		return eachFile
	}
	return w
}

// syncFiles makes the contents of open files durable.
func (w syncWay) syncFiles(fds []int) error {
	switch w {
	case wholeSystem:
		return unix.Syncfs(fds[0])
	case eachFile:
		return syncEach(fds, unix.Fsync)
	}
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

// syncNames sees to it that no later rename outlasts those into the folders. The
// descriptor is of any file among them.
func (w syncWay) syncNames(fd int, folders []string) error {
	switch w {
	case wholeSystem:
		// With no journal, syncfs writes the last folders after it has flushed the disk's cache.
		return errors.Join(unix.Syncfs(fd), unix.Fsync(fd))
	case eachFile:
		return syncEach(folders, func(folder string) error {
			// A folder is gone once git has packed its objects, durably.
			if err := syncDir(folder); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return nil
		})
	}
	return nil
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

func syncDir(dir string) error {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return pathError("open", dir, err)
	}
	defer unix.Close(fd)
	return pathError("sync", dir, unix.Fsync(fd))
}
