package project

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"lernie/gitstore"
	"lernie/internal/snapshot"
)

// landedRef names a commit whose tree is the agent's files when they were last
// landed. Its parent is the last commit that was made for them, if there is one.
func landedRef(id string) string { return "refs/landed/" + id }

// The messages of that commit.
const (
	landedOnBranch = "landed"
	landedInFiles  = "applied"
)

// lastLanding is zero for an agent that has had none.
func (w *work) lastLanding() (gitstore.Commit, error) {
	hash, err := w.ws.Store.Ref(landedRef(w.Agent.ID))
	if errors.Is(err, gitstore.ErrNoRef) {
		return gitstore.Commit{}, nil
	}
	if err != nil {
		return gitstore.Commit{}, err
	}
	return w.ws.Store.Commit(hash)
}

func (l *landing) markLanded(how string) error {
	last, err := l.lastLanding()
	if err != nil {
		return err
	}
	batch := l.store.NewBatch()
	l.store.Tree(gitstore.Hash{}).Write(batch)
	return batch.Publish(landedRef(l.Agent.ID), last.Hash, batch.Commit(orEmpty(l.files), cmp.Or(l.made, last.Parent), how))
}

func (w *work) isLanded() bool {
	last, err := w.lastLanding()
	return err == nil && last.Tree == orEmpty(w.files)
}

// earlierIsMerged reports whether the user's HEAD has the last landing's commit.
func (l *landing) earlierIsMerged(ctx context.Context) bool {
	if l.earlier.Parent.IsZero() {
		return false
	}
	_, err := l.git.Run(ctx, "merge-base", "--is-ancestor", l.earlier.Parent.String(), "HEAD")
	return err == nil
}

// baseFor returns the base for a merge into the user's files: the last landing
// where they have it, or the agent's new work would conflict with its old, and
// elsewhere the files that the agent started with.
func (l *landing) baseFor(ctx context.Context, ours gitstore.Hash) (gitstore.Hash, error) {
	if l.earlier.Hash.IsZero() {
		return l.before, nil
	}
	missing, conflicts, err := l.missingFrom(ctx, ours, nil)
	// Lines that are known to have gone in conflict only because the user has reworked them.
	if len(conflicts) > 0 && (strings.TrimSpace(l.earlier.Message) == landedInFiles || l.earlierIsMerged(ctx)) {
		missing, conflicts, err = l.missingFrom(ctx, ours, conflicts)
	}
	if len(conflicts) > 0 || err != nil {
		return l.before, err
	}
	return l.earlierBut(ctx, missing)
}

// missingFrom returns the paths of ours that the last landing would change, some aside.
func (l *landing) missingFrom(ctx context.Context, ours gitstore.Hash, aside []string) (missing, conflicts []string, err error) {
	theirs, err := l.earlierBut(ctx, aside)
	if err != nil {
		return nil, nil, err
	}
	merged, conflicts, err := Merge(ctx, l.store, l.before, ours, theirs)
	if len(conflicts) > 0 || err != nil {
		return nil, conflicts, err
	}
	changes, err := snapshot.Changes(l.store, ours, merged)
	return pathsOf(changes), nil, err
}

// earlierBut returns the last landing's tree, with some paths as the agent found them.
func (l *landing) earlierBut(ctx context.Context, paths []string) (gitstore.Hash, error) {
	found, landed := l.inSnapshot(l.found), l.inSnapshot(treeNamed(l.earlier.Tree.String()))
	paths = slices.Sorted(slices.Values(paths))
	return l.overlay(ctx, l.paths, func(path string, inHead gitstore.Entry) (file, error) {
		if _, listed := slices.BinarySearch(paths, path); listed {
			return found(path, inHead)
		}
		return landed(path, inHead)
	})
}
