package project

import (
	"context"
	"fmt"
	"strings"

	"lernie/gitstore"
	"lernie/internal/git"
	"lernie/internal/text"
	"lernie/internal/transcript"
	"lernie/internal/workspace"
)

// LandFiles is how an agent's own executor commits a snapshot on a branch of the
// project. Unlike Land, it does not look at the folder.
func LandFiles(ctx context.Context, ws *workspace.Workspace, id string, files gitstore.Hash, request LandRequest) (landed Landed, err error) {
	w := &work{ws: ws, running: true, files: files}
	if w.tip, err = ws.Tip(id); err != nil {
		return landed, err
	}
	if w.Head, err = transcript.ReadHead(w.tip, ws.Store.Tree(w.tip.Tree)); err != nil {
		return landed, err
	}
	l, err := prepareLanding(ctx, w, gitstore.Commit{})
	if err != nil {
		return landed, err
	}
	if landed, err = l.commitBranch(ctx, request); err != nil {
		return landed, err
	}
	ws.Store.BreakLock(landedRef(id))
	return landed, l.markLanded(landedOnBranch)
}

// CheckLanding refuses now what would later keep a new branch from being made.
func CheckLanding(ctx context.Context, dir, branch string) error {
	repo, ref := git.Users(dir), "refs/heads/"+branch
	if _, found := workspace.FindRepository(dir); !found {
		return fmt.Errorf("the project is no longer at %s; give its new path in place of the workspace's", dir)
	}
	if _, err := repo.Run(ctx, "check-ref-format", ref); err != nil || strings.HasPrefix(branch, "-") || branch == "HEAD" {
		return fmt.Errorf("%.80q is not a valid name for a branch; choose another with --branch", branch)
	}
	branches, err := repo.Run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
	if err != nil {
		return err
	}
	for other := range strings.SplitSeq(branches, "\n") {
		if strings.HasPrefix(branch+"/", other+"/") || strings.HasPrefix(other, branch+"/") {
			return fmt.Errorf("the branch %s exists, so %s cannot be made; choose another with --branch", text.Quote(other), text.Quote(branch))
		}
	}
	if _, err := repo.Run(ctx, "var", "GIT_COMMITTER_IDENT"); err != nil {
		return fmt.Errorf("git does not know who you are in %s; set user.name and user.email with `git config`", dir)
	}
	return nil
}
