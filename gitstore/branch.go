package gitstore

import (
	"cmp"
	"os"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Branch appends commits to a ref. Commits are made in memory; Publish and
// Sync take them to the disk, in order. After an error the ref stays at its
// last good commit, and the Branch is of no more use. It is for one goroutine
// at a time.
type Branch struct {
	store *Store
	name  string
	tree  *Tree
	batch *Batch
	tip   Hash
	last  *publication
}

// gatherTime is how long Publish holds commits back, so that those which follow at
// once share their syncs.
const gatherTime = 5 * time.Millisecond

// publication is one move of the ref. Several may write their objects at once,
// but each waits for the one before it to finish before it moves the ref.
type publication struct {
	tip      Hash
	previous *publication
	// batch goes to whoever comes first: the one who writes it, or the next publication.
	batch      atomic.Pointer[Batch]
	overtaken  atomic.Bool
	done       chan struct{}
	onDisk     Hash // the ref's value once done
	err        error
	dirIsSaved bool
}

// Branch goes on from the commit that a ref holds.
func (s *Store) Branch(name string, tip Commit) *Branch {
	branch := s.NewBranch(name, tip.Hash)
	branch.tree = s.Tree(tip.Tree)
	branch.last.onDisk = tip.Hash
	return branch
}

// NewBranch starts a ref that does not exist yet, with an empty tree. Its first
// commit's parent is given, or zero.
func (s *Store) NewBranch(name string, parent Hash) *Branch {
	start := &publication{tip: parent, done: make(chan struct{}), dirIsSaved: true}
	close(start.done)
	return &Branch{store: s, name: name, tree: s.Tree(Hash{}), batch: s.NewBatch(), tip: parent, last: start}
}

// Tree is the next commit's tree, to edit.
func (b *Branch) Tree() *Tree { return b.tree }

// Put sets a file of the next commit.
func (b *Branch) Put(path string, content []byte) error {
	return b.tree.Set(path, filemode.Regular, b.batch.Blob(content))
}

// Tip is the last commit, whether or not it is on the disk yet.
func (b *Branch) Tip() Hash { return b.tip }

// Commit commits the tree as it stands.
func (b *Branch) Commit(message string) {
	b.tip = b.batch.Commit(b.tree.Write(b.batch), b.tip, message)
}

// Publish has the commits so far taken to the disk soon, and does not wait.
func (b *Branch) Publish() {
	if b.tip != b.last.tip {
		next := b.nextPublication()
		time.AfterFunc(gatherTime, func() { b.write(next) })
	}
}

// Sync returns once the ref durably names the last commit.
func (b *Branch) Sync() error {
	if b.tip != b.last.tip {
		b.nextPublication()
	}
	b.write(b.last)
	<-b.last.done
	if b.last.err == nil && !b.last.dirIsSaved {
		b.last.dirIsSaved, b.last.err = true, b.store.syncRef(b.name)
	}
	return b.last.err
}

// nextPublication takes the place of the last one, if that has not begun.
func (b *Branch) nextPublication() *publication {
	next := &publication{tip: b.tip, previous: b.last, done: make(chan struct{})}
	if waiting := b.last.batch.Swap(nil); waiting != nil {
		b.batch.absorb(waiting)
		next.previous = b.last.previous
	}
	next.previous.overtaken.Store(true)
	next.batch.Store(b.batch)
	b.batch, b.last = b.store.NewBatch(), next
	return next
}

// write carries out a publication, unless somebody else has its batch.
func (b *Branch) write(next *publication) {
	batch := next.batch.Swap(nil)
	if batch == nil {
		return
	}
	defer close(next.done)
	value, err := batch.flushWithRef(next.tip)
	previous := next.previous
	<-previous.done
	next.previous, next.onDisk, next.err = nil, previous.onDisk, cmp.Or(previous.err, err)
	if next.err != nil || next.overtaken.Load() {
		_ = os.Remove(value) // a later move covers this one, or none may follow
		return
	}
	if next.err = b.store.installRef(b.name, next.onDisk, value); next.err == nil {
		next.onDisk = next.tip
	}
}

// Tag moves another ref from old to the last commit, ahead of the branch's
// first Publish or Sync.
func (b *Branch) Tag(name string, old Hash) error { return b.batch.Publish(name, old, b.tip) }
