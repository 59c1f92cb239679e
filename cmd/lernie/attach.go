package main

import (
	"github.com/spf13/cobra"

	"lernie/internal/job"
)

// attachFlag returns the function that adds a verb's attachments to its job.
func attachFlag(*cobra.Command) func(*job.Job) error { return func(*job.Job) error { return nil } }
