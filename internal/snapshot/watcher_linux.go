package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"
)

const watched = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE |
	unix.IN_ATTRIB | unix.IN_MOVE_SELF | unix.IN_DELETE_SELF | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK

// watcher lets the kernel queue events, and reads them only for a snapshot. A
// nil one, and one that the kernel has refused, knows nothing.
type watcher struct {
	fd       int // -1 once refused
	prefixes map[uint32]string
	// lost says that events may have been missed since the last drain.
	lost   bool
	buffer [16 << 10]byte
}

func newWatcher() *watcher {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		fd = -1
	}
	return &watcher{fd: fd, prefixes: map[uint32]string{}}
}

func (w *watcher) add(dir, prefix string) {
	if w == nil || w.fd < 0 {
		return
	}
	id, err := unix.InotifyAddWatch(w.fd, dir, watched)
	switch {
	case err == nil:
		w.prefixes[uint32(id)] = prefix
	case errors.Is(err, unix.ENOSPC), errors.Is(err, unix.ENOMEM):
		w.close() // the user is out of watches
	default:
		w.lost = true
	}
}

// drain returns what was touched since the last drain, or nil if anything may have been.
func (w *watcher) drain() *touches {
	if w == nil || w.fd < 0 {
		return nil
	}
	touched := &touches{}
	// A writer that never rests must not keep us here.
	for reads := 0; ; reads++ {
		n, err := unix.Read(w.fd, w.buffer[:])
		if err != nil {
			w.lost = w.lost || !errors.Is(err, unix.EAGAIN)
			break
		}
		if w.note(w.buffer[:n], touched); reads == 256 {
			w.lost = true
			break
		}
	}
	if w.lost {
		w.lost = false
		return nil
	}
	return touched
}

func (w *watcher) note(events []byte, touched *touches) {
	for len(events) > 0 {
		id, mask := binary.NativeEndian.Uint32(events), binary.NativeEndian.Uint32(events[4:])
		end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
		name := string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))
		events = events[end:]
		switch prefix, known := w.prefixes[id]; {
		case mask&unix.IN_Q_OVERFLOW != 0, known && prefix+name == "":
			w.lost = true
		case mask&unix.IN_IGNORED != 0:
			delete(w.prefixes, id)
		case known && name != "":
			touched.add(prefix + name)
		}
	}
}

func (w *watcher) close() {
	if w != nil && w.fd >= 0 {
		go unix.Close(w.fd)
		w.fd = -1
	}
}
