package executor

import (
	"cmp"
	"errors"
	"fmt"
	"syscall"

	"lernie/internal/supervise"
	"lernie/schemas"
)

// work runs the loop and ends the run: sweep, commit the outcome, unlock.
func (r *run) work() schemas.Outcome {
	for err := r.openFiles(r.halt.asked); ; {
		if err == nil {
			err = r.loop(r.halt.asked)
		}
		outcome := r.outcomeOf(err)
		if outcome.State == schemas.Failed {
			for range r.log.OpenCalls() {
				r.log.AddResult(schemas.Text("not run: the run failed"), true)
			}
		}
		r.log.Publish() // the sweep may take a while
		r.quietFiles()
		if err := cmp.Or(r.halt.sweep(), r.closeFiles()); err != nil {
			outcome = r.outcomeOf(err)
		}
		gate, err := r.ws.Gate(r.id)
		if err != nil {
			return r.outcomeOf(err)
		}
		// Whoever was told "queued" left their mail before we took the gate.
		// Whoever comes later waits there, and then finds the lock free.
		if outcome.State == schemas.Done && r.hasMail() {
			gate.Release()
			continue
		}
		outcome = r.commitOutcome(outcome)
		supervise.ShedMarker()
		r.lock.Release()
		gate.Release()
		return outcome
	}
}

func (r *run) outcomeOf(err error) schemas.Outcome {
	if ended, ok := errors.AsType[*ending](err); ok {
		return ended.Outcome
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		err = fmt.Errorf("%w; free some space, then run `%s`", err, r.ws.Command("resume", r.id))
	}
	if err != nil {
		return schemas.Outcome{State: schemas.Failed, Where: fmt.Sprintf("during step %d", max(r.log.Steps, 1)), Detail: err.Error()}
	}
	if r.log.LastReply().Finish == schemas.FinishLength {
		return schemas.Outcome{State: schemas.Done, Detail: "the answer was cut off at the model's output limit"}
	}
	return schemas.Outcome{State: schemas.Done}
}

// commitOutcome returns the outcome that holds, which is a failure if the
// given one could not be recorded.
func (r *run) commitOutcome(outcome schemas.Outcome) schemas.Outcome {
	// A finished agent that was resumed with nothing to do stays as it is.
	if r.log.Outcome == nil || r.log.Outcome.State != outcome.State {
		r.log.End(outcome)
	}
	err := r.log.Sync()
	if err == nil {
		return outcome
	}
	// The branch is at its last good commit, and a small one may still fit. If
	// none does, the agent shows as crashed, and resumes from there.
	outcome = r.outcomeOf(err)
	_ = Settle(r.ws, r.id, func(string) schemas.Outcome { return outcome })
	return outcome
}
