package tests

import (
	"testing"

	"lernie/schemas"
	"lernie/tests/mock"
)

func TestDeleteKeepsAChildsWorkUnlessItWasMerged(t *testing.T) {
	t.Parallel()
	w := newProject(t, aProject)
	w.model.Play(cast{
		"lead":  {dispatching("clean"), mock.Bash("echo ours >b"), mock.Say("over")},
		"clean": {mock.Bash("echo new >new"), mock.Say("over")},
		"boss":  {dispatching("one", "two"), mock.Say("over")},
		"one":   {mock.Bash("echo 1 >b"), mock.Say("over")},
		"two":   {mock.Bash("echo 2 >b"), mock.Say("over")},
	}.script)
	w.ok("prompt", "app", "--name", "lead", "lead")
	w.ok("delete", "app", "clean")

	w.ok("prompt", "app", "--name", "boss", "boss")
	contains(t, w.heard("boss"), "conflict")
	w.ok("land", "app", "boss")
	w.fails(1, []string{"delete", "app", "boss"}, "not landed", "--force")
	w.ok("land", "app", "one")
	w.ok("land", "app", "two")
	w.ok("delete", "app", "boss")
}

func TestAParentHearsOfAWaitingChildThatWasDeleted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cast{
		"lead": {dispatching("kid"), mock.Say("over")},
		"kid":  {mock.Use("ask", `{"question":"which?"}`)},
	}.script)
	w.start("prompt", "ws", "--name", "lead", "lead").exits(3)
	w.ok("delete", "ws", "kid")
	w.ok("resume", "ws", "lead")
	contains(t, w.heard("lead"), `Result of your child kid ("kid"): stopped.`, "deleted")
	equal(t, "the state", w.status("lead").State, schemas.Done)
}

func TestAForkIsToldWhichResultsWillNotCome(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cast{"lead": {dispatching("kid"), mock.Say("over")}, "kid": {mock.Say("over")}}.script)
	w.ok("prompt", "ws", "--name", "lead", "lead")
	w.ok("fork", "ws", "lead", "--at", "1", "go on")
	contains(t, w.heard("lead"), "No result and no files will come from "+w.status("kid").ID)
	w.ok("fork", "ws", "lead", "go on")
	lacks(t, w.heard("lead"), "No result")
}

func TestTheForkOfAPlanWaitsForItsOwnSignOff(t *testing.T) {
	t.Parallel()
	w := newWorld(t, mock.Turns(mock.Say("the plan"), mock.Bash("touch made"), mock.Say("over")))
	w.start("prompt", "ws", "--name", "first", "--plan", "go").exits(3)
	w.ok("fork", "ws", "first", "--name", "second")
	contains(t, w.ok("status", "ws", "second").stdout, "waiting", "the plan")
	w.ok("approve", "ws", "second")
	equal(t, "the file is there", w.exists(w.workFile(w.status("second").ID, "made")), true)
	equal(t, "the original's state", w.status("first").State, schemas.Waiting)
}

func TestRefusalsSayWhatTheirReaderCanDo(t *testing.T) {
	t.Parallel()
	w := newProject(t, aProject)
	w.agentDoes("fix", "echo 1 >b")
	w.ok("land", "app", "fix")
	w.goesOnTo("fix", "echo 2 >b")
	w.ok("land", "app", "fix", "--branch", "second")
	w.fails(1, []string{"land", "app", "fix"}, "another landing of this agent", "--branch")
	w.fails(2, []string{"land", "app", "fix", "--apply", "--branch", "b"}, "--apply and --branch do not go together")

	w.model.Play(mock.Turns(dispatching("fix"), mock.Say("over")))
	w.ok("prompt", "app", "lead")
	refusal := w.lastRequest().Results()[0].Text
	contains(t, refusal, `"fix" is taken`, "give none")
	lacks(t, refusal, "lernie message")
}
