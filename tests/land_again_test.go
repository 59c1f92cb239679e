package tests

import "testing"

func TestALandingBuildsOnTheOneBefore(t *testing.T) {
	t.Parallel()
	w := newProject(t, aProject)
	w.agentDoes("fix", "echo 21 >>a; echo draft >draft")
	w.sh("cd app; git merge -q $(lernie land . fix)")
	w.goesOnTo("fix", "echo 22 >>a; rm draft")
	w.sh("cd app; git merge -q $(lernie land . fix); git branch -qd lernie/fix")
	equal(t, "the files", w.sh("cd app; tail -2 a; ls"), "21\n22\na\nb\nsrc")

	// With the branch gone, the user's HEAD has the last landing.
	w.goesOnTo("fix", "echo 23 >>a")
	w.sh("cd app; lernie gc; git merge -q --ff-only $(lernie land . fix); git fsck --strict")
	equal(t, "the commits", w.sh("git -C app rev-list --count HEAD"), "4")

	w.goesOnTo("fix", "echo 24 >>a")
	w.sh("git -C app worktree add -q ../review lernie/fix")
	w.fails(1, []string{"land", "app", "fix"}, "is checked out in", "--branch")
	w.sh("git -C app worktree remove ../review; git -C app branch -f lernie/fix HEAD~3")
	w.fails(1, []string{"land", "app", "fix"}, "lernie/fix exists", "other work")
	w.ok("land", "app", "fix", "--apply")
	equal(t, "the file", w.sh("tail -2 app/a"), "23\n24")
	w.fsck()
}

func TestApplyBringsWhatTheFilesLack(t *testing.T) {
	t.Parallel()
	w := newProject(t, aProject)
	w.agentDoes("fix", "echo 21 >>a; echo theirs >b; echo more >>src/c; echo draft >draft")
	w.ok("land", "app", "fix", "--apply")
	// The user keeps two changes, reworks one and discards one.
	w.sh("cd app; echo reworked >b; git checkout src/c")
	w.goesOnTo("fix", "echo 22 >>a; rm draft")
	w.ok("land", "app", "fix", "--apply")
	equal(t, "the files", w.sh("cd app; tail -2 a; cat b src/c; ls"), "21\n22\nreworked\nc\nmore\na\nb\nsrc")

	w.goesOnTo("fix", "echo again >b")
	w.fails(1, []string{"land", "app", "fix", "--apply"}, "conflict", "in b;")
}
