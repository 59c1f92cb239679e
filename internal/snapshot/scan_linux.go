package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"golang.org/x/sys/unix"

	"lernie/gitstore"
	"lernie/internal/ignore"
	"lernie/internal/text"
)

var (
	errWorthWatching = errors.New("the folder is large enough to watch")
	errTooLarge      = fmt.Errorf("it is larger than %d MiB", MaxFileBytes>>20)
)

// scan is one pass over a folder.
type scan struct {
	*Folder
	batch   *gitstore.Batch
	tracked *gitstore.Tree
	folders map[string]uint64
	seen    int
	notices []string
}

func (f *Folder) newScan() *scan {
	return &scan{Folder: f, batch: f.Store.NewBatch(), tracked: f.Store.Tree(f.Tracked), folders: map[string]uint64{}}
}

// place is a folder that a scan has entered.
type place struct {
	prefix  string // its path and a slash, or "" at the top
	rules   *ignore.Rules
	ignored bool
	fd      int
	// same says that the last full scan found this very folder here.
	same bool
}

// folder returns a folder's tree, given its last. It looks at what was touched,
// or with nil at everything.
func (s *scan) folder(at place, last gitstore.Hash, touched *touches) (gitstore.Hash, error) {
	path := s.pathOf(at.prefix)
	fd, err := openFolder(path)
	if err != nil {
		return s.unreadable(at.prefix, gitstore.Entry{Hash: last}, err).Hash, nil
	}
	dir := os.NewFile(uintptr(fd), path)
	defer dir.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return last, err
	}
	at.fd, at.same = fd, s.Folders[at.prefix] == stat.Ino
	if rules, err := readAt(fd, ".gitignore"); err == nil {
		at.rules = at.rules.With(strings.TrimSuffix(at.prefix, "/"), rules)
	}
	tree := s.Store.Tree(last)
	if !at.same || touched.has(".gitignore") {
		touched = nil
	}
	names := touched.names()
	if touched == nil {
		s.watcher.add(path, at.prefix) // before the listing, so that no change falls between
		s.folders[at.prefix] = stat.Ino
		if names, err = s.list(dir, tree); err != nil {
			return last, err
		}
	}
	for _, name := range names {
		before, err := tree.Entry(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return last, err
		}
		after, err := s.entry(at, name, before, touched)
		if err == nil && (after.Hash != before.Hash || after.Mode != before.Mode) {
			err = tree.Set(name, after.Mode, after.Hash)
		}
		if err != nil {
			return last, err
		}
	}
	if left, err := tree.List(""); err != nil || len(left) == 0 {
		return gitstore.Hash{}, err
	}
	return tree.Write(s.batch), nil
}

// list returns the names that are in a folder or were in its last tree.
func (s *scan) list(dir *os.File, last *gitstore.Tree) ([]string, error) {
	names, err := dir.Readdirnames(-1)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if s.seen += len(names); s.seen > watchFrom && s.watcher == nil && !s.Once {
		return nil, errWorthWatching
	}
	entries, err := last.List("")
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// entry returns what a name should be in the tree; the zero Entry leaves it out.
func (s *scan) entry(at place, name string, before gitstore.Entry, touched *touches) (gitstore.Entry, error) {
	if reserved(name) {
		return gitstore.Entry{}, nil
	}
	path := at.prefix + name
	var stat unix.Stat_t
	if err := unix.Fstatat(at.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return s.unreadable(path, before, err), nil
	}
	isDir := stat.Mode&unix.S_IFMT == unix.S_IFDIR
	ignored := at.ignored || at.rules.Ignores(path, isDir)
	if ignored {
		if _, err := s.tracked.Entry(path); errors.Is(err, fs.ErrNotExist) {
			return gitstore.Entry{}, nil
		}
	}
	switch {
	case isDir && before.Mode == filemode.Submodule:
		return before, nil
	case isDir && s.Dir+"/"+path == s.Hidden:
		return gitstore.Entry{}, nil
	case isDir:
		if before.Mode != filemode.Dir {
			before.Hash = gitstore.Hash{}
		}
		inner := touched.inside(name)
		if before.Hash.IsZero() {
			inner = nil // it was left out, and may be watched no longer
		}
		hash, err := s.folder(place{prefix: path + "/", rules: at.rules, ignored: ignored}, before.Hash, inner)
		if hash.IsZero() {
			return gitstore.Entry{}, err
		}
		return gitstore.Entry{Mode: filemode.Dir, Hash: hash}, err
	case touched == nil && at.same && before.Mode.IsFile() && changedAt(&stat) < s.Since:
		return before, nil
	}
	return s.file(at, name, before, stat.Mode), nil
}

func (s *scan) file(at place, name string, before gitstore.Entry, mode uint32) gitstore.Entry {
	var content []byte
	var err error
	after := gitstore.Entry{Mode: filemode.Regular}
	switch kind := mode & unix.S_IFMT; {
	case kind == unix.S_IFREG:
		if mode&0o100 != 0 {
			after.Mode = filemode.Executable
		}
		content, err = readAt(at.fd, name)
	case kind == unix.S_IFLNK && !strings.EqualFold(name, ".gitmodules"): // which git refuses
		content = make([]byte, unix.PathMax)
		var n int
		n, err = unix.Readlinkat(at.fd, name, content)
		after.Mode, content = filemode.Symlink, content[:max(n, 0)]
	default:
		return gitstore.Entry{}
	}
	if err != nil {
		return s.unreadable(at.prefix+name, before, err)
	}
	// The store would write again what it holds only in a pack.
	if after.Hash = blobHash(content); after.Hash != before.Hash {
		s.batch.Blob(content)
	}
	return after
}

// unreadable drops what is gone, and keeps the last version of anything else.
func (s *scan) unreadable(path string, before gitstore.Entry, cause error) gitstore.Entry {
	if errors.Is(cause, fs.ErrNotExist) || errors.Is(cause, unix.ENOTDIR) {
		return gitstore.Entry{}
	}
	if !s.noticed[path] {
		if s.noticed == nil {
			s.noticed = map[string]bool{}
		}
		s.noticed[path] = true
		s.notices = append(s.notices, Skipped(path, cause))
	}
	if !errors.Is(cause, errTooLarge) && !errors.Is(cause, fs.ErrPermission) {
		// The fault may pass with no change to the file, so its folder is read again.
		s.folders[path[:strings.LastIndexByte(path, '/')+1]] = 0
	}
	return before
}

// Skipped is the notice for a file that is left out.
func Skipped(path string, cause error) string {
	return fmt.Sprintf("%s is left out of snapshots: %v", text.Quote(path), cause)
}

// CheckSize refuses a file that is too large for a snapshot.
func CheckSize(bytes int64) error {
	if bytes > MaxFileBytes {
		return errTooLarge
	}
	return nil
}
