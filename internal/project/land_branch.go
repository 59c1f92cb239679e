package project

import (
	"cmp"
	"context"
	"fmt"
	"strings"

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
	changes, err := snapshot.Changes(l.store, l.head.Tree, tree)
	if err != nil {
		return landed, err
	}
	landed.Paths = pathsOf(changes)
	if existing := l.commit(ctx, ref); !existing.IsZero() {
		landed.Commit = existing.String()
		return landed, l.checkSameLanding(ctx, landed, tree)
	}
	if current, _ := l.git.Run(ctx, "symbolic-ref", "--quiet", "HEAD"); current == ref {
		return landed, fmt.Errorf("%s is the branch that you are on; choose another with --branch, or use --apply", landed.Branch)
	}
	if landed.Commit, err = l.send(ctx, tree, request.Message); err != nil {
		return landed, err
	}
	if _, err = l.git.Run(ctx, "update-ref", "-m", "lernie land", ref, landed.Commit, ""); err != nil {
		err = fmt.Errorf("make the branch %s: %w; choose another with --branch", landed.Branch, err)
	}
	return landed, err
}

func (l *landing) needsUncommitted(paths []string) error {
	remedy := "merge it into your files with `" + l.ws.Command("land", l.label()) + " --apply`"
	if InPlace(l.Agent) {
		remedy = "it is in your files already, so commit it from there"
	}
	return &ConflictError{paths, fmt.Sprintf("the work of agent %s builds on changes that were not committed when it started, in %s; %s", l.label(), nameSome(paths), remedy)}
}

func (l *landing) trailer() string { return "Lernie-Agent: " + l.Agent.ID }

// checkSameLanding lets a landing be repeated, and never moves a branch.
func (l *landing) checkSameLanding(ctx context.Context, landed Landed, tree gitstore.Hash) error {
	commit, err := l.git.Run(ctx, "cat-file", "commit", landed.Commit)
	own := strings.Contains(commit, "\n"+l.trailer())
	if err != nil || own && strings.HasPrefix(commit, "tree "+orEmpty(tree).String()) {
		return err
	}
	holds := "other work"
	if own {
		holds = "an earlier landing of this agent"
	}
	return fmt.Errorf("the branch %s exists, and holds %s; name a new one with --branch, or delete it with `git branch -D %s`", landed.Branch, holds, text.Quote(landed.Branch))
}

// send makes the commit in the workspace, under the user's identity, and then
// copies what the project lacks of it.
func (l *landing) send(ctx context.Context, tree gitstore.Hash, message string) (commit string, err error) {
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
	if !l.head.Hash.IsZero() {
		args = append(args, "-p", l.head.Hash.String())
	}
	name, err := l.storing().Set("i18n.commitEncoding=UTF-8").Feed(ctx, []byte(message+"\n\n"+l.trailer()+"\n"), args...)
	if err != nil {
		return "", err
	}
	// The user may have rebased the parent away, and git dropped it.
	wanted := name
	if parent := l.head.Hash; !parent.IsZero() && !l.commit(ctx, parent.String()).IsZero() {
		wanted = fmt.Appendf(name, "^%s\n", parent)
	}
	pack, err := git.Own(l.store.Dir()).Feed(ctx, wanted, "pack-objects", "--quiet", "--revs", "--stdout")
	if err == nil {
		_, err = l.git.Feed(ctx, pack, "unpack-objects", "-q")
	}
	return strings.TrimSpace(string(name)), err
}
