package tests

import (
	"os"
	"testing"

	"lernie/schemas"
)

// pongAdapter answers unless it is told to hang.
const pongAdapter = `#!/bin/bash
cat > request.json
echo "warming up" >&2
if [ -e hang ]; then (setsid sleep 301 &); trap '' TERM; sleep 302; fi
cat <<'END'
{"type":"message_start","v":1}
{"type":"content_start","index":0,"kind":{"text":{}}}
{"type":"content_delta","index":0,"delta":{"text_delta":"pong"}}
{"type":"content_stop","index":0}
{"type":"finish","reason":"stop"}
{"type":"end"}
END
`

func TestAnAdapterIsStoppedAsAToolIs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.write("adapter", pongAdapter)
	w.sh("install adapter home/lernie/adapter && touch home/lernie/hang")
	check(t, w.SetModels("providers:\n  own: {protocol: exec, command: [./adapter]}\n"))
	id := w.detach("--model", "own/small", "ping")
	w.process("sleep 301")
	w.process("sleep 302")
	w.ok("stop", "ws", id, "--grace", "10ms")
	w.noSurvivor()
	equal(t, "the state", w.status(id).State, schemas.Stopped)
	lacks(t, w.read("ws/steps/"+id+"/001/response.json"), `"end"`)

	check(t, os.Remove(w.path("home/lernie/hang")))
	equal(t, "the answer", w.ok("resume", "ws", id).stdout, "pong\n")
	contains(t, w.read("home/lernie/request.json"), `"model":"small"`, `"name":"bash"`, `{"role":"user","content":[{"type":"text","text":"ping"}`)
	contains(t, w.read("ws/steps/"+id+"/002/response.json"), `{"type":"stderr","message":"warming up\n"}`)
}
