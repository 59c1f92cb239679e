package tests

import (
	"testing"

	"lernie/schemas"
	"lernie/tests/mock"
)

func TestPromptStopAndGoOn(t *testing.T) {
	t.Parallel()
	scripts := map[string]mock.Script{"demo": nil, "anthropic": func(request *mock.Request) mock.Reply {
		if request.Latest() == "run: sleep 300" {
			return mock.Bash("sleep 300")
		}
		return mock.Say("pong")
	}}
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, script)
			equal(t, "the answer", w.ok("prompt", "ws", "ping").stdout, "pong\n")

			id := w.detach("run: sleep 300")
			w.process("sleep 300")
			w.ok("stop", "ws", id, "--reason", "wrong command")
			w.noSurvivor()
			equal(t, "the state", w.status(id).State, schemas.Stopped)
			contains(t, w.ok("show", "ws", id).stdout, "sleep 300", "stopped during step 1: bash", "wrong command")

			equal(t, "the answer", w.ok("message", "ws", id, "ping").stdout, "pong\n")
			w.fsck()
		})
	}
}
