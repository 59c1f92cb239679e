package executor

import (
	"context"
	"os"

	"lernie/gitstore"
	"lernie/schemas"
)

// workingFiles is the state of the agent's folder during a run.
type workingFiles struct{}

// startingFiles is what a new agent starts with.
type startingFiles struct {
	project schemas.Project
	files   gitstore.Hash
}

// planFiles settles what a new agent starts with, before the agent exists.
func (r *run) planFiles() (startingFiles, error) { return startingFiles{}, nil }

// instructions returns what the given files add to the system prompt.
func (r *run) instructions(gitstore.Hash) (string, error) { return "", nil }

// filesDir is where the agent's tools work.
func (r *run) filesDir() string { return r.ws.FilesDir(r.id) }

// recoverFiles commits what a crashed run left in the folder.
func (r *run) recoverFiles() error { return nil }

// openFiles begins to ready the agent's folder, once the branch is open.
func (r *run) openFiles(context.Context) error { return nil }

// awaitFiles returns once a tool can work in the folder.
func (r *run) awaitFiles(context.Context) error { return os.MkdirAll(r.filesDir(), 0o700) }

// snapshotFiles begins a snapshot after a step's last call, and does not wait.
func (r *run) snapshotFiles() {}

// commitFiles commits the snapshot that was begun, if it found a change.
func (r *run) commitFiles() error { return nil }

// quietFiles waits for the git processes that work on the folder, ahead of the
// run's last sweep.
func (r *run) quietFiles() {}

// closeFiles commits the folder as the run leaves it, after the last sweep.
func (r *run) closeFiles() error { return nil }
