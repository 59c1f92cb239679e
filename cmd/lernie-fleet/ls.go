package main

import (
	"cmp"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"
)

func lsCommand(settings *settingFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ls",
		Short:   "List the queue's agents",
		Example: "  lernie-fleet ls\n  lernie-fleet ls --json | jq -r '.[] | select(.state == \"failed\").id'",
		Args:    takes(0, 0),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		f, err := settings.dial(cmd.Context())
		if err != nil {
			return err
		}
		defer f.Close()
		standings, err := f.List(cmd.Context())
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(standings)
		case len(standings) == 0:
			fmt.Fprintf(os.Stderr, "the queue %s has no agents; add one with `lernie-fleet submit`\n", f.Queue)
			return nil
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "ID\tNAME\tSTATE\tSTEPS\tWORKER\tDETAIL")
		for _, agent := range standings {
			fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%.100s\n",
				line(agent.ID), line(cmp.Or(agent.Name, "-")), line(string(agent.State)), agent.Steps, line(cmp.Or(agent.Worker, "-")), line(agent.Detail))
		}
		return table.Flush()
	}
	return cmd
}
