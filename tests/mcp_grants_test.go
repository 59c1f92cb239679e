package tests

import (
	"strings"
	"testing"

	"lernie/schemas"
	"lernie/tests/mock"
)

func TestGrantsNameAServerOrOneOfItsTools(t *testing.T) {
	t.Parallel()
	w := mcpWorld(t, "", mock.Turns(mcpCalls("srv__count"), mock.Say("pong")))
	w.configure("providers.yaml", "roles: {worker: {tools: [bash]}}")
	w.ok("prompt", "ws", "ping")
	equal(t, "whether the server started", w.exists(w.Home+"/starts"), false)

	w.configure("providers.yaml", "roles: {worker: {tools: [srv__echo, srv__cuont]}}")
	contains(t, w.ok("prompt", "ws", "ping").stderr, "srv__cuont", `did you mean "srv__count"`)
	equal(t, "the tools", strings.Join(w.lastRequest().Tools, " "), "srv__echo")
	contains(t, w.lastRequest().Latest(), "not available")

	for _, whole := range []string{"srv", "srv__*"} {
		w.configure("providers.yaml", "roles: {worker: {tools: ["+whole+"]}}")
		w.ok("prompt", "ws", "ping")
		equal(t, "the result", w.lastRequest().Latest(), "call 1")
	}
}

func TestAnMCPCallWaitsForItsSignOff(t *testing.T) {
	t.Parallel()
	for _, named := range []string{"srv", "srv__sh"} {
		t.Run(named, func(t *testing.T) {
			t.Parallel()
			w := mcpWorld(t, "approve: ["+named+"]", mock.Turns(mcpCalls("srv__sh touch ran"), mock.Say("pong")))
			id := w.start("prompt", "ws", "ping").exits(3).agent()
			w.noSurvivor()
			equal(t, "whether it ran", w.exists(w.workFile(id, "ran")), false)
			w.ok("approve", "ws", id)
			w.until("the end", func() bool { return w.status(id).State == schemas.Done })
			equal(t, "whether it ran", w.exists(w.workFile(id, "ran")), true)
		})
	}
}
