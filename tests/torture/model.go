package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"

	"lernie/tests/mock"
)

const rootGoal = "root"

// A token names one call or one message. The model issues each once, so any
// second trace of it is lernie's doing.
var tokens = regexp.MustCompile(`\b(call|mail)-\d+\b`)

var (
	childGoals = regexp.MustCompile(`child-\d+`)
	blanks     = regexp.MustCompile(`\[TODO: .*\]`)
)

// model plays every agent of a trial. Each has a plan, of which a request takes
// the next reply; one that a fault cuts off is not given again.
type model struct {
	witness string

	mu     sync.Mutex
	plans  map[string][]mock.Reply // by goal
	issued int
	// steps counts the requests that a step budget bounds.
	steps  int
	alarms []*alarm
}

// alarm rings after a number of requests, from anyone or only from children.
type alarm struct {
	left     int
	children bool
	ring     chan struct{}
}

func newModel(dice *rand.Rand, witness string) *model {
	m := &model{witness: witness, plans: map[string][]mock.Reply{}}
	m.plan(dice, rootGoal, 0)
	return m
}

func (m *model) plan(dice *rand.Rand, goal string, depth int) {
	var replies []mock.Reply
	for range max(3-2*depth, 1) + dice.IntN(2) {
		var reply mock.Reply
		for range 1 + dice.IntN(2) {
			reply.Calls = append(reply.Calls, m.call(dice, depth))
		}
		if dice.IntN(8) == 0 {
			reply.Usage = &mock.Usage{Input: 190_000, Output: 5} // calls for a compaction
		}
		replies = append(replies, reply)
	}
	m.plans[goal] = replies
}

func (m *model) call(dice *rand.Rand, depth int) mock.Call {
	switch roll := dice.IntN(20); {
	case roll < 5-2*depth && len(m.plans) < 3:
		goal := m.token("child")
		m.plan(dice, goal, depth+1)
		return use("dispatch", map[string]string{"goal": goal})
	case roll < 7 && depth > 0:
		return use("message", map[string]string{"to": "parent", "text": m.token("mail")})
	case roll == 7:
		return use("ask", map[string]string{"question": "which?"})
	case roll > 15:
		token := m.token("call")
		return use("write_file", map[string]string{"path": token, "content": token + "\n"})
	}
	token := m.token("call")
	script := fmt.Sprintf("echo %s >>%q; echo %[1]s >%[1]s", token, m.witness)
	return use("bash", map[string]string{"command": script + []string{"", "; sleep 0.02", "; sleep 0.02", "; (setsid sleep 600 &)", "; sleep 600 &"}[dice.IntN(5)]})
}

func use(tool string, input map[string]string) mock.Call {
	encoded, _ := json.Marshal(input) // strings always encode
	return mock.Call{Name: tool, Input: string(encoded)}
}

func (m *model) token(kind string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.issued++
	return fmt.Sprint(kind, "-", m.issued)
}

// after returns a channel that closes once n more requests have come.
func (m *model) after(n int, children bool) <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	set := &alarm{n, children, make(chan struct{})}
	if m.alarms = append(m.alarms, set); n == 0 {
		close(set.ring)
	}
	return set.ring
}

// left counts the replies that are planned for the root, and for its descendants.
func (m *model) left() (root, children int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for goal, replies := range m.plans {
		if goal != rootGoal {
			children += len(replies)
		}
	}
	return len(m.plans[rootGoal]), children
}

func (m *model) reply(request *mock.Request) mock.Reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, alarm := range m.alarms {
		if !alarm.children || childGoals.MatchString(request.Goal()) {
			if alarm.left--; alarm.left == 0 {
				close(alarm.ring)
			}
		}
	}
	if len(request.Tools) == 0 {
		return mock.Say("a summary")
	}
	m.steps++
	goal, latest := cmp.Or(childGoals.FindString(request.Goal()), request.Goal()), request.Latest()
	if strings.HasPrefix(goal, "Handoff: ") {
		if goal = rootGoal; len(request.Said()) == 1 {
			return mock.Say("HANDOFF VERIFIED")
		}
	}
	if at := strings.LastIndex(latest, "# Handoff packet"); at >= 0 && strings.Contains(latest, "Pause your work") && !strings.Contains(latest[at:], "The handoff is off") {
		return filledPacket(latest[at:])
	}
	if replies := m.plans[goal]; len(replies) > 0 {
		m.plans[goal] = replies[1:]
		return replies[0]
	}
	return mock.Say("finished")
}

func filledPacket(template string) mock.Reply {
	template, _, _ = strings.Cut(template, "</message>")
	before, status, _ := strings.Cut(template, "Goal status: ")
	_, after, _ := strings.Cut(status, "\n")
	return mock.Say(blanks.ReplaceAllString(before+"Goal status: active\n"+after, "go on"))
}
