package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"lernie/internal/render"
	"lernie/internal/workspace"
)

func init() { register(setup, newCommand) }

func newCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "new [path]",
		Short: "Make a workspace and print its path",
		Long: `Make a workspace at path, which must be new or empty, and print its path. With no
path it goes under the data home.`,
		Example:           "  lernie new ws\n  ws=$(lernie new)",
		Args:              takes(0, 1),
		ValidArgsFunction: completeRepo,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		ws, err := workspace.Create(append(args, "")[0])
		if err != nil {
			return err
		}
		if *asJSON {
			return render.JSON(os.Stdout, struct {
				Path string `json:"path"`
			}{ws.Root})
		}
		_, err = fmt.Println(ws.Root)
		return err
	}
	return cmd
}
