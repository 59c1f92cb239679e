package gitstore

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

// Commit is a commit, seen along its first parent.
type Commit struct {
	Hash    Hash
	Tree    Hash
	Parent  Hash // zero for a root
	Time    time.Time
	Message string
}

// Commit reads a commit.
func (s *Store) Commit(hash Hash) (Commit, error) {
	data, err := s.read(hash, plumbing.CommitObject)
	if err != nil {
		return Commit{}, err
	}
	// go-git's decoder would bring OpenPGP along, and slow every start.
	headers, message, _ := strings.Cut(string(data), "\n\n")
	commit := Commit{Hash: hash, Message: message}
	for header := range strings.SplitSeq(headers, "\n") {
		switch key, value, _ := strings.Cut(header, " "); {
		case key == "tree" && plumbing.IsHash(value):
			commit.Tree = plumbing.NewHash(value)
		case key == "parent" && commit.Parent.IsZero():
			commit.Parent = plumbing.NewHash(value)
		case key == "committer":
			seconds, _, _ := strings.Cut(strings.TrimSpace(value[strings.LastIndexByte(value, '>')+1:]), " ")
			unix, _ := strconv.ParseInt(seconds, 10, 64) // git too reads a bad date as 1970
			commit.Time = time.Unix(unix, 0).UTC()
		}
	}
	if commit.Tree.IsZero() {
		return Commit{}, fmt.Errorf("commit %s in %s is damaged: it names no tree", hash, s.dir)
	}
	return commit, nil
}

// Commit adds a commit under lernie's own name. No git configuration bears on
// it. The parent is zero for a root.
func (b *Batch) Commit(tree, parent Hash, message string) Hash {
	data := fmt.Appendf(nil, "tree %s\n", tree)
	if !parent.IsZero() {
		data = fmt.Appendf(data, "parent %s\n", parent)
	}
	identity := fmt.Sprintf("lernie <lernie@localhost> %d +0000", time.Now().Unix())
	message = strings.TrimRight(strings.ReplaceAll(message, "\x00", ""), "\n")
	data = fmt.Appendf(data, "author %s\ncommitter %s\n\n%s\n", identity, identity, message)
	return b.add(plumbing.CommitObject, data)
}
