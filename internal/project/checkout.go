package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/go-git/go-git/v5/plumbing"

	"lernie/gitstore"
	"lernie/internal/git"
	"lernie/internal/snapshot"
	"lernie/internal/workspace"
	"lernie/schemas"
)

const checkoutConfig = `[core]
	repositoryformatversion = 0
	filemode = true
	autocrlf = false
	fsmonitor = false
	hooksPath = .git/hooks
[user]
	name = lernie
	email = lernie@localhost
[commit]
	gpgsign = false
[tag]
	gpgsign = false
[gc]
	auto = 0
`

// noConversions makes git's files the same bytes as a snapshot's, so that no
// `git checkout` by an agent looks like a change.
const noConversions = "* -text -filter -ident -working-tree-encoding\n"

// Draft is a checkout in the making. It is made aside and renamed, so a checkout
// is whole or missing, and git never runs with a .git that an agent has had.
type Draft struct {
	ws  *workspace.Workspace
	dir string // where it is to go
	// files is what is being written.
	files  gitstore.Hash
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

const draftPrefix = ".draft-"

// draftOf is where a checkout is before it is whole, and once it is no longer.
func draftOf(dir string) string {
	return filepath.Join(filepath.Dir(dir), draftPrefix+filepath.Base(dir))
}

// beginDraft starts to write files, and does not wait.
func beginDraft(ctx context.Context, ws *workspace.Workspace, id string, from schemas.Project, files gitstore.Hash) *Draft {
	d := &Draft{ws: ws, dir: ws.FilesDir(id), files: files, done: make(chan struct{})}
	ctx, d.cancel = context.WithCancel(ctx)
	go func() {
		defer close(d.done)
		aside := draftOf(d.dir)
		d.err = errors.Join(RemoveAll(aside), os.MkdirAll(aside, 0o700))
		if d.err == nil && (from.Dir != "" || !files.IsZero()) {
			d.err = fill(ctx, ws, aside, from, files)
		}
	}()
	return d
}

// finish puts the checkout in place, holding files that may differ from those
// that it was begun with.
func (d *Draft) finish(files gitstore.Hash) error {
	defer d.cancel()
	changes, err := snapshot.Changes(d.ws.Store, d.files, files)
	<-d.done
	if err = cmp.Or(d.err, err); err == nil {
		err = snapshot.Apply(draftOf(d.dir), changes, stored(d.ws.Store))
	}
	if err == nil {
		_ = os.Remove(d.dir) // a file or a link may have taken its place
		err = os.Rename(draftOf(d.dir), d.dir)
	}
	if err != nil {
		d.Discard()
		return fmt.Errorf("check out the agent's files: %w", err)
	}
	return nil
}

// Discard gives up a draft, if there is one.
func (d *Draft) Discard() {
	if d != nil {
		d.cancel()
		<-d.done
		_ = RemoveAll(draftOf(d.dir)) // or `gc` does
	}
}

func fill(ctx context.Context, ws *workspace.Workspace, dir string, from schemas.Project, files gitstore.Hash) error {
	// An agent from another machine may have come without the project's history.
	var head gitstore.Commit
	if from.Head != "" {
		head, _ = ws.Store.Commit(plumbing.NewHash(from.Head))
	}
	gitDir := filepath.Join(dir, ".git")
	if err := initCheckout(ws, gitDir, head.Hash); err != nil {
		return err
	}
	// Workers cost half as much again in all, which takes spare cores to win back.
	workers := min(max(runtime.NumCPU()/2, 1), 8)
	repo := git.Own(gitDir).In(dir).Env("GIT_WORK_TREE=" + dir).Set(fmt.Sprint("checkout.workers=", workers))
	if !files.IsZero() {
		if _, err := repo.Run(ctx, "read-tree", "--reset", "-u", files.String()); err != nil {
			return err
		}
	}
	switch {
	case from.Dir == "":
		return os.RemoveAll(gitDir)
	case head.Tree == files:
		return nil
	case head.Tree.IsZero():
		return os.Remove(filepath.Join(gitDir, "index"))
	}
	// What was not committed is not staged either.
	_, err := repo.Run(ctx, "read-tree", "--reset", head.Tree.String())
	return err
}

func initCheckout(ws *workspace.Workspace, gitDir string, head gitstore.Hash) error {
	for _, folder := range []string{"objects/info", "objects/pack", "refs/heads", "refs/tags", "info"} {
		if err := os.MkdirAll(filepath.Join(gitDir, folder), 0o777); err != nil {
			return err
		}
	}
	files := map[string]string{
		"HEAD":            "ref: refs/heads/work\n",
		"config":          checkoutConfig,
		"info/attributes": noConversions,
		// Being relative, it lets the workspace move.
		"objects/info/alternates": "../../../../repo.git/objects\n",
	}
	if !head.IsZero() {
		files["refs/heads/work"] = head.String() + "\n"
	}
	for name, source := range map[string]string{"shallow": filepath.Join(ws.Store.Dir(), "shallow"), "info/exclude": excludesPath(ws)} {
		content, err := os.ReadFile(source)
		if err == nil {
			files[name] = string(content)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(gitDir, name), []byte(content), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// excludesPath holds the project's ignore rules that are in no .gitignore.
func excludesPath(ws *workspace.Workspace) string { return ws.Root + "/excludes" }

// RemoveAll is os.RemoveAll that also gets past read-only folders, such as
// those of Go's module cache.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the second try reports what stays
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// dropCheckout renames first: a checkout that is half gone would look like the
// agent's own deletions.
func dropCheckout(ws *workspace.Workspace, id string) error {
	dir := ws.FilesDir(id)
	if err := RemoveAll(draftOf(dir)); err != nil {
		return err
	}
	if err := os.Rename(dir, draftOf(dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return RemoveAll(draftOf(dir))
}
