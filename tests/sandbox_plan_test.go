package tests

import (
	"strings"
	"testing"

	"lernie/tests/mock"
)

func TestPlanningIsReadOnlyWithTheSandboxOff(t *testing.T) {
	t.Parallel()
	plan := func(w *world, calls ...string) []mock.Result {
		w.start("prompt", "ws", "--plan", strings.Join(calls, "\n")).exits(3)
		return w.lastRequest().Results()
	}
	// The second lies under a temp folder.
	worlds := []*world{fencedWorld(t), newWorld(t, obeyCalls)}
	for _, w := range worlds {
		w.configure("workflow.yaml", "sandbox: {mode: off}")
		results := plan(w, "rm $(mktemp) && touch $XDG_CACHE_HOME/a && ls ..",
			"touch a", "touch ../../repo.git/a", "touch ~/a", writeCall("a"), `edit_file {"path":"a","old":"a","new":"b"}`)
		allSucceed(t, results[0])
		allDenied(t, "until your plan is approved", results[1:4]...)
		allDenied(t, "not approved yet", results[4:]...)
	}

	loseLandlock(t)
	results := plan(worlds[0], "touch a", writeCall("a"), `read_file {"path":"."}`)
	allDenied(t, "approved", results[:2]...)
	equal(t, "the folder", results[2].Text, "[a folder of 0 names]")
}

func TestNoSignOffIsAskedForAWriteThatThePlanBars(t *testing.T) {
	t.Parallel()
	write := mock.Use("write_file", `{"path":"a","content":"a"}`)
	w := newWorld(t, mock.Turns(write, mock.Say("the plan"), write))
	w.configure("workflow.yaml", "approve: [write_file]")
	planned := w.start("prompt", "ws", "--plan", "go").exits(3)
	contains(t, planned.stderr, "not approved yet", "sign-off for its plan")
	contains(t, w.start("approve", "ws", "@").exits(3).stderr, "sign-off for write_file")
}
