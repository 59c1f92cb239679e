package schemas

// TasksFormat names the format of a tasks file.
const TasksFormat = "skillopt_sleep.tasks.v1"

// TasksFile holds what `sleep` and `eval` replay.
type TasksFile struct {
	Format string `json:"format"`
	// Reviewed says that a person has read the tasks.
	Reviewed bool   `json:"reviewed"`
	Tasks    []Task `json:"tasks"`
}

// ReferenceKind says how a task is scored.
type ReferenceKind string

// The comments say what a task's reference holds.
const (
	ReferenceExact  ReferenceKind = "exact"  // words that the answer must hold
	ReferenceRule   ReferenceKind = "rule"   // a JSON array of {"op","arg"}
	ReferenceRubric ReferenceKind = "rubric" // what a judging model looks for
	ReferenceCheck  ReferenceKind = "check"  // a command to run on an agent's files
)

// Split says whether a task teaches the optimizer or tests its work.
type Split string

// A task with no Split gets one from its id.
const (
	SplitTraining   Split = "train"
	SplitValidation Split = "val"
)

// Task is a request whose answer can be scored.
type Task struct {
	ID     string `json:"id"`
	Intent string `json:"intent"`
	// Context is sent after the intent.
	Context   string        `json:"context_excerpt,omitempty"`
	Kind      ReferenceKind `json:"reference_kind"`
	Reference string        `json:"reference"`
	Split     Split         `json:"split,omitempty"`
	// From is the project's revision at which a check task starts.
	From string `json:"from,omitempty"`
	// Sources are the agents from whose conversations the task was mined.
	Sources []string `json:"source_sessions,omitempty"`
}

// TaskResult is how one config did at one task.
type TaskResult struct {
	ID     string `json:"id"`
	Passed bool   `json:"passed"`
	// Soft is partial credit, from 0 to 1.
	Soft   float64 `json:"soft"`
	Answer string  `json:"answer"`
	// Why explains a failure, or a judge's score.
	Why string `json:"why,omitempty"`
	// Agent ran a check task. It is set only if the agent is kept.
	Agent string `json:"agent,omitempty"`
	Usage Spend  `json:"usage"`
}

// Comparison sets two configs against each other, task by task.
type Comparison struct {
	Better int `json:"better"`
	Worse  int `json:"worse"`
	// P is how often equal configs would differ as much: a two-sided sign test.
	P float64 `json:"p"`
}

// RuleEdit is a change to one of the learned rules.
type RuleEdit struct {
	Op        string `json:"op"` // add, replace or delete
	Content   string `json:"content"`
	Anchor    string `json:"anchor"`
	Rationale string `json:"rationale"`
	// Skipped says why the edit was not applied.
	Skipped string `json:"skipped,omitempty"`
}

// GateAction says how a sleep cycle ended.
type GateAction string

// The last four leave the cycle open, and the same command goes on with it.
const (
	GateAccept     GateAction = "accept"
	GateReject     GateAction = "reject"
	GateNoTasks    GateAction = "no_tasks"
	GateNoFailures GateAction = "no_failures"
	GateNoEdits    GateAction = "no_edits"
	GateUnreadable GateAction = "unreadable_edits"
	GateWaiting    GateAction = "waiting"
	GateExhausted  GateAction = "exhausted"
	GateStopped    GateAction = "stopped"
)

// SleepReport is what `lernie sleep --json` prints.
type SleepReport struct {
	Accepted   bool       `json:"accepted"`
	GateAction GateAction `json:"gate_action"`
	// The scores are over the validation tasks, and null if not measured.
	BaselineScore  *float64    `json:"baseline_score"`
	CandidateScore *float64    `json:"candidate_score"`
	Comparison     *Comparison `json:"comparison"`
	// Edits made the candidate, whether or not it was accepted.
	Edits        []RuleEdit `json:"edits"`
	SkippedEdits []RuleEdit `json:"skipped_edits"`
	// Branch is "" unless the candidate was staged.
	Branch string `json:"branch"`
	// Base is the commit of config/default that the cycle started from.
	Base  string `json:"base"`
	Model string `json:"model"`

	Conversations    int `json:"conversations"`
	TrainingTasks    int `json:"training_tasks"`
	TrainingFailures int `json:"training_failures"`
	ValidationTasks  int `json:"validation_tasks"`
	// SmallSample says that the validation tasks are too few to mean much.
	SmallSample bool     `json:"small_sample"`
	Usage       Spend    `json:"usage"`
	Notes       []string `json:"notes"`
}

// EvalReport is what `lernie eval --json` prints.
type EvalReport struct {
	Tasks       int           `json:"tasks"`
	SmallSample bool          `json:"small_sample"`
	Configs     []ConfigScore `json:"configs"`
	Usage       Spend         `json:"usage"`
	Notes       []string      `json:"notes"`
}

// ConfigScore is how one config did at all the tasks.
type ConfigScore struct {
	Config   string  `json:"config"`
	Commit   string  `json:"commit"`
	Model    string  `json:"model"`
	Passed   int     `json:"passed"`
	PassRate float64 `json:"pass_rate"`
	// Interval is the pass rate's 95% Wilson interval.
	Interval [2]float64 `json:"interval"`
	Score    float64    `json:"score"`
	// AgainstFirst is null for the first config.
	AgainstFirst *Comparison `json:"against_first"`
	// Usage is the worker's, without the judge's.
	Usage   Spend        `json:"usage"`
	Results []TaskResult `json:"results"`
}
