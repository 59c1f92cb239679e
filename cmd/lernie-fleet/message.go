package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"lernie-fleet/internal/fleet"
)

func messageCommand(settings *settingFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "message <repo> <agent> <text>",
		Short: "Send an agent a message",
		Long: `Send an agent a message, and print its id. A running agent gets it once, at its
next step. Any other is queued for a worker. Text given as - is read from stdin.`,
		Example: `  lernie-fleet message . fix "now add a test"`,
		Args:    takes(3, 3),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		text, err := readText("message", args[2], fleet.MaxMailBytes)
		if err != nil {
			return err
		}
		f, ws, id, err := settings.openAgent(cmd.Context(), args)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := f.Send(cmd.Context(), ws, id, text); err != nil {
			return err
		}
		_, err = fmt.Println(id)
		return err
	}
	return cmd
}
