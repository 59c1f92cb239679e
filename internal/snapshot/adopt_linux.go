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
	entries, err := f.adopt("")
	if err == nil && entries > watchFrom {
		f.watcher = newWatcher()
		for prefix := range f.Folders {
			f.watcher.add(f.pathOf(prefix), prefix)
		}
	}
	return err
}

func (f *Folder) adopt(prefix string) (entries int, err error) {
	path := f.pathOf(prefix)
	fd, err := openFolder(path)
	if err != nil {
		return 0, &os.PathError{Op: "open", Path: path, Err: err}
	}
	dir := os.NewFile(uintptr(fd), path)
	defer dir.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return 0, err
	}
	f.Folders[prefix] = stat.Ino
	listed, err := dir.ReadDir(-1)
	for _, entry := range listed {
		if entries++; err == nil && entry.IsDir() && !reserved(entry.Name()) {
			var inner int
			inner, err = f.adopt(prefix + entry.Name() + "/")
			entries += inner
		}
	}
	return entries, err
}

func openFolder(path string) (int, error) {
	return unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
}

// pathOf has no slash at its end, which would follow a link.
func (f *Folder) pathOf(prefix string) string { return (f.Dir + "/" + prefix)[:len(f.Dir)+len(prefix)] }
