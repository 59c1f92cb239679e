package tests

import (
	"strings"
	"syscall"

	"lernie/schemas"
	"lernie/tests/mock"
)

const goOn = "Go on."

// everyPart plays the agents of populate, and answers goOn for any of them.
func everyPart(request *mock.Request) mock.Reply {
	looks := mock.Bash("cat notes.txt")
	looks.Thinking = "The notes first."
	parts := cast{
		"done": {
			mock.Bash("echo one >notes.txt; printf '#!/bin/sh\\necho ran\\n' >run.sh; chmod +x run.sh; ln -s notes.txt link; rm b"),
			mock.Bash("echo two >>notes.txt"), looks, mock.Say("The notes are written."),
		},
		"compacted": {mock.Bash("seq 1000"), mock.Bash("seq 2000"), mock.Bash("seq 1500"), mock.Bash("echo counted >count"), mock.Say("Counted.")},
		"stopped":   {mock.Bash("echo half >work; sleep 601")},
		"crashed":   {mock.Bash("echo half >work"), mock.Bash("sleep 602"), mock.Say("Recovered.")},
		"failed":    {{Status: 400, Text: "the model is retired"}},
		"exhausted": {mock.Bash("echo more >>work")},
		"planning":  {mock.Say("The plan: paint the door.")},
		"gated":     {mock.Bash("echo approved >gate"), mock.Say("It ran.")},
		"parent":    {dispatching("left", "right"), mock.Say("Both have reported.")},
		"left":      {mock.Bash("echo left >left"), mock.Say("The left is done.")},
		"right":     {mock.Bash("echo right >right"), mock.Say("The right is done.")},
	}
	switch {
	case isCompaction(request):
		return mock.Say("It counted to 2000.")
	case strings.Contains(strings.Join(request.Said(), "\n"), goOn):
		return mock.Say("Gone on.")
	case parts[goalOf(request)] != nil:
		return parts.script(request)
	}
	return relayRace{}.script(request)
}

// populate makes the project "app" and the workspace "ws", with an agent in
// every state that lasts. Each is named as its goal.
func (w *world) populate() {
	w.t.Helper()
	w.write(w.Home+"/.gitconfig", "[user]\nname = The User\nemail = user@localhost\n")
	w.sh(aProject)
	w.ws = strings.TrimSpace(w.ok("new", "app").stdout)
	w.ok("config", w.ws, "workflow.yaml", "--config", "careful", "--from", w.fileWith("approve: [bash]\n"))
	start := func(name string, flags ...string) *command {
		return w.start(append([]string{"prompt", w.ws, "--name", name, name}, flags...)...)
	}

	start("done").exits(0)
	w.ok("fork", w.ws, "done", "--at", "1", "--name", "forked")
	start("compacted").exits(0)
	w.ok("compact", w.ws, "compacted")
	w.ok("message", w.ws, "compacted", "What did you do?")
	start("failed").exits(1)
	start("exhausted", "--max-steps", "2").exits(4)
	start("planning", "--plan").exits(3)
	start("gated", "--config", "careful").exits(3)
	start("parent").exits(0)
	start("archived").exits(0)
	w.ok("handoff", "start", w.ws, "archived")

	running := start("stopped")
	w.process("sleep 601")
	w.ok("message", w.ws, "stopped", "This waits in the inbox.")
	w.ok("stop", w.ws, "stopped", "--reason", "enough for today")
	running.exits(0)

	running = start("crashed")
	w.process("sleep 602")
	check(w.t, syscall.Kill(w.executor(running.agent()), syscall.SIGKILL))
	running.wait()
	equal(w.t, "the state after SIGKILL", w.status("crashed").State, schemas.Crashed)
}

func (w *world) fileWith(content string) string {
	w.write("given", content)
	return w.path("given")
}
