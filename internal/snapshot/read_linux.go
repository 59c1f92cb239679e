package snapshot

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"lernie/gitstore"
)

// readAt never follows a link, nor waits on a pipe that has taken a file's place.
func readAt(dir int, name string) ([]byte, error) {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return nil, err
	}
	if err := CheckSize(stat.Size); err != nil {
		return nil, err
	}
	content := make([]byte, stat.Size)
	n, err := io.ReadFull(descriptor(fd), content)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil // it has shrunk, which the next snapshot will see
	}
	return content[:n], err
}

type descriptor int

func (d descriptor) Read(into []byte) (int, error) {
	n, err := unix.Read(int(d), into)
	if n == 0 {
		return 0, io.EOF
	}
	return max(n, 0), err
}

func blobHash(content []byte) gitstore.Hash {
	sum := sha1.New()
	fmt.Fprintf(sum, "blob %d\x00", len(content))
	sum.Write(content)
	return gitstore.Hash(sum.Sum(nil))
}

// reserved is true of the names that git takes for .git on some file system.
func reserved(name string) bool {
	for part := range strings.SplitSeq(name, `\`) {
		part, _, _ = strings.Cut(part, ":")
		if part = strings.TrimRight(part, ". "); strings.EqualFold(part, ".git") || strings.EqualFold(part, "git~1") {
			return true
		}
	}
	return name == stagingName
}

// fileClock reads the clock that stamps files, which lags the usual one.
func fileClock() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // a zero time trusts no file
	return now.Nano()
}

// changedAt rounds up for a file system that keeps whole seconds.
func changedAt(stat *unix.Stat_t) int64 {
	if stat.Ctim.Nsec == 0 {
		return stat.Ctim.Nano() + int64(2*time.Second)
	}
	return stat.Ctim.Nano()
}
