package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"lernie/internal/front"
	"lernie/internal/job"
	"lernie/internal/render"
	"lernie/internal/workspace"
	"lernie/schemas"
)

// runFlags are the flags of every verb that starts a run.
type runFlags struct {
	job.Job
	detach bool
	json   *bool
}

func addRunFlags(cmd *cobra.Command) *runFlags {
	flags := &runFlags{json: jsonFlag(cmd)}
	cmd.Flags().BoolVar(&flags.detach, "detach", false, "run in the background, and print the agent's id")
	cmd.Flags().StringVar(&flags.Model, "model", "", "use this `provider/model`")
	configFlag(cmd, &flags.Config, "be governed by the tip of the config branch `NAME`")
	return flags
}

// start runs the job that the flags describe, and shows it.
func (f *runFlags) start(ws *workspace.Workspace) error {
	view := &runView{runFlags: f, ws: ws, live: render.NewLive(os.Stderr)}
	if f.detach {
		return front.Detach(ws, f.Job, view.show)
	}
	status, err := front.Run(ws, f.Job, view.show)
	switch {
	case err != nil:
		return err
	case status == 0 && view.lost != nil:
		return fmt.Errorf("write the result: %w; `%s` has it", view.lost, ws.Command("show", f.Agent))
	}
	return exitStatus(status)
}

// runView keeps stdout for the result, and puts all else on stderr.
type runView struct {
	*runFlags
	ws   *workspace.Workspace
	live *render.Live
	lost error
}

func (v *runView) show(progress schemas.Progress) {
	if *v.json {
		if progress.Type == schemas.ProgressOutcome && progress.Answer == nil {
			progress.Answer = new("")
		}
		v.lost = render.JSON(os.Stdout, progress)
	}
	if !*v.json || progress.Type == schemas.ProgressAgent || progress.Type == schemas.ProgressNotice {
		v.live.Show(progress)
	}
	switch {
	case progress.Type == schemas.ProgressQueued && v.Text != "":
		fmt.Fprintf(os.Stderr, "queued: the agent is running, and gets the message at its next step; follow it with `%s --follow`\n", v.ws.Command("show", v.Agent))
	case progress.Type == schemas.ProgressQueued:
		fmt.Fprintf(os.Stderr, "the agent is already running; follow it with `%s --follow`\n", v.ws.Command("show", v.Agent))
	case progress.Type == schemas.ProgressOutcome:
		v.printResult(progress)
		explain(v.ws, v.Agent, progress.State, progress.Detail)
	}
}

func (v *runView) printResult(outcome schemas.Progress) {
	switch {
	case *v.json:
	case v.detach:
		_, v.lost = fmt.Println(v.Agent)
	case outcome.Answer != nil && (!render.IsTerminal(os.Stdout) || !v.live.Showed(*outcome.Answer)):
		_, v.lost = fmt.Print(render.Paragraph(*outcome.Answer))
	}
}

// explain says on stderr how a run ended, unless it simply ended well.
func explain(ws *workspace.Workspace, id string, state schemas.State, detail string) {
	switch {
	case state == schemas.Running, state == schemas.Done && detail == "":
	case state == schemas.Failed:
		complain(detail)
	case state == schemas.Waiting:
		fmt.Fprintf(os.Stderr, "%s; then run `%s`\n", render.State(state, detail), ws.Command("resume", id))
	case state == schemas.Crashed, state == schemas.Stopped:
		fmt.Fprintf(os.Stderr, "%s; go on with `%s`\n", render.State(state, detail), ws.Command("resume", id))
	default:
		fmt.Fprintln(os.Stderr, render.State(state, detail))
	}
}
