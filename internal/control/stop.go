package control

import (
	"cmp"
	"errors"
	"io/fs"
	"sync"
	"syscall"
	"time"

	"lernie/executor"
	"lernie/internal/job"
	"lernie/internal/supervise"
	"lernie/internal/workspace"
	"lernie/lockfd"
	"lernie/schemas"
)

const (
	// commitPatience is how long after the grace an executor has to record its
	// outcome, before it is killed.
	commitPatience = 3 * time.Second
	// exitPatience is how long lernie's own processes get to exit once they
	// have nothing left to do.
	exitPatience = time.Second
)

// Stopped is what a stop did.
type Stopped struct {
	schemas.Status
	// WasRunning is false if there was nothing to stop.
	WasRunning bool `json:"was_running"`
	// Swept counts the leftovers of a crashed run that were killed.
	Swept int `json:"swept"`
}

// Stop ends an agent's run, and returns once its lock is free and its processes
// are gone. With nothing running it records nothing.
func Stop(ws *workspace.Workspace, id string, request job.Stop) (stopped Stopped, err error) {
	holder, err := pinHolder(ws.InboxDir(id))
	if err != nil {
		return stopped, err
	}
	if stopped.WasRunning = holder != nil; stopped.WasRunning {
		defer holder.Close()
		if err := terminate(holder, ws.RunDir(id), request); err != nil {
			return stopped, err
		}
	}
	if stopped.Status, err = Status(ws, id); err != nil {
		return stopped, err
	}
	// A run that recorded any of the other outcomes has swept, and found nothing.
	if stopped.State != schemas.Crashed && stopped.State != schemas.Failed {
		return stopped, nil
	}
	err = ws.Idle(id, func() (err error) {
		stopped.Swept, err = ws.Marker(id).Sweep()
		if stopped.WasRunning {
			err = cmp.Or(err, executor.Settle(ws, id, request.Outcome))
		}
		return err
	})
	if err != nil && !errors.Is(err, lockfd.ErrHeld) { // a new run has swept for itself
		return stopped, err
	}
	stopped.Status, err = Status(ws, id)
	return stopped, err
}

// pinHolder returns the executor that holds the lock, or nil.
func pinHolder(inboxDir string) (*supervise.Handle, error) {
	for lockfd.Held(inboxDir) {
		pid, err := lockfd.Holder(inboxDir)
		if errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err != nil {
			return nil, err
		}
		process, err := supervise.Inspect(pid)
		if err != nil {
			continue // it let go meanwhile
		}
		handle, err := process.Pin()
		if errors.Is(err, supervise.ErrGone) {
			continue
		}
		if err != nil || lockfd.HeldBy(inboxDir, pid) {
			return handle, err
		}
		handle.Close()
	}
	return nil, nil
}

// terminate asks the executor to stop, and kills it if it does not.
func terminate(holder *supervise.Handle, runDir string, request job.Stop) error {
	front := detachedFront(holder.Process)
	if front != nil {
		defer front.Close()
	}
	// A full disk may cost the reason, but never the stop.
	_ = request.Post(runDir, holder.Process)
	if err := holder.SignalGroup(syscall.SIGTERM); err != nil {
		return err
	}
	_ = holder.Signal(syscall.SIGCONT) // in case Ctrl-Z froze it
	if !holder.AwaitExit(time.Now().Add(request.Grace + commitPatience)) {
		if err := holder.SignalGroup(syscall.SIGKILL); err != nil {
			return err
		}
		if !holder.AwaitExit(time.Now().Add(exitPatience)) {
			return supervise.SurvivorsError{holder.Process}
		}
	}
	if front != nil {
		front.AwaitExit(time.Now().Add(exitPatience))
	}
	return nil
}

// detachedFront returns the front that will exit with the executor, if it has
// one that no caller is waiting for.
func detachedFront(executor supervise.Process) *supervise.Handle {
	parent, err := supervise.Inspect(executor.Parent)
	if _, detached := job.Runs(parent, job.FrontVerb); err != nil || !detached {
		return nil
	}
	handle, _ := parent.Pin() // one that is gone needs no waiting for
	return handle
}

// StopAll stops every running agent at once, and sweeps after every crashed one.
func StopAll(ws *workspace.Workspace, request job.Stop) ([]Stopped, error) {
	statuses, err := List(ws)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, status := range statuses {
		if status.State == schemas.Running || status.State == schemas.Crashed {
			ids = append(ids, status.ID)
		}
	}
	results, errs := make([]Stopped, len(ids)), make([]error, len(ids))
	var stops sync.WaitGroup
	for i, id := range ids {
		stops.Go(func() { results[i], errs[i] = Stop(ws, id, request) })
	}
	stops.Wait()
	return results, errors.Join(errs...)
}
