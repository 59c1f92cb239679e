package project

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"lernie/gitstore"
	"lernie/internal/git"
	"lernie/internal/snapshot"
)

// converter goes between a file as it lies in the user's folder and as their
// git stores it, which line endings and filters can make differ. It runs git
// only for a file that may need it.
type converter struct {
	*source
	store *gitstore.Store
	head  gitstore.Hash // the tree that files are compared with
	// filtered and crlf hold the paths with attributes that bear on conversion.
	filtered, crlf map[string]bool
}

func (s *source) converter(ctx context.Context, store *gitstore.Store, head gitstore.Hash, paths []string) (*converter, error) {
	c := &converter{source: s, store: store, head: head, filtered: map[string]bool{}, crlf: map[string]bool{}}
	output, err := s.git.Feed(ctx, []byte(strings.Join(paths, "\x00")), "check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding", "eol")
	for fields := strings.Split(string(output), "\x00"); len(fields) >= 3; fields = fields[3:] {
		if path, name, value := fields[0], fields[1], fields[2]; name == "eol" {
			c.crlf[path] = value == "crlf" || s.isTrue("core.autocrlf") || s.config["core.eol"] == "crlf"
		} else if value != "unspecified" && value != "unset" {
			c.filtered[path] = true
		}
	}
	return c, err
}

func (s *source) isTrue(key string) bool {
	value, set := s.config[key]
	return set && slices.Contains([]string{"true", "yes", "on", "1", ""}, strings.ToLower(value))
}

// storing runs the user's git, with the workspace's objects in place of theirs.
func (c *converter) storing() git.Repo {
	return c.git.Env("GIT_OBJECT_DIRECTORY=" + c.store.Dir() + "/objects").Set("core.safecrlf=false")
}

// file is what lies at a path. The zero file is nothing.
type file struct {
	mode    filemode.FileMode
	content []byte
}

// overlay returns the head tree with the paths as read finds them and as `git
// add` would store them. A submodule stays as it is.
func (c *converter) overlay(ctx context.Context, paths []string, read func(path string, inHead gitstore.Entry) (file, error)) (gitstore.Hash, error) {
	head, tree, batch := c.store.Tree(c.head), c.store.Tree(c.head), c.store.NewBatch()
	err := func() error {
		for _, path := range paths {
			inHead, _ := head.Entry(path) // a missing one is zero, and Set meets any other error
			found, err := read(path, inHead)
			switch {
			case errors.Is(err, errAsInHead), inHead.Mode == filemode.Submodule && found.mode == 0:
				continue
			case err != nil:
				return err
			}
			var hash gitstore.Hash
			if found.mode != 0 {
				if hash, err = c.clean(ctx, batch, path, found, inHead); err != nil {
					return err
				}
			} else if now, _ := tree.Entry(path); now.Mode == filemode.Dir {
				continue // its files are paths of their own
			}
			if err := tree.Set(path, found.mode, hash); err != nil {
				return err
			}
		}
		return nil
	}()
	hash := treeNamed(tree.Write(batch).String())
	return hash, errors.Join(err, batch.Flush())
}

// errAsInHead is how a reader leaves a path as the head tree has it.
var errAsInHead = errors.New("as in HEAD")

func (c *converter) clean(ctx context.Context, batch *gitstore.Batch, path string, found file, inHead gitstore.Entry) (gitstore.Hash, error) {
	crlf := []byte("\r\n")
	converts := c.filtered[path]
	if !converts && bytes.Contains(found.content, crlf) {
		// Endings that were committed stay, or every line would seem changed.
		var committed []byte
		if inHead.Mode.IsFile() {
			committed, _ = c.store.Blob(inHead.Hash)
		}
		converts = !bytes.Contains(committed, crlf)
	}
	if !converts || found.mode == filemode.Symlink {
		return batch.Blob(found.content), nil
	}
	name, err := c.storing().Feed(ctx, found.content, "hash-object", "-w", "--stdin", "--path="+path)
	return plumbing.NewHash(string(bytes.TrimSpace(name))), err
}

// smudge returns a changed file as `git checkout` would write it.
func (c *converter) smudge(ctx context.Context, change snapshot.Change) ([]byte, error) {
	if change.To.Mode == filemode.Symlink || !c.filtered[change.Path] && !c.crlf[change.Path] {
		return c.store.Blob(change.To.Hash)
	}
	return c.storing().Feed(ctx, nil, "cat-file", "--filters", "--path="+change.Path, change.To.Hash.String())
}

// inSnapshot reads paths from a snapshot.
func (c *converter) inSnapshot(files gitstore.Hash) func(string, gitstore.Entry) (file, error) {
	tree := c.store.Tree(files)
	return func(path string, inHead gitstore.Entry) (file, error) {
		entry, err := tree.Entry(path)
		switch {
		case errors.Is(err, fs.ErrNotExist), err == nil && !entry.Mode.IsFile():
			return file{}, nil
		case err != nil:
			return file{}, err
		case entry == inHead:
			return file{}, errAsInHead
		}
		content, err := c.store.Blob(entry.Hash)
		return file{entry.Mode, content}, err
	}
}

// onDisk reads a path from the user's folder.
func (c *converter) onDisk(path string, inHead gitstore.Entry) (file, error) {
	full := filepath.Join(c.Dir, path)
	info, err := os.Lstat(full)
	if parent, _ := filepath.EvalSymlinks(filepath.Dir(full)); parent != filepath.Dir(full) || errors.Is(err, fs.ErrNotExist) {
		return file{}, nil
	}
	if err != nil {
		if parent, _ := os.Stat(filepath.Dir(full)); parent != nil && !parent.IsDir() {
			return file{}, nil
		}
		return file{}, err
	}
	switch {
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := os.Readlink(full)
		return file{filemode.Symlink, []byte(target)}, err
	case !info.Mode().IsRegular():
		return file{}, nil
	}
	if err := snapshot.CheckSize(info.Size()); err != nil {
		return file{}, fmt.Errorf("read %s: %w", full, err)
	}
	executable := info.Mode()&0o100 != 0
	if _, set := c.config["core.filemode"]; set && !c.isTrue("core.filemode") {
		executable = inHead.Mode == filemode.Executable
	}
	content, err := os.ReadFile(full)
	if executable {
		return file{filemode.Executable, content}, err
	}
	return file{filemode.Regular, content}, err
}
