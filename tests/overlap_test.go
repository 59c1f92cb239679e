package tests

import (
	"strings"
	"syscall"
	"testing"

	"lernie/internal/project"
	"lernie/tests/mock"
)

// overlap is an agent in the model call of step 2, which step 1's commits overlap.
type overlap struct {
	*world
	run    *command
	id     string
	answer chan struct{}
}

func newOverlap(t *testing.T) *overlap {
	t.Helper()
	o := &overlap{world: newProject(t, aProject), answer: make(chan struct{})}
	o.model.Play(func(request *mock.Request) mock.Reply {
		reply := stepByStep(request)
		if request.Turn() == 1 && len(request.Said()) == 1 {
			reply.After = o.answer
		}
		return reply
	})
	o.run = o.start("prompt", "app", "--name", "x", "do: echo one >b; echo written")
	o.id = o.run.agent()
	o.request(1)
	o.until("the result's commit", func() bool { return strings.Contains(o.status("x").Detail, "result") })
	return o
}

// holdBackResult puts the branch where it is while the result is on its way to the disk.
func (o *overlap) holdBackResult() (arrive func()) {
	ref := "refs/heads/agents/" + o.id
	tip := o.git("rev-parse", ref)
	o.git("update-ref", ref, tip+"^")
	return func() { o.git("update-ref", ref, tip) }
}

func (o *overlap) finish() {
	close(o.answer)
	o.run.exits(0)
}

func (o *overlap) crash() {
	o.send(o.executor(o.id), syscall.SIGKILL)
	o.run.wait()
}

func TestAStepKeepsItsDiffDuringTheNextModelCall(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*overlap){"answered": (*overlap).finish, "crashed": (*overlap).crash} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOverlap(t)
			checkDiffs := func() {
				contains(t, o.ok("diff", "app", "x", "--step", "1").stdout, "-b\n+one\n")
				equal(t, "the diff of the model call", o.ok("diff", "app", "x", "--step", "2").stdout, "")
			}
			checkDiffs()
			end(o)
			checkDiffs()
		})
	}
}

func TestReadersWaitForAResultThatIsOnItsWay(t *testing.T) {
	t.Parallel()
	o := newOverlap(t)
	arrive := o.holdBackResult()
	latest, named := o.start("fork", "app", "x", "--json"), o.start("fork", "app", "x", "--at", "1")
	rebuilt := o.start("show", "app", "x", "--request", "2")
	for range 3 {
		contains(t, o.ok("diff", "app", "x").stdout, "+one\n") // needs no result, and so does not wait
	}
	arrive()
	equal(t, "the latest step that had ended", parse[project.Forked](t, latest.exits(0).stdout).Step, 1)
	contains(t, o.ok("diff", "app", strings.TrimSpace(named.exits(0).stdout)).stdout, "+one\n")
	equal(t, "the rebuilt request", rebuilt.exits(0).stdout, string(o.request(1).Raw)+"\n")
	o.finish()
}

func TestAResultThatWasCaughtOnItsWayStaysInItsStep(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*overlap){
		"a crash": func(o *overlap) {
			o.crash()
			o.fails(1, []string{"show", "app", "x", "--request", "2"}, "crashed", "lernie resume")
			o.ok("resume", "app", "x")
		},
		"a commit that fails": func(o *overlap) {
			close(o.answer) // and the branch is not where the executor left it
			o.run.exits(1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOverlap(t)
			o.holdBackResult()
			end(o)
			equal(t, "the rebuilt request", o.ok("show", "app", "x", "--request", "2").stdout, string(o.request(1).Raw)+"\n")
			contains(t, o.ok("diff", "app", "x", "--step", "1").stdout, "-b\n+one\n")
			o.ok("fork", "app", "x", "--at", "1", "do: cat b")
			equal(t, "the fork's file", o.lastOutput(), "one")
			contains(t, o.lastRequest().Results()[0].Text, "written")
		})
	}
}

func TestAReminderIsCommittedBeforeItIsSent(t *testing.T) {
	t.Parallel()
	answer := make(chan struct{})
	full := mock.Bash("true")
	full.Usage = &mock.Usage{Input: 75_000, Output: 5}
	w := newWorld(t, mock.Turns(full, mock.Reply{Text: "done", After: answer}))
	w.tellWindow(100_000)
	run := w.start("prompt", "ws", "go")
	sent := string(w.request(1).Raw)
	contains(t, sent, "Context health")
	equal(t, "the rebuilt request", w.ok("show", "ws", run.agent(), "--request", "2").stdout, sent+"\n")
	close(answer)
	run.exits(0)
}
