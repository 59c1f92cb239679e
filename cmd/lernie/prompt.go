package main

import (
	"github.com/spf13/cobra"

	"lernie/internal/workspace"
)

func init() { register(running, promptCommand) }

func promptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prompt <repo> <text>",
		Short: "Start an agent",
		Long: `Start an agent and follow it. Its id and its progress go to stderr, and its final
answer alone to stdout. Ctrl-C stops it; a second Ctrl-C cuts the grace short.`,
		Example: `  lernie prompt ws "ping"
  lernie prompt ws --name fix --detach "make the flaky test pass"
  lernie prompt ws - < task.md`,
		Args:              takes(2, 2),
		ValidArgsFunction: completeRepo,
	}
	flags := addRunFlags(cmd)
	cmd.Flags().StringVar(&flags.Name, "name", "", "a unique `NAME` to call the agent by")
	cmd.Flags().BoolVar(&flags.Plan, "plan", false, "let it read but not write, until you approve its plan")
	cmd.Flags().StringVar(&flags.From, "from", "", "start from this `REF` of the project, not from its files as they are")
	cmd.Flags().BoolVar(&flags.InPlace, "in-place", false, "work in the project's own folder, not in a checkout")
	cmd.MarkFlagsMutuallyExclusive("from", "in-place")
	attach := attachFlag(cmd)
	var held holdFlags
	held.add(cmd, "make the agent and print its id, but leave its first run to resume")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ws, err := openRepoAsOperator(args)
		if err != nil {
			return err
		}
		if flags.Text, err = readText("prompt", args[1]); err != nil {
			return err
		}
		if err := attach(&flags.Job); err != nil {
			return err
		}
		flags.New, flags.Agent = true, workspace.NewID()
		return flags.holdOrStart(cmd.Context(), ws, held)
	}
	return cmd
}
