package project

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"lernie/gitstore"
	"lernie/internal/snapshot"
	"lernie/internal/text"
	"lernie/internal/workspace"
	"lernie/schemas"
)

// LandRequest says how to bring an agent's work into the project.
type LandRequest struct {
	// Apply merges it into the working tree, rather than commit it.
	Apply bool
	// Force takes the work of an agent that is not done.
	Force bool
	// Branch and Message replace lernie/<name> and the first line of the goal.
	Branch, Message string
}

// Landed is what a landing did.
type Landed struct {
	Project string `json:"project"`
	// Branch and Commit are empty for work that was applied.
	Branch string `json:"branch,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Paths are the files that the commit changes, or that were written.
	Paths []string `json:"paths"`
}

// ConflictError names the files for which a landing changed nothing.
type ConflictError struct {
	Paths   []string
	message string
}

func (e *ConflictError) Error() string { return e.message }

// ErrNothingToLand reports an agent that has changed no file.
var ErrNothingToLand = errors.New("there is nothing to land")

// landing is an agent's changes, in the form in which the project stores files.
type landing struct {
	*work
	*converter
	head  gitstore.Commit
	paths []string
	// before and after are the head's tree with those paths as the agent found
	// them and as it left them.
	before, after gitstore.Hash
	// found is the snapshot that the agent's changes are measured from.
	found gitstore.Hash
	// earlier is the landing that this one follows, if any; see landedRef.
	earlier gitstore.Commit
	// made is the commit that this one has made.
	made gitstore.Hash
}

// Land brings an agent's changes, and nothing else, into the project.
func Land(ctx context.Context, ws *workspace.Workspace, id string, request LandRequest) (Landed, error) {
	w, err := look(ws, id)
	switch {
	case err != nil:
		return Landed{}, err
	case projectDir(ws, w.Agent) == "":
		return Landed{}, fmt.Errorf("%s has no project to land in; take the agent's work with `%s | git apply`", ws.Given, ws.Command("diff", w.label()))
	case w.Outcome != nil && w.Outcome.Successor != "" && !request.Force:
		return Landed{}, fmt.Errorf("agent %s has handed off, so its files are out of date; run `%s`, or land them all the same with --force", w.label(), ws.Command("land", w.Outcome.Successor))
	case w.state() != schemas.Done && !request.Force:
		return Landed{}, fmt.Errorf("agent %s is not done (state=%s); let it finish, or land its work as it stands with --force", w.label(), w.state())
	}
	earlier, err := w.lastLanding()
	if err != nil {
		return Landed{}, err
	}
	l, err := prepareLanding(ctx, w, earlier)
	if err != nil {
		return Landed{}, err
	}
	var landed Landed
	how := landedOnBranch
	if request.Apply {
		landed, err = l.apply(ctx)
		how = landedInFiles
	} else {
		landed, err = l.commitBranch(ctx, request)
	}
	if err != nil {
		return Landed{}, err
	}
	return landed, l.markLanded(how)
}

func prepareLanding(ctx context.Context, w *work, earlier gitstore.Commit) (*landing, error) {
	l, store := &landing{work: w, earlier: earlier}, w.ws.Store
	origin, err := w.origin()
	if err != nil {
		return nil, err
	}
	l.found = origin
	if l.paths, err = l.changedPaths(); err != nil {
		return nil, err
	}
	s, err := openSource(ctx, projectDir(w.ws, w.Agent))
	if err != nil {
		return nil, err
	}
	if head := plumbing.NewHash(w.Agent.Project.Head); !head.IsZero() {
		if err := s.fetch(ctx, w.ws, head); err != nil {
			return nil, err
		}
		if l.head, err = store.Commit(head); err != nil {
			return nil, err
		}
		l.head.Tree = treeNamed(l.head.Tree.String())
	}
	if l.converter, err = s.converter(ctx, store, l.head.Tree, l.paths); err != nil {
		return nil, err
	}
	if l.before, err = l.overlay(ctx, l.paths, l.inSnapshot(origin)); err != nil {
		return nil, err
	}
	if l.after, err = l.overlay(ctx, l.paths, l.inSnapshot(w.files)); err == nil && l.after == l.before {
		err = fmt.Errorf("%w: agent %s has changed no file", ErrNothingToLand, w.label())
	}
	return l, err
}

// changedPaths includes those that were landed earlier, and are now as they began.
func (l *landing) changedPaths() ([]string, error) {
	changes, err := snapshot.Changes(l.ws.Store, l.found, l.files)
	if err != nil || l.earlier.Hash.IsZero() {
		return pathsOf(changes), err
	}
	older, err := snapshot.Changes(l.ws.Store, l.found, treeNamed(l.earlier.Tree.String()))
	return slices.Compact(slices.Sorted(slices.Values(pathsOf(append(changes, older...))))), err
}

func pathsOf(changes []snapshot.Change) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}

// apply leaves the user's index and HEAD alone.
func (l *landing) apply(ctx context.Context) (Landed, error) {
	ours, err := l.overlay(ctx, l.paths, l.onDisk)
	if err != nil {
		return Landed{}, err
	}
	base, err := l.baseFor(ctx, ours)
	if err != nil {
		return Landed{}, err
	}
	merged, conflicts, err := Merge(ctx, l.store, base, ours, l.after)
	if len(conflicts) > 0 {
		return Landed{}, &ConflictError{conflicts, fmt.Sprintf("your files conflict with the work of agent %s in %s; nothing was changed; land it without --apply, and merge the branch by hand",
			l.label(), nameSome(conflicts))}
	}
	if err != nil {
		return Landed{}, err
	}
	changes, err := snapshot.Changes(l.store, ours, merged)
	if err != nil {
		return Landed{}, err
	}
	err = snapshot.Apply(l.Dir, changes, func(change snapshot.Change) ([]byte, error) { return l.smudge(ctx, change) })
	return Landed{Project: l.Dir, Paths: pathsOf(changes)}, err
}

func nameSome(paths []string) string {
	const most = 20
	var names []string
	for _, path := range paths[:min(len(paths), most)] {
		names = append(names, text.Quote(path))
	}
	if len(paths) > most {
		names = append(names, "and "+text.Count(len(paths)-most, "other"))
	}
	return strings.Join(names, ", ")
}
