package schemas

import "time"

// Workflow is workflow.yaml: the rules of a run.
type Workflow struct {
	Retry   Retry         `json:"retry"`
	Tools   ToolLimits    `json:"tools"`
	Sandbox Sandbox       `json:"sandbox"`
	Approve []string      `json:"approve,omitempty"`
	Budgets Budgets       `json:"budgets"`
	Context ContextPolicy `json:"context"`
	Modify  ModifyPolicy  `json:"modify"`
	Project ProjectSetup  `json:"project"`

	MCP map[string]MCPServer `json:"mcp,omitempty"`
}

// ProjectSetup readies a new checkout with what git does not carry.
type ProjectSetup struct {
	// Copy holds globs of ignored files to bring from the project.
	Copy []string `json:"copy,omitempty"`
	// Setup is a command, such as `npm ci`.
	Setup string `json:"setup,omitempty"`
}

// Retry bounds one model call.
type Retry struct {
	MaxAttempts int           `json:"max_attempts"`
	IdleTimeout time.Duration `json:"idle_timeout"`
}

// ToolLimits bounds one tool call.
type ToolLimits struct {
	Timeout     time.Duration `json:"timeout"`
	OutputBytes int           `json:"output_bytes"`
}

// Sandbox says where tools may write.
type Sandbox struct {
	// Mode is workspace, offline or off. Empty means workspace where the
	// kernel can enforce it.
	Mode     string   `json:"mode,omitempty"`
	Writable []string `json:"writable,omitempty"`
}

// Budgets bound a whole tree of agents. The last four are off when zero.
type Budgets struct {
	MaxDepth       int     `json:"max_depth"`
	MaxChildren    int     `json:"max_children"`
	MaxSteps       int     `json:"max_steps,omitempty"`
	MaxTotalTokens int     `json:"max_total_tokens,omitempty"`
	MaxCostUSD     float64 `json:"max_cost_usd,omitempty"`
	MaxWallSeconds float64 `json:"max_wall_seconds,omitempty"`
}

// BudgetOverrides replace those of a config's Budgets that they set.
type BudgetOverrides struct {
	MaxDepth       *int     `json:"max_depth,omitempty"`
	MaxChildren    *int     `json:"max_children,omitempty"`
	MaxSteps       *int     `json:"max_steps,omitempty"`
	MaxTotalTokens *int     `json:"max_total_tokens,omitempty"`
	MaxCostUSD     *float64 `json:"max_cost_usd,omitempty"`
	MaxWallSeconds *float64 `json:"max_wall_seconds,omitempty"`
}

// ContextPolicy says what to do as the window fills.
type ContextPolicy struct {
	CheckpointAt float64 `json:"checkpoint_at"`
	CompactAt    float64 `json:"compact_at"`
	Handoff      string  `json:"handoff"`
}
