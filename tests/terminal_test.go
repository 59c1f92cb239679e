package tests

import (
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"lernie/schemas"
	"lernie/tests/mock"
)

// console is a program on a real terminal of its own.
type console struct {
	*command
	master *os.File
	closed chan struct{}

	mu    sync.Mutex
	shown []byte
}

// onTerminal starts a program as the leader of a new terminal's session.
func (w *world) onTerminal(program string, args ...string) *console {
	w.t.Helper()
	blocking, tty, err := pty.Open()
	check(w.t, err)
	defer blocking.Close()
	defer tty.Close()
	// Only a descriptor that does not block can be closed during a read.
	syscall.ForkLock.RLock()
	fd, err := syscall.Dup(int(blocking.Fd()))
	syscall.CloseOnExec(fd)
	syscall.ForkLock.RUnlock()
	check(w.t, err)
	check(w.t, syscall.SetNonblock(fd, true))
	c := &console{master: os.NewFile(uintptr(fd), "terminal"), closed: make(chan struct{})}
	w.t.Cleanup(c.hangUp)

	cmd := w.Command(program, args...)
	cmd.Env = append([]string{"TERM=xterm", "PS1=$ "}, cmd.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	c.command = w.launch(cmd)
	go func() {
		defer close(c.closed)
		for buffer := make([]byte, 4096); ; {
			n, err := c.master.Read(buffer)
			c.mu.Lock()
			c.shown = append(c.shown, buffer[:n]...)
			c.mu.Unlock()
			if err != nil {
				return
			}
		}
	}()
	return c
}

func (c *console) press(keys string) {
	c.w.t.Helper()
	_, err := c.master.WriteString(keys)
	check(c.w.t, err)
}

func (c *console) screen() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.shown)
}

func (c *console) shows(text string) {
	c.w.t.Helper()
	c.w.until("the terminal to show "+text, func() bool { return strings.Contains(c.screen(), text) })
}

// finalScreen waits for the program to exit with the status, and returns all that it showed.
func (c *console) finalScreen(status int) string {
	c.w.t.Helper()
	c.exits(status)
	<-c.closed
	return c.screen()
}

func (c *console) hangUp() { c.master.Close() }

func TestCtrlCTwiceStopsWithNoSurvivor(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	terminal := w.onTerminal(w.Binary, "prompt", "ws", "run: "+escapers)
	w.awaitEscapers()
	daemon := w.process("sleep 301")
	terminal.press("\x03")
	w.until("SIGTERM to reach the daemon", func() bool { return runState(daemon) == "" })
	terminal.press("\x03")
	contains(t, terminal.finalScreen(130), "stopped during step 1: bash (Ctrl-C)")
	w.noSurvivor()
	equal(t, "the state", w.status("@").State, schemas.Stopped)
}

func TestCtrlCReachesARunInsideAScript(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	terminal := w.onTerminal("bash", "-c", `lernie prompt ws "run: sleep 300"; echo "status $?"`)
	w.process("sleep 300")
	terminal.press("\x03")
	contains(t, terminal.finalScreen(0), "status 130")
	w.noSurvivor()
}

func TestHangupStopsARunButNotADetachedOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	terminal := w.onTerminal("bash", "-c", `lernie prompt ws --name away --detach "run: sleep 300"; exec lernie prompt ws --name here "run: $0"`, escapers)
	w.awaitEscapers()
	detached := w.process("sleep 300")
	terminal.hangUp()
	terminal.exits(129)
	equal(t, "the detail", w.status("here").Detail, "during step 1: bash (hangup)")
	equal(t, "whether the detached run's tool lives", lives(detached), true)
	w.ok("stop", "ws", "away")
	w.noSurvivor()
}

func TestCtrlZFreezesTheWholeRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	shell := w.onTerminal("bash", "--norc", "--noprofile", "-i")
	shell.press("lernie prompt ws 'run: (setsid sleep 301 &); sleep 300'\n")
	processes := []int{w.process("sleep 300"), w.process("sleep 301"), w.process("lernie _executor")}
	allIn := func(state string) func() bool {
		return func() bool {
			return runState(processes[0])+runState(processes[1])+runState(processes[2]) == strings.Repeat(state, 3)
		}
	}
	shell.press("\x1a")
	shell.shows("Stopped")
	w.until("the run to freeze", allIn("T"))
	shell.press("fg\n")
	w.until("the run to thaw", allIn("S"))

	shell.press("\x1a")
	w.until("the shell to take the terminal back", func() bool { return strings.Count(shell.screen(), "Stopped") == 2 })
	w.ok("stop", "ws", "@")
	shell.press("fg; exit $?\n")
	contains(t, shell.finalScreen(0), "stopped during step 1: bash")
	w.noSurvivor()
}

func TestAToolCannotAskThePersonAtTheTerminal(t *testing.T) {
	t.Parallel()
	w := newWorld(t, mock.Turns(mock.Bash(`read -r phrase </dev/tty || echo "no terminal"; echo "stdin has $(wc -c) bytes"`), mock.Say("finished")))
	terminal := w.onTerminal(w.Binary, "prompt", "ws", "go")
	terminal.press("hunter2\n")
	equal(t, "the times that the answer is shown", strings.Count(terminal.finalScreen(0), "finished"), 1)
	contains(t, w.lastRequest().Latest(), "no terminal", "stdin has 0 bytes")
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	t.Parallel()
	const nasty = "a\x1b]0;title\x07b\x1b[2Jc\u009b31md\x08e\x7ff\u202eg"
	w := newWorld(t, mock.Sequence(
		mock.Reply{Thinking: nasty, Text: nasty, Calls: mock.Bash("printf '%s\\x9b' '" + nasty + "'; false").Calls},
		mock.Reply{Status: 529, Text: nasty, Header: map[string][]string{"Retry-After": {"0.01"}}},
		mock.Say(nasty),
		mock.Reply{Status: 400, Text: nasty},
		mock.Stall()))
	w.configure("souls/worker.md", nasty)
	screen := w.onTerminal("bash", "-c", `
		lernie prompt ws "$0"; lernie wait ws @; lernie wait ws @ --json
		lernie message ws @ "$0"; lernie status ws @
		lernie resume ws @ --detach; lernie stop ws @ --reason "$0"
		for json in "" --json; do
			lernie show ws @ $json; lernie ls ws $json; lernie status ws @ $json; lernie config ws souls/worker.md $json
		done
		lernie show ws @ --request 2; lernie status ws "$0"; lernie ls "$0"; lernie "$0"; lernie ls "--$0"; true`, nasty).finalScreen(0)
	contains(t, screen, `a\x1b]0;title\x07b`, `a\u001b]0;title\u0007b`)
	own := regexp.MustCompile(`\x1b\[(0|1|2|31)m|\r\x1b\[K`)
	lacks(t, own.ReplaceAllString(screen, ""), "\x1b", "\x07", "\x08", "\x7f", "\x9b")
	lacks(t, w.git("log", "--format=%B", "--all"), "\x1b", "\x07", "\u009b")
}
