package tests

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"lernie/schemas"
	"lernie/tests/mock"
)

var (
	raceSeed  = flag.Uint64("race-seed", 5, "the seed of the race on a tree")
	raceMoves = flag.Int("race-moves", 60, "how many moves the race on a tree makes")
)

// restless makes agents that dispatch, work and answer, until calm is set.
func restless(calm *atomic.Bool) mock.Script {
	return func(request *mock.Request) mock.Reply {
		switch {
		case calm.Load():
		case request.Turn() == 0 && goalOf(request) != "leaf":
			return mock.Use("dispatch", `{"goal":"leaf"}`)
		case request.Turn()%2 == 0:
			return mock.Bash(fmt.Sprintf("(setsid sleep 341 &); echo > file%d; sleep 0.0%d", request.N, request.N%10))
		}
		return mock.Say("done for now")
	}
}

func TestMessagesStopsDispatchesAndKillsRaceOnOneTree(t *testing.T) {
	t.Parallel()
	random, calm := rand.New(rand.NewPCG(*raceSeed, 0)), new(atomic.Bool)
	w := newWorld(t, restless(calm))
	root := w.detach("root")
	type sent struct {
		*command
		to, text string
	}
	var messages []sent
	var others []*command
	for move := range *raceMoves {
		time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
		agents := strings.Fields(w.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/agents"))
		agent := agents[random.IntN(len(agents))]
		switch luck := random.IntN(20); {
		case luck < 10:
			text := fmt.Sprint("message ", move)
			messages = append(messages, sent{w.start("message", "ws", agent, "--detach", text), agent, text})
		case luck < 13:
			others = append(others, w.start("stop", "ws", agent, "--grace", "50ms"))
		case luck < 15:
			others = append(others, w.start("dispatch", "ws", agent, "branch"))
		default:
			w.killOne(random)
		}
	}
	for _, message := range messages {
		message.wait()
	}
	for _, other := range others {
		other.wait()
	}
	calm.Store(true)
	w.ok("stop", "ws", root)
	w.ok("scan", "ws")
	w.awaitSilence()
	w.fsck()

	statuses := parse[[]schemas.Status](t, w.ok("ls", "ws", "--json").stdout)
	received := w.received(statuses)
	for _, message := range messages {
		var texts []string
		for _, mail := range received[message.to] {
			texts = append(texts, mail.Text)
		}
		// One whose command was killed may have come, but not twice.
		if times := timesSaid(texts, message.text); times > 1 || times == 0 && message.wait().status == 0 {
			t.Errorf("%s came %d times; its command said %+v", message.text, times, message.wait())
		}
	}
	for _, status := range statuses {
		if status.Parent != "" {
			w.checkOneResultEachRun(status, received[status.Parent])
		}
	}
}

// killOne kills an executor or a detached front, if any is alive.
func (w *world) killOne(random *rand.Rand) {
	var pids []int
	for _, process := range w.Processes() {
		if strings.HasPrefix(process.Command, "lernie _") && process.PID > 1 {
			pids = append(pids, process.PID)
		}
	}
	if len(pids) > 0 {
		_ = syscall.Kill(pids[random.IntN(len(pids))], syscall.SIGKILL) // it may have ended
	}
}

// received returns each idle agent's mail, delivered or not. A file that a crash
// left in the inbox after its delivery is the same mail.
func (w *world) received(agents []schemas.Status) map[string][]schemas.Mail {
	w.t.Helper()
	mail := map[string][]schemas.Mail{}
	for _, agent := range agents {
		mail[agent.ID] = w.mailOf(agent.ID)
	}
	scanned := parse[struct {
		Undelivered []struct {
			Agent string
			schemas.Mail
		}
	}](w.t, w.ok("scan", "ws", "--json").stdout)
	for _, waiting := range scanned.Undelivered {
		if !slices.ContainsFunc(mail[waiting.Agent], func(m schemas.Mail) bool { return m.ID == waiting.ID }) {
			mail[waiting.Agent] = append(mail[waiting.Agent], waiting.Mail)
		}
	}
	return mail
}

func (w *world) checkOneResultEachRun(child schemas.Status, received []schemas.Mail) {
	w.t.Helper()
	results, died, deaths := map[string]int{}, map[string]bool{}, 0
	for _, mail := range received {
		if mail.From == child.ID && mail.Epitaph != "" {
			results[mail.TerminalRef]++
		}
		if mail.From == child.ID && mail.Epitaph == schemas.EpitaphDied {
			died[mail.TerminalRef] = true
			deaths++
		}
	}
	ref := "agents/" + child.ID
	for _, terminal := range strings.Fields(w.git("log", "--format=%H", "--grep=^Lernie-Kind: outcome", ref) + " " + w.git("rev-parse", ref)) {
		if results[terminal] == 0 {
			w.t.Errorf("the run of %s that ended at %s has no result", child.ID, terminal)
		}
	}
	for terminal, times := range results {
		if times > 1 {
			w.t.Errorf("the run of %s that ended at %s has %d results", child.ID, terminal, times)
		}
	}
	if crashes := strings.Count(w.git("log", "--format=%s", ref), "cut short by a crash"); deaths < crashes {
		w.t.Errorf("%s crashed %d times, and its parent heard of %d", child.ID, crashes, deaths)
	}
	// A run that was reported dead never gets an outcome as well. One outcome may follow
	// another: a child that is woken can be stopped before it reads its mail.
	for line := range strings.Lines(w.git("log", "--format=%P", "--grep=^Lernie-Kind: outcome", ref)) {
		if died[strings.TrimSpace(line)] {
			w.t.Errorf("a run of %s has two results, the first at %s", child.ID, line)
		}
	}
}
