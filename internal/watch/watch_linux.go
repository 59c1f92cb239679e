// Package watch tells when a file arrives in a folder, at no cost meanwhile.
package watch

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// fallbackPeriod paces a user who has run out of inotify instances.
const fallbackPeriod = 50 * time.Millisecond

// Folder returns a channel that gets a value after a file is written in dir or
// moved into it, until ctx is done. It may also get one for nothing.
func Folder(ctx context.Context, dir string) <-chan struct{} {
	changed := make(chan struct{}, 1)
	wait := func() bool {
		time.Sleep(fallbackPeriod)
		return ctx.Err() == nil
	}
	if events := open(dir); events != nil {
		context.AfterFunc(ctx, func() { events.Close() })
		buffer := make([]byte, 4096)
		wait = func() bool {
			_, err := events.Read(buffer)
			return err == nil
		}
	}
	go func() {
		for wait() {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}()
	return changed
}

func open(dir string) *os.File {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	events := os.NewFile(uintptr(fd), "inotify")
	if _, err := unix.InotifyAddWatch(fd, dir, unix.IN_MOVED_TO|unix.IN_CLOSE_WRITE); err != nil {
		events.Close()
		return nil
	}
	return events
}
