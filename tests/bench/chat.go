package main

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/creack/pty"

	"lernie/tests/mock"
)

func init() { scenarios["chat"] = chat }

func chat(l *lab) {
	l.fresh(mock.Turns(mock.Say("pong")))
	l.note("chat: start to prompt", medianOf(20, func() float64 {
		began := time.Now()
		window := l.openChat()
		defer window.leave()
		return ms(time.Since(began))
	}), "ms")

	window := l.openChat()
	l.note("chat: a key, to its echo", medianOf(50, func() float64 {
		defer window.exchange("\x7f", "\x1b[?2026l")
		return timed(func() { window.exchange("¶", "¶") })
	}), "ms")
	l.note("chat: Enter to the request, in an open run", medianOf(30, func() float64 {
		began := time.Now()
		window.exchange("ping\r", "pong")
		requests := l.model.Requests()
		return ms(requests[len(requests)-1].Arrived.Sub(began))
	}), "ms")
	answer := strings.Repeat("the **quick** brown fox jumps over ", 30_000) + "FINISH"
	l.model.Play(mock.Turns(mock.Reply{Text: answer, Pieces: 30_000}))
	l.note("chat: a 1 MB answer in 30,000 deltas, drawn", timed(func() { window.exchange("go\r", "FINISH") }), "ms")
	window.leave()
}

type chatWindow struct {
	cmd    *exec.Cmd
	master *os.File
}

func (l *lab) openChat() chatWindow {
	cmd := l.Lernie("chat", "ws")
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
	must(err)
	window := chatWindow{cmd, master}
	window.exchange("", "context ")
	return window
}

// exchange types keys, and reads until the chat has sent the text.
func (c chatWindow) exchange(keys, awaited string) {
	_, err := c.master.WriteString(keys)
	must(err)
	for seen, buffer := []byte(nil), make([]byte, 4096); !bytes.Contains(seen, []byte(awaited)); {
		count, err := c.master.Read(buffer)
		must(err)
		seen = append(seen[max(len(seen)-len(awaited), 0):], buffer[:count]...)
	}
}

func (c chatWindow) leave() {
	c.exchange("\x04", "\x1b[?2004l")
	must(c.cmd.Wait())
	c.master.Close()
}
