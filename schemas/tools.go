package schemas

import (
	"embed"
	"encoding/json"
)

// Tool is a tool as it is described to a model.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
}

// BuiltinTools holds tools/<name>.json, a Tool, for each built-in tool.
//
//go:embed tools/*.json
var BuiltinTools embed.FS
