package provider

import (
	"context"
	"encoding/json"
	"strings"

	"lernie/internal/config"
	"lernie/schemas"
)

const demoNotice = "using the offline demo script, not a model: it knows `ping` and `run: COMMAND`"

// demo is the script that answers when no model is connected.
type demo struct{}

func (demo) Encode(request *Request) ([]byte, error) {
	return json.Marshal(struct {
		System   []schemas.Block    `json:"system"`
		Tools    []schemas.Tool     `json:"tools"`
		Messages []*schemas.Message `json:"messages"`
	}{schemas.Text(request.System), request.Tools, request.Messages})
}

func (demo) Stream(_ context.Context, request *Request, emit func(schemas.Event)) error {
	block, delta, finish := schemas.Block{Type: schemas.BlockText}, schemas.Delta{}, schemas.FinishStop
	last := request.Messages[len(request.Messages)-1]
	said := strings.TrimSpace(schemas.TextOf(last.Content))
	switch command, run := strings.CutPrefix(said, "run:"); {
	case last.Role == schemas.RoleTool:
		delta.Text = strings.TrimSpace(schemas.TextOf(last.Content[0].Content))
	case strings.HasPrefix(said, "<message from="):
		delta.Text = "Noted. Send `ping` or `run: COMMAND` to go on."
	case strings.EqualFold(said, "ping"):
		delta.Text = "pong"
	case run:
		input, err := json.Marshal(map[string]string{"command": strings.TrimSpace(command)})
		if err != nil {
			return err
		}
		block, delta.JSON, finish = schemas.Block{Type: schemas.BlockToolUse, ID: "demo", Name: "bash"}, string(input), schemas.FinishToolUse
	default:
		return &Error{
			Fault:  schemas.Fault{Kind: "config", Message: "the demo knows only `ping` and `run: COMMAND`"},
			Remedy: "to connect a model, set ANTHROPIC_API_KEY, or add a provider to " + config.ModelsPath() + ", and pass --model auto",
		}
	}
	emit(schemas.Event{Type: schemas.EventMessageStart, Model: "demo"})
	emit(schemas.Event{Type: schemas.EventContentStart, Block: block})
	emit(schemas.Event{Type: schemas.EventContentDelta, Delta: delta})
	emit(schemas.Event{Type: schemas.EventContentStop})
	emit(schemas.Event{Type: schemas.EventFinish, Finish: finish})
	return nil
}
