package main

import "github.com/spf13/cobra"

func init() { register(running, resumeCommand) }

func resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resume <repo> <agent>",
		Aliases: []string{"advance"},
		Short:   "Let an agent go on from its last commit",
		Long: `Let an agent go on from its last commit, with no new message. One that was
stopped is told so, and why. A call that was interrupted is never run again.`,
		Example: `  lernie resume ws @
  lernie resume ws fix --config default   # under today's config`,
		Args:              takes(2, 2),
		ValidArgsFunction: completeAgent,
	}
	flags := addRunFlags(cmd)
	var held holdFlags
	held.add(cmd, "have a child go on with its root's next run, and start none now")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ws, id, err := openAgentAsOperator(args)
		if err != nil {
			return err
		}
		flags.Agent = id
		return flags.holdOrStart(cmd.Context(), ws, held)
	}
	return cmd
}
