package main

import (
	"bufio"
	"bytes"
	"strings"
	"time"

	"lernie/tests/mock"
)

func init() { scenarios["stream"] = stream }

// textStream is an Anthropic stream of a given size, in deltas of a few words.
func textStream(size int) string {
	event := func(data string) string { return "event: e\ndata: " + data + "\n\n" }
	delta := "event: content_block_delta\n" +
		`data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"the quick brown fox jumps over "}}` + "\n\n"
	return event(`{"type":"message_start","message":{}}`) +
		event(`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`) +
		strings.Repeat(delta, size/len(delta)) +
		event(`{"type":"content_block_stop","index":0}`) + event(`{"type":"message_stop"}`)
}

func stream(l *lab) {
	const megabytes = 20
	l.fresh(mock.Turns(mock.Reply{Body: textStream(megabytes * 1e6)}))
	l.atLeast("a stream of small deltas, request to exit", medianOf(5, func() float64 {
		answer := l.lernie("prompt", "ws", "go")
		requests := l.model.Requests()
		expect(len(answer) > megabytes*1e5, "the answer is not whole")
		return megabytes / time.Since(requests[len(requests)-1].Arrived).Seconds()
	}), 20, "MB/s")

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
