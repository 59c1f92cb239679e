package modify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"lernie/internal/git"
	"lernie/internal/project"
	"lernie/internal/text"
	"lernie/internal/workspace"
	"lernie/schemas"
)

// commit lands the change that passed. A landing that is repeated after a crash
// finds its own branch, and makes no second commit.
func (l *loop) commit(ctx context.Context) (err error) {
	if !l.Rules.DryRun && !l.fresh() {
		if err := l.land(ctx); err != nil {
			return err
		}
	}
	if l.Floor, err = l.prepared(*l.Accepted); err != nil {
		return err
	}
	l.Phase = finished
	return l.record("finished")
}

func (l *loop) land(ctx context.Context) error {
	ws, agent := l.run.Workspace(), l.run.Log().Agent
	if breaks, err := l.breaksHead(ctx); err != nil || breaks {
		return err
	}
	l.doing = "while the commit was made"
	request := project.LandRequest{Branch: cmp.Or(l.Rules.Branch, defaultBranch(agent)), Message: cmp.Or(l.Rules.Message, l.message())}
	if l.Commits > 0 {
		request.Branch += fmt.Sprint("-", l.Commits+1)
	}
	landed, err := project.LandFiles(context.WithoutCancel(ctx), ws, agent.ID, l.Accepted.hash(), request)
	if conflict, ok := errors.AsType[*project.ConflictError](err); ok {
		l.withhold("it builds on uncommitted changes in " + listed(conflict.Paths))
		return nil
	}
	if errors.Is(err, project.ErrNothingToLand) {
		l.Error = "the change passed, but git sees no difference in it, so there is nothing to commit; check the project's line endings and filters"
		return nil
	}
	if err != nil {
		return fmt.Errorf("the change passed, but is not committed: %w; then run `%s`", err, ws.Command("resume", agent.ID))
	}
	l.Branch, l.Commit, l.Changed = landed.Branch, landed.Commit, landed.Paths
	return nil
}

// withhold ends with a change that is good only on top of uncommitted work.
func (l *loop) withhold(why string) {
	agent := l.run.Log().Agent
	remedy := "merge it into your files with `" + l.run.Workspace().Command("land", workspace.Short(agent.ID)) + " --apply --force`"
	if agent.Parent != "" {
		remedy = "it goes into the files of the agent that asked for it"
	}
	l.Error = "the change passed, but is not committed, because " + why + "; " + remedy
}

// breaksHead checks the very tree that would be committed, if uncommitted work
// made that another than the one which passed. A failure counts against the
// change unless HEAD fails without it too.
func (l *loop) breaksHead(ctx context.Context) (bool, error) {
	head, err := l.headFiles()
	if err != nil || head == l.Origin {
		return false, err
	}
	alone, conflicts, err := project.Merge(ctx, l.store(), l.Origin.hash(), head.hash(), l.Accepted.hash())
	if err != nil || len(conflicts) > 0 {
		return false, err // the landing names them
	}
	l.doing = "during the check of the commit"
	l.say("running the check again without the uncommitted changes, which the commit will not hold")
	found, err := l.checkOn(ctx, tree(alone), "commit")
	if err != nil || !found.failed() {
		return false, err
	}
	before, err := l.checkOn(ctx, head, "head")
	switch {
	case err != nil:
		return false, err
	case before.failed():
		l.warn("the check passes only with the uncommitted changes, which the commit does not hold; HEAD fails it too")
		return false, nil
	}
	l.withhold("without the uncommitted changes it makes the check fail (" + found.Problem + ")")
	return true, nil
}

func (l *loop) headFiles() (tree, error) {
	head := l.run.Log().Agent.Project.Head
	if head == "" {
		return tree{}, nil
	}
	commit, err := l.store().Commit(plumbing.NewHash(head))
	if commit.Tree.String() == git.EmptyTree {
		return tree{}, err
	}
	return tree(commit.Tree), err
}

// checkOn runs the check on another variant of Origin. The ignore rules stay, or
// what they hide would be taken for the check's by-products, and deleted.
func (l *loop) checkOn(ctx context.Context, files tree, name string) (found verdict, err error) {
	changes, err := l.changes(l.Origin, files)
	if err == nil {
		files, err = l.overlay(l.Start, slices.DeleteFunc(changes, isIgnoreFile))
	}
	if err = cmp.Or(err, l.takeBench(ctx)); err != nil {
		return found, err
	}
	_, err = l.guarded(ctx, *l.Accepted, "check the "+name+" by itself", func() (err error) {
		if _, err = l.put(ctx, files); err == nil {
			found, err = l.runCheck(ctx, name)
		}
		return err
	})
	return found, err
}

func defaultBranch(agent schemas.Agent) string {
	return "lernie/" + cmp.Or(agent.Name, workspace.Short(agent.ID))
}

// message has the instruction in its body, unless the subject holds all of it.
func (l *loop) message() string {
	instruction := strings.TrimSpace(strings.ReplaceAll(l.instruction(), "\x00", ""))
	first, _, _ := strings.Cut(strings.TrimLeft(instruction, "# \t\r\n"), "\n")
	subject := cmp.Or(text.Line(first, 72), "Make a checked change")
	if subject == instruction {
		instruction = ""
	} else {
		instruction = text.Safe(clip(instruction, 4<<10)) + "\n\n"
	}
	return subject + "\n\n" + instruction + "Checked with: " + text.Line(l.Rules.Check, 400)
}
