package executor

import (
	"lernie/gitstore"
	"lernie/schemas"
)

// startingFiles is what a new agent starts with.
type startingFiles struct {
	project schemas.Project
	files   gitstore.Hash
}

// planFiles settles what a new agent starts with, before the agent exists.
func (r *run) planFiles() (startingFiles, error) { return startingFiles{}, nil }

// instructions returns what the given files add to the system prompt.
func (r *run) instructions(gitstore.Hash) (string, error) { return "", nil }
