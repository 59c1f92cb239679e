package tool

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"lernie/internal/text"
)

// maxLinks is as many symlinks as the kernel follows in one path.
const maxLinks = 40

type writeInput struct {
	Path    string  `json:"path"`
	Content *string `json:"content"`
}

func (b *Bench) writeFile(ctx context.Context, input writeInput) (Result, error) {
	path, err := b.writablePath(input.Path)
	if err != nil {
		return Result{}, err
	}
	if input.Content == nil {
		return Result{}, errors.New(`the argument "content" is missing; give the whole of the file's text`)
	}
	verb := "replaced"
	if _, err := os.Lstat(path); err != nil {
		verb = "created"
	}
	if err := b.save(ctx, path, []byte(*input.Content)); err != nil {
		return Result{}, fileError("write", input.Path, path, err)
	}
	return Success(fmt.Sprintf("%s %s (%s)", verb, showPath(input.Path), text.Size(int64(len(*input.Content))))), nil
}

// writablePath returns the file that a write to a model's path would change, if
// the fence allows that.
func (b *Bench) writablePath(given string) (string, error) {
	if b.fence != nil && b.fence.Planning {
		return "", errPlanning
	}
	path, err := b.locate(given)
	if err != nil {
		return "", err
	}
	if strings.HasSuffix(path, "/") {
		return "", fmt.Errorf("%s names a folder; give a file's path", given)
	}
	links := maxLinks
	real, err := resolve(path, &links)
	if err != nil {
		return "", fileError("write", given, path, err)
	}
	if inProc(real) {
		return "", fileError("write", given, path, errProc)
	}
	return real, b.fence.checkWrite(real)
}

// resolve follows every symlink in an absolute path, whose end need not exist.
func resolve(path string, links *int) (string, error) {
	real := "/"
	for name := range strings.SplitSeq(path, "/") {
		next := filepath.Join(real, name)
		target, err := os.Readlink(next)
		switch {
		case errors.Is(err, syscall.EINVAL), errors.Is(err, fs.ErrNotExist):
			real = next
			continue
		case err != nil:
			return "", err
		case *links == 0:
			return "", syscall.ELOOP
		case !filepath.IsAbs(target):
			target = real + "/" + target
		}
		*links--
		if real, err = resolve(target, links); err != nil {
			return "", err
		}
	}
	return real, nil
}

// save writes from the sandboxed thread, so that the kernel has the last word
// if a symlink appears after the path was checked.
func (b *Bench) save(ctx context.Context, path string, content []byte) error {
	return b.Spawner.Do(func() error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return replaceFile(path, content)
	})
}
