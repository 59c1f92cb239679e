package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"lernie/schemas"
)

type anthropicEvent struct {
	Type    string `json:"type"`
	Index   int    `json:"index"`
	Message struct {
		ID    string          `json:"id"`
		Model string          `json:"model"`
		Usage json.RawMessage `json:"usage"`
	} `json:"message"`
	Block struct {
		Type      schemas.BlockType `json:"type"`
		ID        string            `json:"id"`
		Name      string            `json:"name"`
		Data      string            `json:"data"`
		Text      string            `json:"text"`
		Thinking  string            `json:"thinking"`
		Signature string            `json:"signature"`
		Input     json.RawMessage   `json:"input"`
	} `json:"content_block"`
	Delta struct {
		Text       string `json:"text"`
		JSON       string `json:"partial_json"`
		Thinking   string `json:"thinking"`
		Signature  string `json:"signature"`
		StopReason string `json:"stop_reason"`
	} `json:"delta"`
	Usage json.RawMessage `json:"usage"`
	Error apiError        `json:"error"`
}

// anthropicUsage has the layout of schemas.Usage.
type anthropicUsage struct {
	InputTokens      int `json:"input_tokens"`
	OutputTokens     int `json:"output_tokens"`
	CacheReadTokens  int `json:"cache_read_input_tokens"`
	CacheWriteTokens int `json:"cache_creation_input_tokens"`
}

func (a *anthropic) Stream(ctx context.Context, request *Request, emit func(schemas.Event)) error {
	body, err := a.Encode(request)
	if err != nil {
		return err
	}
	return a.post(ctx, body, request.IdleTimeout, func(response io.Reader) error {
		stream := anthropicStream{endpoint: &a.endpoint, emit: emit, finish: schemas.FinishStop}
		return readEvents(response, stream.handle)
	})
}

// anthropicStream translates one response.
type anthropicStream struct {
	endpoint *endpoint
	emit     func(schemas.Event)
	usage    anthropicUsage
	finish   schemas.Finish
	// wholeInput is a call's arguments, from a server that sends them at the
	// block's start. Any delta takes their place.
	wholeInput string
}

func (s *anthropicStream) handle(data []byte) (last bool, err error) {
	var event anthropicEvent
	if err := json.Unmarshal(data, &event); err != nil {
		return false, broken(fmt.Sprintf("malformed event %.200q", data))
	}
	switch event.Type {
	case "message_start":
		s.emit(schemas.Event{Type: schemas.EventMessageStart, ID: event.Message.ID, Model: event.Message.Model})
		s.count(event.Message.Usage)
	case "content_block_start":
		block := event.Block
		s.emit(schemas.Event{
			Type: schemas.EventContentStart, Index: event.Index,
			Block: schemas.Block{Type: block.Type, ID: block.ID, Name: block.Name, Data: block.Data},
		})
		s.extend(event.Index, schemas.Delta{Text: block.Text, Thinking: block.Thinking})
		s.extend(event.Index, schemas.Delta{Signature: block.Signature})
		s.wholeInput = string(block.Input)
	case "content_block_delta":
		delta := event.Delta
		s.extend(event.Index, schemas.Delta{Text: delta.Text, JSON: delta.JSON, Thinking: delta.Thinking, Signature: delta.Signature})
	case "content_block_stop":
		if s.wholeInput != "{}" {
			s.extend(event.Index, schemas.Delta{JSON: s.wholeInput})
		}
		s.emit(schemas.Event{Type: schemas.EventContentStop, Index: event.Index})
	case "message_delta":
		if event.Delta.StopReason != "" {
			s.finish = anthropicFinish(event.Delta.StopReason)
		}
		s.count(event.Usage)
	case "message_stop":
		s.emit(schemas.Event{Type: schemas.EventFinish, Finish: s.finish})
		return true, nil
	case "error":
		return false, s.endpoint.classifyError(http.StatusOK, event.Error)
	}
	return false, nil
}

func (s *anthropicStream) extend(index int, delta schemas.Delta) {
	if delta != (schemas.Delta{}) {
		s.wholeInput = ""
		s.emit(schemas.Event{Type: schemas.EventContentDelta, Index: index, Delta: delta})
	}
}

// count overwrites the counts that are given: they are totals, not increments.
func (s *anthropicStream) count(usage json.RawMessage) {
	if json.Unmarshal(usage, &s.usage) == nil {
		s.emit(schemas.Event{Type: schemas.EventUsage, Usage: schemas.Usage(s.usage)})
	}
}

func anthropicFinish(reason string) schemas.Finish {
	switch reason {
	case "end_turn":
		return schemas.FinishStop
	case "max_tokens", "model_context_window_exceeded":
		return schemas.FinishLength
	case "pause_turn":
		return schemas.FinishPause
	}
	return schemas.Finish(reason)
}
