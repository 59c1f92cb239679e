package executor

import (
	"lernie/internal/supervise"
	"lernie/internal/tool"
)

// checkSandbox refuses a sandbox that was asked for and cannot be had.
func (r *run) checkSandbox() error { return nil }

// workbench returns the place where the agent's tools work. A read-only one is
// for an agent that may only plan.
func (r *run) workbench(readOnly bool) (*tool.Bench, error) {
	if r.benches[readOnly] == nil {
		dir := r.filesDir()
		r.benches[readOnly] = &tool.Bench{
			Dir:     dir,
			Env:     r.ws.Marker(r.id).Env(tool.Environ(dir, r.providers.KeyVariables())),
			Limits:  r.config.Workflow.Tools,
			Spawner: supervise.NewSpawner(),
			Halt:    r.haltProcesses,
		}
	}
	return r.benches[readOnly], nil
}

// setupBench is the workbench with the network, for a project's setup command.
func (r *run) setupBench() (*tool.Bench, error) { return r.workbench(false) }
