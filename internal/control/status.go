// Package control is what an operator does to agents from outside their runs:
// look, wait and stop. It prints nothing, so every interface can share it.
package control

import (
	"cmp"
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"lernie/gitstore"
	"lernie/internal/family"
	"lernie/internal/health"
	"lernie/internal/inbox"
	"lernie/internal/text"
	"lernie/internal/transcript"
	"lernie/internal/workspace"
	"lernie/lockfd"
	"lernie/schemas"
	"lernie/steps"
)

// Status returns where an agent stands.
func Status(ws *workspace.Workspace, id string) (schemas.Status, error) {
	tip, running, err := look(ws, id, lockfd.Share)
	if err != nil {
		return schemas.Status{}, err
	}
	return statusAt(ws, id, tip, running)
}

// Wait blocks until an agent is not running, and returns its status and the
// commit at which the run ended. After a handoff it waits for the successor.
func Wait(ws *workspace.Workspace, id string) (schemas.Status, gitstore.Commit, error) {
	tip, _, err := look(ws, id, lockfd.AwaitShare)
	if err != nil {
		return schemas.Status{}, tip, err
	}
	status, err := statusAt(ws, id, tip, false)
	if successor := heir(ws, status); successor != "" {
		return Wait(ws, successor)
	}
	return status, tip, err
}

// look reads the tip while it keeps executors out. Otherwise a run that began
// between the two looks would pass for a crash.
func look(ws *workspace.Workspace, id string, share func(string) (*lockfd.Lock, error)) (tip gitstore.Commit, running bool, err error) {
	switch lock, err := share(ws.InboxDir(id)); {
	case err == nil:
		defer lock.Release()
	case errors.Is(err, lockfd.ErrHeld):
		running = true
	case !errors.Is(err, fs.ErrNotExist):
		return tip, false, err
	}
	tip, err = ws.Tip(id)
	return tip, running, err
}

func statusAt(ws *workspace.Workspace, id string, tip gitstore.Commit, running bool) (schemas.Status, error) {
	tree := ws.Store.Tree(tip.Tree)
	head, err := transcript.ReadHead(tip, tree)
	if err != nil {
		return schemas.Status{}, err
	}
	goal, err := tree.File("goal.md")
	if err != nil {
		return schemas.Status{}, err
	}
	queued, err := inbox.List(ws.InboxDir(id))
	agent := head.Agent
	status := schemas.Status{
		ID: id, Name: agent.Name, Parent: agent.Parent, Model: agent.Model, Steps: head.Steps, Usage: head.Spend,
		Context: contextOf(ws, family.Member{Head: head, Tree: tree}, running), Title: agent.Title, Predecessor: agent.Predecessor,
		Goal: text.Line(string(goal), 200), CreatedAt: agent.CreatedAt, Queued: len(queued),
	}
	if err == nil && (head.Outcome == nil || running || head.Outcome.State == schemas.Waiting) {
		status.Asking, err = asksOf(ws, family.Member{Head: head, Tree: tree})
	}
	if head.Outcome != nil && !running {
		status.State, status.Detail, status.Successor = head.Outcome.State, head.Outcome.Detail, head.Outcome.Successor
		return status, err
	}
	status.Steps = steps.Last(ws.StepsDir(id), head.Steps)
	subject, _, _ := strings.Cut(tip.Message, "\n")
	status.State, status.Detail = schemas.Crashed, "no outcome was recorded after "+subject
	if running {
		status.State, status.Detail = schemas.Running, subject
	}
	return status, err
}

func contextOf(ws *workspace.Workspace, agent family.Member, running bool) schemas.Context {
	signals := health.Of(agent.Agent, agent.ContextUsed, agent.Compactions)
	if agent.Asking != nil || running && agent.Kind == transcript.KindModel {
		signals.Unsafe = append(signals.Unsafe, "an open call")
	}
	if running {
		for child, err := range family.Children(ws, agent.Agent.ID, agent.Tree) {
			if err == nil && child.Outcome == nil {
				signals.Unsafe = append(signals.Unsafe, "a running child")
			}
		}
	}
	return schemas.Context{Used: signals.Used, Window: signals.Window, Compactions: signals.Compactions, Decision: string(health.Assess(signals).Decision)}
}

// asksOf returns the gates of an agent and its descendants. Only a child whose run
// is open or waiting can have any.
func asksOf(ws *workspace.Workspace, agent family.Member) (asks []schemas.Ask, err error) {
	if agent.Asking != nil {
		asks = append(asks, *agent.Asking)
	}
	for child, err := range family.Children(ws, agent.Agent.ID, agent.Tree) {
		var theirs []schemas.Ask
		if err == nil && (child.Outcome == nil || child.Outcome.State == schemas.Waiting) {
			theirs, err = asksOf(ws, child)
		}
		if asks = append(asks, theirs...); err != nil {
			return nil, err
		}
	}
	return asks, nil
}

// List returns every agent's status, oldest first. An agent that cannot be
// read is listed as failed, so that it hides no other.
func List(ws *workspace.Workspace) ([]schemas.Status, error) {
	ids, err := ws.IDs()
	if err != nil {
		return nil, err
	}
	statuses := make([]schemas.Status, len(ids))
	var readers errgroup.Group
	for first, stride := 0, runtime.GOMAXPROCS(0); first < stride; first++ {
		readers.Go(func() error {
			for i := first; i < len(ids); i += stride {
				status, err := Status(ws, ids[i])
				if err != nil {
					status = schemas.Status{ID: ids[i], State: schemas.Failed, Detail: err.Error()}
				}
				statuses[i] = status
			}
			return nil
		})
	}
	err = readers.Wait()
	slices.SortFunc(statuses, func(a, b schemas.Status) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	return statuses, err
}
