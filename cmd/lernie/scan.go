package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"lernie/internal/control"
	"lernie/internal/render"
	"lernie/internal/text"
	"lernie/internal/workspace"
)

func init() { register(steering, scanCommand) }

func scanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scan [repo]",
		Short: "Clear up after runs that crashed",
		Long: `Kill what crashed runs left alive, tell parents of children that died, and list
the mail that waits for agents that are not running.`,
		Example:           "  lernie scan ws\n  lernie scan ws --resume   # after a reboot",
		Args:              takes(0, 1),
		ValidArgsFunction: completeRepo,
	}
	asJSON := jsonFlag(cmd)
	resume := cmd.Flags().Bool("resume", false, "restart the crashed agents in the background")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		ws, err := openRepoAsOperator(args)
		if err != nil {
			return err
		}
		scanned, err := control.Scan(ws, *resume)
		if *asJSON {
			return errors.Join(err, render.JSON(os.Stdout, scanned))
		}
		printScanned(ws, scanned)
		return err
	}
	return cmd
}

func printScanned(ws *workspace.Workspace, scanned control.Scanned) {
	for _, id := range scanned.Crashed {
		fmt.Println("crashed:", id)
	}
	for _, mail := range scanned.Undelivered {
		fmt.Printf("undelivered: to %s from %s: %s\n", mail.Agent, mail.From, text.Line(mail.Text, 100))
	}
	for _, id := range scanned.Resumed {
		fmt.Println("resumed:", id)
	}
	fmt.Printf("%s, %s swept, %s deposited, %s undelivered\n", text.Count(len(scanned.Crashed), "crashed agent"),
		text.Count(scanned.Swept, "leftover"), text.Count(scanned.Results, "result"), text.Count(len(scanned.Undelivered), "message"))
	if len(scanned.Crashed) > len(scanned.Resumed) {
		fmt.Fprintf(os.Stderr, "restart the crashed agents with `lernie scan %s --resume`\n", text.Quote(ws.Given))
	}
}
