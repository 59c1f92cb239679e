package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"lernie/tests/mock"
	"lernie/tests/rig"
)

// lab is one scenario's means: a machine with a workspace "ws", and a model.
type lab struct {
	*rig.Machine
	model *mock.Server

	binary, root string
	table        io.Writer
}

// fresh replaces the machine and the model with new ones.
func (l *lab) fresh(script mock.Script) {
	l.close()
	dir, err := os.MkdirTemp(l.root, "machine-")
	must(err)
	l.Machine, err = rig.New(l.binary, dir)
	must(err)
	l.model = mock.Start(script)
	must(l.UseMock(l.model.URL))
	l.lernie("new", "ws")
	syscall.Sync() // what came before must not be written out on lernie's time
}

func (l *lab) close() {
	if l.model != nil {
		_ = l.Lernie("stop", "ws", "--all", "--grace", "0s").Run() // after a failure, some may be running
		l.model.Close()
		l.model = nil
	}
}

// lernie runs a command that must succeed, and returns its trimmed stdout.
func (l *lab) lernie(args ...string) string { return output(l.Lernie(args...)) }

func output(cmd *exec.Cmd) string {
	stdout, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%.200q: %w: %s", cmd.Args, err, exit.Stderr)
	}
	must(err)
	return strings.TrimSpace(string(stdout))
}

// until waits for evidence, outside the time that is measured.
func (l *lab) until(what string, happened func() bool) {
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			must(errors.New("gave up waiting for " + what))
		}
	}
}

// alive returns the machine's processes whose command line starts with the words.
func (l *lab) alive(command string) []rig.Process {
	return slices.DeleteFunc(l.Processes(), func(p rig.Process) bool { return !strings.HasPrefix(p.Command, command) })
}

func expect(truth bool, otherwise string) {
	if !truth {
		must(errors.New(otherwise))
	}
}

// note reports a figure that has no target.
func (l *lab) note(what string, value float64, unit string) {
	fmt.Fprintf(l.table, "%s\t%.2f %s\t\t\n", what, value, unit)
}

// atMost and atLeast report a figure beside its target.
func (l *lab) atMost(what string, value, target float64, unit string) {
	l.judge(what, value, unit, fmt.Sprintf("at most %.4g", target), value <= target)
}

func (l *lab) atLeast(what string, value, target float64, unit string) {
	l.judge(what, value, unit, fmt.Sprintf("at least %.4g", target), value >= target)
}

func (l *lab) judge(what string, value float64, unit, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
	}
	fmt.Fprintf(l.table, "%s\t%.2f %s\t%s %s\t%s\n", what, value, unit, target, unit, verdict)
}

func ms(duration time.Duration) float64 { return float64(duration) / float64(time.Millisecond) }

// timed returns how many milliseconds work took.
func timed(work func()) float64 {
	start := time.Now()
	work()
	return ms(time.Since(start))
}

// medianOf takes a measurement n times, after one to warm up.
func medianOf(n int, measure func() float64) float64 {
	measure()
	samples := make([]float64, n)
	for i := range samples {
		samples[i] = measure()
	}
	return median(samples)
}

func median(samples []float64) float64 {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

// gaps returns the milliseconds from each reply to the next request.
func gaps(requests []*mock.Request) (between []float64) {
	for i, request := range requests[1:] {
		between = append(between, ms(request.Arrived.Sub(requests[i].Answered())))
	}
	return between
}

// peakMiB adds up the highest resident size of each live process of the machine.
func (l *lab) peakMiB() (total float64) {
	for _, process := range l.Processes() {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID))
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		var kib float64
		_, _ = fmt.Sscan(rest, &kib) // a process that has ended adds nothing
		total += kib / 1024
	}
	return total
}
