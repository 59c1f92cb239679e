package tests

import (
	"fmt"
	"strings"
	"testing"

	"lernie/tests/mock"
)

func TestAModifyKeepsItsRulesThroughCompactions(t *testing.T) {
	t.Parallel()
	w := modifying(t, pythonProject)
	work := toils(24, func(n int) mock.Reply {
		if n == 24 {
			return mock.Bash(addsSub)
		}
		return prints(2000)(n)
	})
	diagnosed := func(request *mock.Request) bool { return strings.Contains(string(request.Raw), theVerdict) }
	w.model.Play(windowed(7000, func(request *mock.Request) mock.Reply {
		switch {
		case isDiagnoser(request):
			return mock.Say(theVerdict)
		case isCompaction(request), diagnosed(request):
			return work(request)
		}
		return mock.Say("nothing to do")
	}))
	w.tellWindow(7000)
	w.committed(w.modify(0, "--allow", "src", "--retries", "0", "--cycles", "1"), "src/calc.py")
	equal(t, "whether it compacted twice", len(w.compactions()) >= 2, true)
	for _, request := range w.model.Requests() {
		if !isCompaction(request) {
			contains(t, string(request.Raw), pythonCheck, "inside src")
		}
	}
}

func TestTheDiagnoserHasNoToolThatTheWorkerLacks(t *testing.T) {
	t.Parallel()
	for roles, want := range map[string]string{
		"{worker: {tools: [read_file, write_file]}}":                 "read_file",
		"{worker: {tools: [search, srv__sh, srv__echo]}}":            "search srv__echo",
		"{worker: {tools: []}, diagnoser: {tools: [bash, srv__sh]}}": "bash srv__sh",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			w := modifying(t, pythonProject)
			w.model.Play(mock.Turns(mock.Say("nothing to do")))
			w.configure("workflow.yaml", fmt.Sprintf("mcp: {srv: {command: %s}}", serverCommand(t)))
			w.configure("providers.yaml", "roles: "+roles)
			w.modify(1, "--retries", "0", "--cycles", "1")
			equal(t, "whose request it is", isDiagnoser(w.request(1)), true)
			equal(t, "its tools", strings.Join(w.request(1).Tools, " "), want)
		})
	}
}
