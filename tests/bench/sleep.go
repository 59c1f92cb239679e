package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"lernie/schemas"
	"lernie/tests/mock"
)

func init() {
	scenarios["sleep"] = sleepCycle
	scenarios["harvest"] = harvest
}

func sleepCycle(l *lab) {
	const tasks, jobs, latency, rule = 200, 4, 100 * time.Millisecond, "Repeat the word."
	l.fresh(func(request *mock.Request) mock.Reply {
		time.Sleep(latency)
		switch {
		case strings.Contains(request.System, "You are the optimizer"):
			return mock.Say(`[{"op":"add","content":"` + rule + `"}]`)
		case strings.Contains(request.System, rule):
			return mock.Say(request.Goal())
		}
		return mock.Say("no idea")
	})
	file := schemas.TasksFile{Format: schemas.TasksFormat, Reviewed: true}
	for i := range tasks {
		word := fmt.Sprint("word", i)
		file.Tasks = append(file.Tasks, schemas.Task{ID: word, Intent: word, Kind: schemas.ReferenceExact, Reference: word})
	}
	content, err := json.Marshal(file)
	must(err)
	must(os.WriteFile(filepath.Join(l.Dir, "tasks.json"), content, 0o600))
	var printed string
	took := timed(func() { printed = l.lernie("sleep", "ws", "--tasks-file", "tasks.json", "--json") })
	var report schemas.SleepReport
	must(json.Unmarshal([]byte(printed), &report))
	calls := len(l.model.Requests())
	expect(report.Accepted && calls == tasks+1+report.ValidationTasks, "the cycle did not accept the rule in one call a replay")
	l.atMost("sleep on 200 tasks, over model time / jobs", took/(ms(latency)*float64(calls)/jobs), 1.2, "x")
	l.note("  start to exit", took, "ms")
}

// harvest reads conversations of ten steps, as real runs left them. Every fifth has a correction.
func harvest(l *lab) {
	const conversations, steps = 1000, 10
	l.fresh(func(request *mock.Request) mock.Reply {
		if request.Turn() < steps-1 {
			// Equal steps would share their objects, and be read from a cache.
			return mock.Use("read_file", fmt.Sprintf(`{"path":"%s/%d"}`, request.Goal(), request.Turn()))
		}
		return mock.Say("done with " + request.Goal())
	})
	var runs errgroup.Group
	runs.SetLimit(4)
	for i := range conversations {
		runs.Go(func() error {
			name := fmt.Sprint("job", i)
			if err := l.Lernie("prompt", "ws", "--name", name, name).Run(); err != nil || i%5 != 0 {
				return err
			}
			return l.Lernie("message", "ws", name, "No, use pnpm instead").Run()
		})
	}
	must(runs.Wait())
	measure := func() float64 {
		return timed(func() {
			said, err := l.Lernie("sleep", "tasks", "ws").CombinedOutput()
			must(err)
			expect(strings.Contains(string(said), "40 tasks, after harvesting 1000 conversations"), "the harvest missed conversations")
		})
	}
	l.atMost("harvest 1,000 conversations of 10 steps", medianOf(3, measure), 2000, "ms")
	l.lernie("gc", "ws")
	l.atMost("  the same, packed", medianOf(3, measure), 2000, "ms")
}
