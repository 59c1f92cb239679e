package project

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"lernie/gitstore"
	"lernie/internal/git"
	"lernie/internal/ignore"
)

// Copy brings into the checkout the project's ignored files that the globs
// match, as lines of a .gitignore would.
func (f *Files) Copy(ctx context.Context, globs []string) (notices []string, err error) {
	if len(globs) == 0 {
		return nil, nil
	}
	s, err := openSource(ctx, projectDir(f.ws, f.agent))
	if err != nil {
		return []string{"project.copy is skipped: " + err.Error()}, nil
	}
	paths, err := s.ignoredMatching(ctx, globs)
	if err != nil {
		return nil, fmt.Errorf("project.copy: %w", err)
	}
	if len(paths) == 0 {
		return []string{"project.copy matches no ignored file in " + s.Dir}, nil
	}
	root, err := os.OpenRoot(f.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var rules strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for _, name := range paths {
		rules.WriteString("/" + escape.Replace(name) + "\n")
	}
	f.exclude(rules.String())
	err = f.Remember()
	for _, name := range paths {
		if err == nil {
			err = copyTree(ctx, s.Dir, root, name, f.Store.Tree(f.Tree))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("project.copy: %w", err)
	}
	return nil, nil
}

// ignoredMatching looks inside an ignored folder only if a glob names it.
func (s *source) ignoredMatching(ctx context.Context, globs []string) (paths []string, err error) {
	listing, err := s.git.Run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, err
	}
	wanted := new(ignore.Rules).With("", []byte(strings.ReplaceAll("\n"+strings.Join(globs, "\n"), "\n./", "\n/")))
	for _, top := range git.Fields(listing) {
		err = errors.Join(err, walk(s.Dir, strings.TrimSuffix(top, "/"), func(name string, entry fs.DirEntry) error {
			covered := wanted.Covers(name, entry.IsDir())
			if covered && (len(paths) == 0 || !strings.HasPrefix(name+"/", paths[len(paths)-1]+"/")) {
				paths = append(paths, name)
			}
			named := slices.ContainsFunc(globs, func(glob string) bool { return strings.HasPrefix(path.Clean("/"+glob), "/"+top) })
			if entry.IsDir() && (covered || !named) {
				return fs.SkipDir
			}
			return nil
		}))
	}
	return paths, err
}

// walk visits what is at and below top, by its path from dir.
func walk(dir, top string, visit func(name string, entry fs.DirEntry) error) error {
	return filepath.WalkDir(filepath.Join(dir, top), func(full string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return visit(full[len(dir)+1:], entry)
	})
}

// copyTree leaves alone the files that are in the snapshot.
func copyTree(ctx context.Context, from string, to *os.Root, top string, kept *gitstore.Tree) error {
	if err := to.MkdirAll(path.Dir(top), 0o777); err != nil {
		return err
	}
	return walk(from, top, func(name string, entry fs.DirEntry) error {
		if entry.IsDir() {
			return to.MkdirAll(name, 0o777)
		}
		if _, err := kept.Entry(name); err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		_ = to.Remove(name) // from a copy that was cut short
		if entry.Type() == fs.ModeSymlink {
			target, err := os.Readlink(filepath.Join(from, name))
			if err != nil {
				return err
			}
			return to.Symlink(target, name)
		}
		if !entry.Type().IsRegular() {
			return nil
		}
		return copyFile(filepath.Join(from, name), to, name)
	})
}

func copyFile(from string, to *os.Root, name string) error {
	original, err := os.Open(from)
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil {
		return err
	}
	copied, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, original)
	return errors.Join(err, copied.Close())
}
