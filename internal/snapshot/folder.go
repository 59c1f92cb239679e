// Package snapshot turns a folder into a git tree and back, in process. A
// snapshot holds the bytes as they are: no git attribute or filter bears on it.
package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"lernie/gitstore"
	"lernie/internal/ignore"
)

const (
	// MaxFileBytes is the size of the largest file that a snapshot takes.
	MaxFileBytes = 50 << 20
	// Up to this many entries, looking at each is cheaper than inotify, whose
	// descriptor takes some 10 ms to close.
	watchFrom = 400
)

// Folder takes snapshots of one folder, each as cheaply as the last allows. It
// is for one goroutine at a time. The zero Hash stands for no files.
type Folder struct {
	Store *gitstore.Store
	Dir   string
	// Tracked holds the files that are taken even if they are ignored.
	Tracked gitstore.Hash
	// Excludes are the ignore rules that come before the folder's own.
	Excludes *ignore.Rules
	// Hidden is a folder inside Dir that is never taken, if not "".
	Hidden string
	// Once says that no later snapshot will follow, so nothing is watched.
	Once bool

	Memory

	watcher *watcher
	noticed map[string]bool
}

// Memory is what one snapshot leaves for the next, in this process or another.
// A file is as Tree has it if its inode last changed before Since, and its
// folder is still the one that Folders names.
type Memory struct {
	Tree    gitstore.Hash     `json:"tree"`
	Since   int64             `json:"since"`
	Folders map[string]uint64 `json:"folders"`
}

// Take brings Tree up to date, with its objects durable, and returns a notice
// for each file that it is the first to leave out. A folder that is gone has
// not changed: it can come back from the last snapshot.
func (f *Folder) Take() (notices []string, err error) {
	if !f.Exists() {
		f.Close()
		return nil, nil
	}
	touched := f.watcher.drain()
	if touched != nil && touched.isEmpty() {
		return nil, nil
	}
	return f.take(touched)
}

func (f *Folder) take(touched *touches) ([]string, error) {
	s := f.newScan()
	began := fileClock()
	tree, err := s.folder(place{rules: f.Excludes}, f.Tree, touched)
	if errors.Is(err, errWorthWatching) {
		f.watcher = newWatcher()
		tree, err = s.folder(place{rules: f.Excludes}, f.Tree, nil)
	}
	if err = errors.Join(err, s.batch.Flush()); err != nil {
		f.Close()
		return nil, fmt.Errorf("snapshot %s: %w", f.Dir, err)
	}
	f.Tree = tree
	if touched == nil {
		f.Since, f.Folders = began, s.folders
		return s.notices, nil
	}
	for path, inode := range s.folders {
		f.Folders[path] = inode
	}
	return s.notices, nil
}

// Exists reports whether the folder is there.
func (f *Folder) Exists() bool {
	info, err := os.Lstat(f.Dir)
	return err == nil && info.Mode().Type() == fs.ModeDir
}

// Close stops watching, and does not wait. The next Take looks at every file.
func (f *Folder) Close() {
	f.watcher.close()
	f.watcher = nil
}
