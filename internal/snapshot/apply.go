package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// stagingName is where Apply keeps new and old contents, on the folder's own
// file system. No snapshot takes it.
const stagingName = ".lernie-staging"

// Apply makes changes in a folder, all or none. It writes nothing outside the
// folder or through a link, and each file changes in one step. content returns
// what a change's file is to hold.
func Apply(dir string, changes []Change, content func(Change) ([]byte, error)) error {
	if len(changes) == 0 {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := errors.Join(root.RemoveAll(stagingName), root.Mkdir(stagingName, 0o700)); err != nil {
		return err
	}
	defer root.RemoveAll(stagingName) //nolint:errcheck // the next Apply clears it too
	edit := &edit{root: root}
	if err := edit.make(changes, content); err != nil {
		for _, undo := range slices.Backward(edit.undo) {
			err = errors.Join(err, undo())
		}
		return fmt.Errorf("write files in %s: %w", dir, err)
	}
	return nil
}

type edit struct {
	root *os.Root
	undo []func() error
}

func staged(side string, i int) string { return stagingName + "/" + side + strconv.Itoa(i) }

// make removes before it adds, so that a file and a folder can trade places.
func (e *edit) make(changes []Change, content func(Change) ([]byte, error)) error {
	for i, change := range changes {
		if !fs.ValidPath(strings.ToValidUTF8(change.Path, "?")) || slices.ContainsFunc(strings.Split(change.Path, "/"), reserved) {
			return fmt.Errorf("%q is no path for a file", change.Path)
		}
		if change.To.Mode.IsFile() {
			if err := e.stage(staged("new", i), change, content); err != nil {
				return err
			}
		}
	}
	for i, change := range changes {
		if !change.To.Mode.IsFile() {
			if err := e.remove(change, staged("old", i)); err != nil {
				return err
			}
		}
	}
	for i, change := range changes {
		var err error
		if change.To.Mode.IsFile() {
			err = e.put(change.Path, staged("new", i), staged("old", i))
		} else if change.To.Mode == filemode.Submodule {
			err = e.makeFolder(change.Path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *edit) stage(name string, change Change, content func(Change) ([]byte, error)) error {
	data, err := content(change)
	if err != nil {
		return err
	}
	if change.To.Mode == filemode.Symlink {
		return e.root.Symlink(string(data), name)
	}
	mode := fs.FileMode(0o666)
	if change.To.Mode == filemode.Executable {
		mode = 0o777
	}
	if err := e.root.WriteFile(name, data, mode); err != nil {
		return err
	}
	old, err := e.root.Lstat(change.Path)
	if err != nil || !old.Mode().IsRegular() {
		return nil
	}
	// A file keeps its permissions, but for whether it is executable.
	if mode = old.Mode().Perm(); change.To.Mode != filemode.Executable {
		mode &^= 0o111
	} else if mode&0o100 == 0 {
		mode |= mode & 0o444 >> 2
	}
	return e.root.Chmod(name, mode)
}

// remove takes a file away, and the folders that this empties.
func (e *edit) remove(change Change, backup string) error {
	name := change.Path
	if change.From.Mode.IsFile() {
		if old, err := e.root.Lstat(name); err != nil || old.IsDir() || !e.isFolder(path.Dir(name)) {
			return nil
		}
		if err := e.root.Rename(name, backup); err != nil {
			return err
		}
		e.undo = append(e.undo, func() error { return e.root.Rename(backup, change.Path) })
		name = path.Dir(name)
	}
	for !change.To.Mode.IsFile() && name != "." && e.removeEmpty(name) {
		name = path.Dir(name)
	}
	return nil
}

func (e *edit) removeEmpty(folder string) bool {
	info, err := e.root.Lstat(folder)
	if err != nil || !info.IsDir() || e.root.Remove(folder) != nil {
		return false
	}
	e.undo = append(e.undo, func() error { return e.root.Mkdir(folder, info.Mode().Perm()) })
	return true
}

func (e *edit) isFolder(name string) bool {
	info, err := e.root.Lstat(name)
	return err == nil && info.IsDir() && (name == "." || e.isFolder(path.Dir(name)))
}

func (e *edit) makeFolder(name string) error {
	if e.isFolder(name) {
		return nil
	}
	if err := e.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	err := e.root.Mkdir(name, 0o777)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%q is in the way of a folder; move it", name)
	}
	if err == nil {
		e.undo = append(e.undo, func() error { return e.root.Remove(name) })
	}
	return err
}

func (e *edit) put(name, fresh, backup string) error {
	if err := e.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	switch old, err := e.root.Lstat(name); {
	case err == nil && !old.IsDir():
		if e.root.Link(name, backup) != nil { // some file systems have no hard links
			if err := e.root.Rename(name, backup); err != nil {
				return err
			}
		}
		e.undo = append(e.undo, func() error { return e.root.Rename(backup, name) })
	case err == nil && !e.removeEmpty(name):
		return fmt.Errorf("the folder %q is in the way of a file; move it", name)
	default:
		e.undo = append(e.undo, func() error { return e.root.RemoveAll(name) })
	}
	return e.root.Rename(fresh, name)
}
