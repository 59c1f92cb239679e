package project

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"lernie/gitstore"
	"lernie/internal/git"
	"lernie/internal/packet"
	"lernie/internal/snapshot"
	"lernie/internal/text"
)

// commitBranch adds objects and one ref to the project, and touches nothing else.
func (l *landing) commitBranch(ctx context.Context, request LandRequest) (Landed, error) {
	landed := Landed{Project: l.Dir, Branch: cmp.Or(request.Branch, "lernie/"+l.label())}
	ref := "refs/heads/" + landed.Branch
	if _, err := l.git.Run(ctx, "check-ref-format", ref); err != nil || strings.HasPrefix(landed.Branch, "-") || landed.Branch == "HEAD" {
		return landed, fmt.Errorf("%.80q is not a valid name for a branch; choose another with --branch", landed.Branch)
	}
	tree, conflicts, err := Merge(ctx, l.store, l.before, l.head.Tree, l.after)
	if len(conflicts) == 0 && err == nil && tree == l.head.Tree {
		conflicts = l.paths // all that it did was undo uncommitted work
	}
	if len(conflicts) > 0 {
		return landed, l.needsUncommitted(conflicts)
	}
	if err != nil {
		return landed, err
	}
	existing := l.commit(ctx, ref)
	parent, err := l.parentFor(ctx, existing)
	if err != nil {
		return landed, err
	}
	if landed.Paths, err = l.changedSince(parent, tree); err != nil {
		return landed, err
	}
	extends := !existing.IsZero() && existing == l.earlier.Parent && parent.Tree != tree
	if !existing.IsZero() && !extends {
		landed.Commit = existing.String()
		return landed, l.checkSameLanding(ctx, landed, tree)
	}
	if err := l.checkNotCheckedOut(ctx, landed.Branch); err != nil {
		return landed, err
	}
	if landed.Commit = parent.Hash.String(); parent.Tree != tree {
		if landed.Commit, err = l.send(ctx, tree, parent.Hash, request.Message); err != nil {
			return landed, err
		}
	}
	l.made = plumbing.NewHash(landed.Commit)
	old := ""
	if extends {
		old = existing.String()
	}
	if _, err = l.git.Run(ctx, "update-ref", "-m", "lernie land", ref, landed.Commit, old); err != nil {
		err = fmt.Errorf("make the branch %s: %w; choose another with --branch", landed.Branch, err)
	}
	return landed, err
}

// parentFor returns the last landing's commit if the branch ends in it or the user
// has merged it, since a sibling of that would conflict with it. Otherwise it
// returns the HEAD that the agent started from.
func (l *landing) parentFor(ctx context.Context, branch gitstore.Hash) (gitstore.Commit, error) {
	if last := l.earlier.Parent; !last.IsZero() && (last == branch || branch.IsZero() && l.earlierIsMerged(ctx)) {
		commit, err := l.store.Commit(last)
		commit.Tree = treeNamed(commit.Tree.String())
		return commit, err
	}
	return l.head, nil
}

// changedSince gives a landing that is repeated all of the agent's paths.
func (l *landing) changedSince(parent gitstore.Commit, tree gitstore.Hash) ([]string, error) {
	if parent.Tree == tree {
		parent = l.head
	}
	changes, err := snapshot.Changes(l.store, parent.Tree, tree)
	return pathsOf(changes), err
}

func (l *landing) checkNotCheckedOut(ctx context.Context, branch string) error {
	ref := "refs/heads/" + branch
	if current, _ := l.git.Run(ctx, "symbolic-ref", "--quiet", "HEAD"); current == ref {
		return fmt.Errorf("%s is the branch that you are on; choose another with --branch, or use --apply", branch)
	}
	worktree, err := l.git.Run(ctx, "for-each-ref", "--format=%(worktreepath)", ref)
	if worktree = strings.TrimSpace(worktree); worktree != "" {
		return fmt.Errorf("%s is checked out in %s; choose another with --branch", branch, worktree)
	}
	return err
}

func (l *landing) needsUncommitted(paths []string) error {
	remedy := "merge it into your files with `" + l.ws.Command("land", l.label()) + " --apply`"
	if InPlace(l.ws, l.Agent) {
		remedy = "it is in your files already, so commit it from there"
	}
	return &ConflictError{paths, fmt.Sprintf("the work of agent %s builds on changes that were not committed when it started, in %s; %s", l.label(), nameSome(paths), remedy)}
}

func (l *landing) trailer() string { return "Lernie-Agent: " + l.Agent.ID }

// checkSameLanding lets a landing be repeated.
func (l *landing) checkSameLanding(ctx context.Context, landed Landed, tree gitstore.Hash) error {
	commit, err := l.git.Run(ctx, "cat-file", "commit", landed.Commit)
	own := strings.Contains(commit, "\n"+l.trailer())
	if err != nil || own && strings.HasPrefix(commit, "tree "+orEmpty(tree).String()) {
		return err
	}
	holds := "other work"
	if own {
		holds = "another landing of this agent"
	}
	return fmt.Errorf("the branch %s exists, and holds %s; name a new one with --branch, or delete it with `git branch -D %s`", landed.Branch, holds, text.Quote(landed.Branch))
}

// send makes the commit in the workspace, under the user's identity, and then
// copies what the project lacks of it.
func (l *landing) send(ctx context.Context, tree, parent gitstore.Hash, message string) (commit string, err error) {
	if _, err := l.git.Run(ctx, "var", "GIT_COMMITTER_IDENT"); err != nil {
		return "", fmt.Errorf("git does not know who you are in %s; set user.name and user.email with `git config`, or use --apply", l.Dir)
	}
	if message = strings.TrimSpace(message); message == "" {
		goal, err := l.store.Tree(l.tip.Tree).File("goal.md")
		if err != nil {
			return "", err
		}
		first, _, _ := strings.Cut(strings.TrimLeft(string(goal), "# \t\r\n"), "\n")
		message = cmp.Or(text.Line(strings.TrimPrefix(first, packet.TitlePrefix), 72), "Work of agent "+l.label())
	}
	args := []string{"commit-tree", orEmpty(tree).String()}
	if !parent.IsZero() {
		args = append(args, "-p", parent.String())
	}
	name, err := l.storing().Set("i18n.commitEncoding=UTF-8").Feed(ctx, []byte(message+"\n\n"+l.trailer()+"\n"), args...)
	if err != nil {
		return "", err
	}
	// The user may have rebased the parent away, and git dropped it.
	wanted := name
	if !parent.IsZero() && !l.commit(ctx, parent.String()).IsZero() {
		wanted = fmt.Appendf(name, "^%s\n", parent)
	}
	pack, err := git.Own(l.store.Dir()).Feed(ctx, wanted, "pack-objects", "--quiet", "--revs", "--stdout")
	if err == nil {
		_, err = l.git.Feed(ctx, pack, "unpack-objects", "-q")
	}
	return strings.TrimSpace(string(name)), err
}
