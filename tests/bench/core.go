package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"

	"lernie/tests/mock"
)

// The best peers' figures, from which the targets derive.
const (
	codexPingMS = 170
	piStepMS    = 9.0
	piPeakMiB   = 168
	rustStopMS  = 57
)

func init() {
	scenarios["ping"] = ping
	scenarios["steps"] = stepGap
	scenarios["stop"] = stop
}

func ping(l *lab) {
	l.fresh(mock.Turns(mock.Say("pong")))
	l.atMost("prompt ping, start to exit", medianOf(60, func() float64 {
		return timed(func() { expect(l.lernie("prompt", "ws", "ping") == "pong", "the answer is not pong") })
	}), 0.15*codexPingMS, "ms")
	l.note("  --version, start to exit", medianOf(60, func() float64 { return timed(func() { l.lernie("--version") }) }), "ms")
}

// echoes is a model that runs `echo hi` for some steps, and then calls last.
func echoes(steps int, last func()) mock.Script {
	return func(request *mock.Request) mock.Reply {
		if request.Turn() < steps {
			return mock.Bash("echo hi")
		}
		last()
		return mock.Say("done")
	}
}

func stepGap(l *lab) {
	var late, peaks []float64
	for range 5 {
		l.fresh(echoes(200, func() { peaks = append(peaks, l.peakMiB()) }))
		l.lernie("prompt", "ws", "go")
		requests := l.model.Requests()
		results := requests[200].Results()
		expect(len(results) == 200 && results[199].Text == "hi\n", "the tool did not run 200 times")
		late = append(late, gaps(requests)[180:]...)
	}
	l.atMost("reply to next request, steps 181-200", median(late), 0.7*piStepMS, "ms")
	l.note("  floor: bash -c 'echo hi' and one round trip", l.floor(), "ms")
	l.atMost("peak RSS of the process tree, 200 steps", median(peaks), 0.25*piPeakMiB, "MiB")
}

func (l *lab) floor() float64 {
	return medianOf(200, func() float64 {
		return timed(func() {
			output(l.Command("bash", "-c", "echo hi"))
			response, err := http.Post(l.model.URL+"/floor", "application/json", strings.NewReader("{}"))
			must(err)
			defer response.Body.Close()
			_, err = io.Copy(io.Discard, response.Body)
			must(err)
		})
	})
}

func stop(l *lab) {
	l.fresh(mock.Turns(mock.Bash("sleep 300")))
	inTool := func() bool { return len(l.alive("sleep 300")) == 1 }
	l.atMost("lernie stop in a tool, start to exit", medianOf(30, func() float64 {
		id := l.lernie("prompt", "ws", "--detach", "go")
		l.until("the tool", inTool)
		took := timed(func() { l.lernie("stop", "ws", id) })
		expect(len(l.Processes()) == 0, fmt.Sprint("survivors: ", l.Processes()))
		return took
	}), 0.5*rustStopMS, "ms")
	l.note("SIGTERM to exit, in a tool", medianOf(30, func() float64 {
		run := l.Lernie("prompt", "ws", "go")
		must(run.Start())
		l.until("the tool", inTool)
		return timed(func() {
			must(run.Process.Signal(syscall.SIGTERM))
			must(run.Wait())
		})
	}), "ms")
}
