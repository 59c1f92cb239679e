package snapshot

import (
	"os"

	"golang.org/x/sys/unix"
)

// Adopt records that the folder holds exactly Tree, as it does when it has just
// been written and nothing else has had it. It looks at no file.
func (f *Folder) Adopt() error {
	f.Close()
	f.Since, f.Folders = fileClock(), map[string]uint64{}
	walk := &adoption{Folder: f}
	err := walk.enter("")
	if err == nil && walk.entries > watchFrom {
		f.watcher = newWatcher()
		for prefix := range f.Folders {
			f.watcher.add(f.pathOf(prefix), prefix)
		}
	}
	return err
}

type adoption struct {
	*Folder
	entries int
	// countsLinks says that on this file system each folder adds a link to its parent.
	countsLinks bool
}

func (a *adoption) enter(prefix string) error {
	path := a.pathOf(prefix)
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return &os.PathError{Op: "stat", Path: path, Err: err}
	}
	a.Folders[prefix] = stat.Ino
	if a.entries > watchFrom && stat.Nlink == 2 && a.countsLinks {
		return nil // it holds no folder
	}
	listed, err := os.ReadDir(path)
	a.entries += len(listed)
	for _, entry := range listed {
		if err == nil && entry.IsDir() && !reserved(entry.Name()) {
			a.countsLinks = stat.Nlink > 2
			err = a.enter(prefix + entry.Name() + "/")
		}
	}
	return err
}

func openFolder(path string) (int, error) {
	return unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
}

// pathOf has no slash at its end, which would follow a link.
func (f *Folder) pathOf(prefix string) string { return (f.Dir + "/" + prefix)[:len(f.Dir)+len(prefix)] }
