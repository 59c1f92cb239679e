// Package project is an agent's files, from the user's repository and back:
// what it starts with, its checkout, and its diff, fork, landing and removal.
package project

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"lernie/gitstore"
	"lernie/internal/ignore"
	"lernie/internal/snapshot"
	"lernie/internal/workspace"
	"lernie/schemas"
)

// Files is an agent's working folder. Only the holder of the agent's lock may
// have one.
type Files struct {
	snapshot.Folder
	// Prepared says that the checkout has had its copies and its setup.
	Prepared bool
	// copied holds ignore rules for the copies, which no edit of a .gitignore
	// should let into a snapshot.
	copied string

	// Crashed says that the folder's last run did not end.
	Crashed bool

	// Draft is the checkout, if it was begun before the agent was made.
	Draft *Draft

	ws    *workspace.Workspace
	agent schemas.Agent
	// rebooted says that the machine has gone down since the folder was last seen.
	rebooted bool
}

// record is what one run leaves the next about the folder. Losing it only costs time.
type record struct {
	snapshot.Memory
	Prepared bool   `json:"prepared"`
	Copied   string `json:"copied,omitempty"`
	Boot     string `json:"boot"`
}

// InPlace reports whether an agent works in the user's own folder. One that has
// been pulled does not: that folder lacks its work, and may be anything here.
func InPlace(ws *workspace.Workspace, agent schemas.Agent) bool {
	return agent.Project.InPlace == agent.ID && agent.ID != "" && !ws.WasPulled(agent.ID)
}

// Dir is where an agent works.
func Dir(ws *workspace.Workspace, agent schemas.Agent) string {
	if InPlace(ws, agent) {
		return agent.Project.Dir
	}
	return ws.FilesDir(agent.ID)
}

// OpenFiles returns an agent's folder, which may be missing, given its last snapshot.
func OpenFiles(ws *workspace.Workspace, agent schemas.Agent, last gitstore.Hash) *Files {
	f := &Files{ws: ws, agent: agent}
	f.Folder = snapshot.Folder{Store: ws.Store, Dir: Dir(ws, agent), Tracked: treeNamed(agent.Project.Base), Hidden: ws.Root}
	if excludes, err := os.ReadFile(excludesPath(ws)); err == nil {
		f.Excludes = new(ignore.Rules).With("", excludes)
	}
	// The record is never synced, so the loss of it is itself a sign of a power loss.
	f.rebooted = true
	var saved record
	if content, err := os.ReadFile(f.recordPath()); err == nil && json.Unmarshal(content, &saved) == nil {
		f.Prepared, f.rebooted = saved.Prepared, saved.Boot != bootID()
		f.exclude(saved.Copied)
	}
	if f.Tree = last; saved.Tree == last && !f.rebooted {
		f.Memory = saved.Memory
	}
	return f
}

func (f *Files) exclude(copied string) {
	f.copied, f.Excludes = copied, f.Excludes.With("", []byte(copied))
}

func (f *Files) recordPath() string { return filepath.Join(f.ws.RunDir(f.agent.ID), "files.json") }

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
}

// Remember leaves what is known of the folder for the next run.
func (f *Files) Remember() error {
	content, err := json.Marshal(record{f.Memory, f.Prepared, f.copied, bootID()})
	if err != nil {
		return err
	}
	// A file that is replaced rather than new would be flushed to the disk first.
	_ = os.Remove(f.recordPath())
	return os.WriteFile(f.recordPath(), content, 0o600)
}

// Ready brings a missing checkout back from the last snapshot, or takes a
// snapshot of the folder that is there.
func (f *Files) Ready(ctx context.Context) (notices []string, err error) {
	switch {
	case f.Exists():
		return f.Catch()
	case InPlace(f.ws, f.agent):
		return nil, fmt.Errorf("the agent works in %s, which is gone; put it back, or go on in a checkout with `%s`", f.Dir, f.ws.Command("fork", f.agent.ID))
	}
	f.Prepared, f.rebooted, f.Memory = false, false, snapshot.Memory{Tree: f.Tree}
	draft := f.Draft
	if f.Draft = nil; draft == nil {
		draft = beginDraft(ctx, f.ws, f.agent.ID, f.agent.Project, f.Tree)
	}
	if err := f.Remember(); err != nil {
		draft.Discard()
		return nil, err
	}
	if err := draft.finish(f.Tree); err != nil {
		return nil, err
	}
	if err := f.Adopt(); err != nil {
		return nil, err
	}
	return nil, f.Remember()
}

// Catch takes the first snapshot after a time in which nobody watched. A power
// loss leaves files that were not yet on the disk empty, and that is no edit:
// they come back from the last snapshot. So do the files that are gone after one in
// mid-run, as not every file system keeps their names.
func (f *Files) Catch() (notices []string, err error) {
	last := f.Tree
	if notices, err = f.Take(); err != nil || !f.rebooted || InPlace(f.ws, f.agent) {
		return notices, err
	}
	f.rebooted = false
	changes, err := snapshot.Changes(f.Store, f.Tree, last)
	if err != nil {
		return nil, err
	}
	var emptied []snapshot.Change
	for _, change := range changes {
		if (change.From.Hash.String() == emptyBlob || change.From.Hash.IsZero() && f.Crashed) && change.To.Mode.IsFile() {
			emptied = append(emptied, change)
		}
	}
	more, err := f.apply(emptied)
	return append(notices, more...), err
}

const emptyBlob = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"

// Restore makes the folder hold a tree in place of its last snapshot, all or
// nothing. Ignored files stay.
func (f *Files) Restore(tree gitstore.Hash) (notices []string, err error) {
	changes, err := snapshot.Changes(f.Store, f.Tree, tree)
	if err != nil {
		return nil, err
	}
	return f.apply(changes)
}

func (f *Files) apply(changes []snapshot.Change) (notices []string, err error) {
	if err := snapshot.Apply(f.Dir, changes, stored(f.Store)); err != nil {
		return nil, err
	}
	return f.Take()
}

func stored(store *gitstore.Store) func(snapshot.Change) ([]byte, error) {
	return func(change snapshot.Change) ([]byte, error) { return store.Blob(change.To.Hash) }
}
