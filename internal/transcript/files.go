package transcript

import (
	"fmt"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"lernie/gitstore"
)

const filesDir = "files"

// FilesIn returns the snapshot in the tree of an agent's commit. It is zero if
// the agent has no files.
func FilesIn(tree *gitstore.Tree) gitstore.Hash {
	entry, _ := tree.Entry(filesDir) // whoever read the commit has read this tree
	return entry.Hash
}

// Files returns the last snapshot.
func (w *Writer) Files() gitstore.Hash { return FilesIn(w.branch.Tree()) }

// SetFiles commits a snapshot, whose objects must be durable already.
func (w *Writer) SetFiles(tree gitstore.Hash, summary string) {
	w.fail(w.branch.Tree().Set(filesDir, filemode.Dir, tree))
	w.commit(KindFiles, fmt.Sprintf("step %d: files: %s", w.Steps, summary))
}
