package project

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"lernie/internal/git"
	"lernie/internal/workspace"
	"lernie/lockfd"
)

const (
	// One folder holds a 256th of the loose objects, so this is some 6,000 of them.
	looseSample = 24
	// grace spares what a running agent has written and not yet committed.
	grace = "1.hour.ago"
)

func takeLock(ws *workspace.Workspace, name string, take func(string) (*lockfd.Lock, error)) (*lockfd.Lock, error) {
	if err := os.MkdirAll(ws.RunDir(name), 0o700); err != nil {
		return nil, err
	}
	return take(ws.RunDir(name))
}

// LockTransfers is held by whoever has git receive a pack into the workspace,
// so that its temporary files are not taken for leftovers.
func LockTransfers(ws *workspace.Workspace) (*lockfd.Lock, error) {
	return takeLock(ws, "transfer", lockfd.Await)
}

// PackIfDue starts to pack loose objects if there are many and nobody else is
// at it. It returns a channel that is closed at the end, or nil.
func PackIfDue(ctx context.Context, ws *workspace.Workspace) <-chan struct{} {
	if sample, _ := os.ReadDir(ws.Store.Dir() + "/objects/17"); len(sample) < looseSample {
		return nil
	}
	lock, err := takeLock(ws, "pack", lockfd.Take)
	if err != nil {
		return nil
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer lock.Release()
		// Nothing depends on it, and `gc` reports whatever is wrong.
		_ = repack(ctx, ws, "--geometric=2", "--threads=1")
	}()
	return done
}

// repack must be called under the pack lock. Refs stay loose: git's packing of
// them takes lock files that an agent's next run would think stale.
func repack(ctx context.Context, ws *workspace.Workspace, how ...string) error {
	if err := clearTemporaryPacks(ws); err != nil {
		return err
	}
	_, err := git.Own(ws.Store.Dir()).Run(ctx, append([]string{"repack", "-d", "-n", "--quiet", "--no-write-bitmap-index"}, how...)...)
	return err
}

// clearTemporaryPacks removes what an interrupted repack or fetch has left.
func clearTemporaryPacks(ws *workspace.Workspace) error {
	lock, err := takeLock(ws, "transfer", lockfd.Share)
	if err != nil {
		return nil // a transfer is under way, so the next packing does it
	}
	defer lock.Release()
	dir := filepath.Join(ws.Store.Dir(), "objects", "pack")
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); err == nil && (strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".tmp-")) {
			err = os.Remove(filepath.Join(dir, name))
		}
	}
	return err
}
