package executor

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"lernie/internal/text"
	"lernie/internal/tool"
	"lernie/internal/transcript"
	"lernie/internal/workspace"
	"lernie/schemas"
	"lernie/steps"
)

// runCalls runs the open calls in order. A stop gives the rest results instead.
func (r *run) runCalls(ctx context.Context) error {
	stoppedAt := ""
	calls := r.log.OpenCalls()
	for _, call := range calls {
		if err := r.awaitFiles(ctx); err != nil && ctx.Err() == nil {
			return err
		}
		// A call that is not durable could run twice.
		if err := r.log.Sync(); err != nil {
			return err
		}
		result := tool.Failure("not run: stopped by the operator")
		if ctx.Err() == nil {
			r.report(schemas.Progress{Type: schemas.ProgressToolCall, Step: call.Step, ID: call.ID, Name: call.Name, Input: call.Input})
			result = r.runCall(ctx, call)
		}
		if ctx.Err() != nil && stoppedAt == "" {
			stoppedAt = duringCall(call)
		}
		if err := r.record(call, result); err != nil {
			return err
		}
	}
	if stoppedAt != "" {
		return r.stopped(stoppedAt)
	}
	if len(calls) > 0 {
		r.snapshotFiles()
	}
	return nil
}

func (r *run) runCall(ctx context.Context, call transcript.Call) tool.Result {
	var offered []string
	for _, described := range r.log.Tools {
		offered = append(offered, described.Name)
	}
	switch {
	case !tool.Exists(call.Name) || !slices.Contains(offered, call.Name):
		return tool.Failure(fmt.Sprintf("the tool %q is not available to you; %s", call.Name, text.Suggest(call.Name, offered)))
	case call.BadInput != "":
		return tool.Failure("the arguments are not a valid JSON object, so the call was not run; they began: " + text.Head(call.BadInput, 200))
	}
	bench, err := r.workbench(false)
	if err != nil {
		return tool.Failure("not run: " + err.Error())
	}
	return bench.Tools()[call.Name](ctx, tool.Call{Input: call.Input, LogPath: logPath(r.ws, r.id, call)})
}

// record commits a result, and lets the disk catch up in the background.
func (r *run) record(call transcript.Call, result tool.Result) error {
	saveErr := r.last.save(r.ws.RunDir(r.id), call, result)
	r.log.AddResult(result.Content, result.IsError)
	r.log.Publish()
	r.report(schemas.Progress{
		Type: schemas.ProgressToolResult, Step: call.Step, ID: call.ID, Name: call.Name,
		Text: schemas.TextOf(result.Content), IsError: result.IsError,
	})
	if saveErr != nil {
		return r.log.Sync()
	}
	return nil
}

func duringCall(call transcript.Call) string {
	return fmt.Sprintf("during step %d: %s", call.Step, call.Name)
}

func logPath(ws *workspace.Workspace, id string, call transcript.Call) string {
	return filepath.Join(steps.Dir(ws.StepsDir(id), call.Step), fmt.Sprintf("call-%d.log", call.Number))
}
