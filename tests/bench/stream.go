package main

import (
	"bufio"
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"lernie/tests/mock"
)

func init() { scenarios["stream"] = stream }

func stream(l *lab) {
	for _, protocol := range mock.Protocols {
		l.atLeast("a stream of small deltas, request to exit: "+protocol, l.streamRate(protocol), 20, "MB/s")
	}

	// The stream stays open, so the text cannot have come with the reply's end.
	l.fresh(mock.Turns(mock.Reply{Text: "first", Cut: mock.Silence}))
	l.atMost("first text, sent to shown", medianOf(30, func() float64 {
		run := l.Lernie("prompt", "ws", "--json", "go")
		stdout, err := run.StdoutPipe()
		must(err)
		must(run.Start())
		lines := bufio.NewScanner(stdout)
		for !bytes.Contains(lines.Bytes(), []byte(`"text":"first"`)) {
			expect(lines.Scan(), "the text was never shown")
		}
		requests := l.model.Requests()
		took := ms(time.Since(requests[len(requests)-1].Answered()))
		l.lernie("stop", "ws", "@")
		must(run.Wait())
		return took
	}), 5, "ms")
}

// streamRate returns the megabytes a second at which a long answer gets from the
// wire to stdout and a commit.
func (l *lab) streamRate(protocol string) float64 {
	const words, deltas = "the quick brown fox jumps over ", 120_000
	answer := strings.Repeat(words, deltas)
	// The first request shows what to write, which is then ready for the timed ones.
	var body atomic.Pointer[string]
	l.fresh(func(request *mock.Request) mock.Reply {
		if body.Load() == nil {
			body.Store(new(request.Stream(mock.Reply{Text: answer, Pieces: deltas})))
		}
		return mock.Reply{Body: *body.Load()}
	})
	must(l.SetModels(fmt.Sprintf("default: mock/m\nproviders:\n  mock: {protocol: %s, base_url: %q}\n", protocol, l.model.URL)))
	return medianOf(5, func() float64 {
		expect(l.lernie("prompt", "ws", "go") == strings.TrimSpace(answer), "the answer is not whole")
		requests := l.model.Requests()
		return float64(len(*body.Load())) / 1e6 / time.Since(requests[len(requests)-1].Arrived).Seconds()
	})
}
