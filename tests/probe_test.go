package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"lernie/schemas"
)

// workFile is the path of a file in an agent's working folder.
func (w *world) workFile(id, name string) string { return filepath.Join(w.ws, "agents", id, name) }

// awaitPath waits until something has the name.
func (w *world) awaitPath(name string) {
	w.t.Helper()
	w.until(name, func() bool { return w.exists(name) })
}

func (w *world) streamPath(id string, step int) string {
	return fmt.Sprintf("%s/steps/%s/%03d/response.json", w.ws, id, step)
}

// lastStreamed returns the type of the last line of a step's stream, or "".
func (w *world) lastStreamed(id string, step int) (last string) {
	w.t.Helper()
	for line := range strings.Lines(w.read(w.streamPath(id, step))) {
		last = parse[struct{ Type string }](w.t, line).Type
	}
	return last
}

// recordedOutcome reads outcome.json with git.
func (w *world) recordedOutcome(id string) schemas.Outcome {
	w.t.Helper()
	return parse[schemas.Outcome](w.t, w.git("show", "agents/"+id+":outcome.json"))
}

// listing names all that is in the workspace, and the values of its refs.
func (w *world) listing() string {
	w.t.Helper()
	return w.sh(`cd '` + w.ws + `'; find . | sort; git -C repo.git for-each-ref`)
}

// send signals one process of this machine.
func (w *world) send(pid int, signal syscall.Signal) {
	w.t.Helper()
	if pid <= 1 {
		w.t.Fatalf("%d is no process of this test", pid)
	}
	check(w.t, syscall.Kill(pid, signal))
}

// awaitRest waits until a process has acted on the signals that it was sent: two
// looks find every thread asleep, and none has run between them.
func (w *world) awaitRest(pid int) {
	w.t.Helper()
	var before []string
	w.until("the process to rest", func() bool {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
		var now []string
		for _, thread := range threads {
			status, _ := os.ReadFile(thread) // one that has ended fails the count
			now = append(now, threadActivity.FindAllString(string(status), -1)...)
		}
		rests := slices.Equal(now, before) && timesSaid(now, "State:\tS") == len(threads)
		before = now
		return rests
	})
}

var threadActivity = regexp.MustCompile(`State:\t.|ctxt_switches:\t\d+`)

// awaitSilence waits until nothing is alive on the machine.
func (w *world) awaitSilence() {
	w.t.Helper()
	w.until("every process to end", func() bool { return len(w.Processes()) == 0 })
}

// runState returns the kernel's letter for a process, such as S, T or Z, or "".
func runState(pid int) string {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return ""
	}
	return string(stat[strings.LastIndexByte(string(stat), ')')+2])
}

// lives reports whether a process has a thread that is not dead.
func lives(pid int) bool {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	state := runState(pid)
	return len(threads) > 1 || state != "" && state != "Z" && state != "X"
}

// timesSaid counts the texts that equal want.
func timesSaid(texts []string, want string) (times int) {
	for _, text := range texts {
		if text == want {
			times++
		}
	}
	return times
}
