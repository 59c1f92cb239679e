package schemas

import "time"

// ModifyPolicy holds the defaults of `lernie modify`, and the rules of the modify tool.
type ModifyPolicy struct {
	// Enabled gives agents the tool. The command needs no such switch.
	Enabled bool     `json:"enabled"`
	Check   string   `json:"check,omitempty"`
	Allow   []string `json:"allow,omitempty"`
	Protect []string `json:"protect,omitempty"`
	Retries int      `json:"retries"`
	// Cycles is how often an autonomous run may diagnose and start afresh.
	Autonomous bool `json:"autonomous"`
	Cycles     int  `json:"cycles"`
	// Timeout bounds one run of the check. Zero stands for tools.timeout.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Validators maps an extension or a glob to a command that takes a file's
	// path, and fails if the file does not parse. An empty one skips the file.
	Validators map[string]string `json:"validators,omitempty"`
}

// MaxModifyRepeats bounds both the retries and the cycles.
const MaxModifyRepeats = 100

// ModifyResult is what `lernie modify --json` prints. What does not apply is null.
type ModifyResult struct {
	Success bool `json:"success"`
	// FilesChanged is empty unless a change passed.
	FilesChanged []string `json:"files_changed"`
	TestPassed   bool     `json:"test_passed"`
	CommitSHA    *string  `json:"commit_sha"`
	BranchName   *string  `json:"branch_name"`
	// Attempts counts those of every cycle.
	Attempts         int     `json:"attempts"`
	AutonomousCycles int     `json:"autonomous_cycles"`
	Error            *string `json:"error"`
	ReportPath       *string `json:"report_path"`

	// Agent and State are absent if the request was refused.
	Agent string `json:"agent,omitempty"`
	State State  `json:"state,omitempty"`
	Check string `json:"check,omitempty"`
	// BaselinePassed says how the check went on the untouched code.
	BaselinePassed *bool `json:"baseline_passed"`
	DryRun         bool  `json:"dry_run"`
	// Diff is the patch of a dry run.
	Diff     string          `json:"diff,omitempty"`
	History  []ModifyAttempt `json:"history,omitempty"`
	Warnings []string        `json:"warnings,omitempty"`
}

// ModifyAttempt is one judged attempt.
type ModifyAttempt struct {
	// Agent made it, and gave it up for judgement at Step.
	Agent string `json:"agent"`
	Step  int    `json:"step"`
	// Cycle is 0 before the first diagnosis.
	Cycle int `json:"cycle"`
	// FailedAt and Problem are absent from one that passed.
	FailedAt ModifyStage `json:"failed_at,omitempty"`
	Problem  string      `json:"problem,omitempty"`
}

// ModifyStage is one of the tests that an attempt must pass.
type ModifyStage string

// The stages, in their order.
const (
	StageChange ModifyStage = "change"
	StagePaths  ModifyStage = "paths"
	StageSyntax ModifyStage = "syntax"
	StageCheck  ModifyStage = "check"
)
