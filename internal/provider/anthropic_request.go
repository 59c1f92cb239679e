package provider

import (
	"encoding/json"
	"strings"

	"lernie/schemas"
)

// anthropic speaks the Messages API.
type anthropic struct {
	endpoint
	provider, model string
	maxTokens       int
	// thinks is set for models that take adaptive thinking.
	thinks bool

	// blocks caches each message's encoded content, so that a request costs
	// one copy however long the conversation is.
	blocks map[*schemas.Message][]byte
}

type anthropicHead struct {
	Model     string           `json:"model"`
	MaxTokens int              `json:"max_tokens"`
	Stream    bool             `json:"stream"`
	Thinking  *anthropicKind   `json:"thinking,omitempty"`
	Tools     []schemas.Tool   `json:"tools,omitempty"`
	System    []anthropicBlock `json:"system,omitempty"`
}

type anthropicKind struct {
	Type string `json:"type"`
}

type anthropicBlock struct {
	Type         string           `json:"type"`
	Text         string           `json:"text,omitempty"`
	Thinking     *string          `json:"thinking,omitempty"`
	Signature    string           `json:"signature,omitempty"`
	Data         string           `json:"data,omitempty"`
	ID           string           `json:"id,omitempty"`
	Name         string           `json:"name,omitempty"`
	Input        json.RawMessage  `json:"input,omitempty"`
	ToolUseID    string           `json:"tool_use_id,omitempty"`
	Content      []anthropicBlock `json:"content,omitempty"`
	IsError      bool             `json:"is_error,omitempty"`
	Source       *anthropicImage  `json:"source,omitempty"`
	CacheControl *anthropicKind   `json:"cache_control,omitempty"`
}

type anthropicImage struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      string `json:"data"`
}

// cacheMark closes a block in place of its last brace.
const cacheMark = `,"cache_control":{"type":"ephemeral"}}`

// Encode puts the messages last, so that each request extends the one before.
func (a *anthropic) Encode(request *Request) ([]byte, error) {
	head := anthropicHead{Model: a.model, MaxTokens: a.maxTokens, Stream: true, Tools: request.Tools}
	if a.thinks {
		head.Thinking = &anthropicKind{"adaptive"}
	}
	if strings.TrimSpace(request.System) != "" {
		head.System = []anthropicBlock{{Type: "text", Text: request.System, CacheControl: &anthropicKind{"ephemeral"}}}
	}
	encodedHead, err := json.Marshal(head)
	if err != nil {
		return nil, err
	}
	size, err := a.encodeMessages(request.Messages)
	if err != nil {
		return nil, err
	}
	body := make([]byte, 0, len(encodedHead)+size+256)
	body = append(append(body, encodedHead[:len(encodedHead)-1]...), `,"messages":[`...)

	// The cache is written at the end, and read where the last request ended.
	previousEnd := len(request.Messages) - 1
	for previousEnd >= 0 && request.Messages[previousEnd].Role != schemas.RoleAssistant {
		previousEnd--
	}
	previousEnd--

	var speaker schemas.Role
	for i, message := range request.Messages {
		role := message.Role
		if role == schemas.RoleTool {
			role = schemas.RoleUser
		}
		switch {
		case len(a.blocks[message]) == 0:
			continue
		case role == speaker:
			body = append(body, ',')
		case speaker != "":
			body = append(body, "]},"...)
			fallthrough
		default:
			body = append(append(append(body, `{"role":"`...), role...), `","content":[`...)
		}
		body, speaker = append(body, a.blocks[message]...), role
		if i == previousEnd || i == len(request.Messages)-1 {
			body = append(body[:len(body)-1], cacheMark...)
		}
	}
	if speaker != "" {
		body = append(body, "]}"...)
	}
	return append(body, "]}"...), nil
}

// encodeMessages fills the cache, and returns about how many bytes they need.
func (a *anthropic) encodeMessages(messages []*schemas.Message) (size int, err error) {
	if a.blocks == nil || len(a.blocks) > len(messages) {
		a.blocks = map[*schemas.Message][]byte{}
	}
	for _, message := range messages {
		encoded, cached := a.blocks[message]
		if !cached {
			keepReasoning := strings.HasPrefix(message.Model, a.provider+"/") && !message.Rebased
			if encoded, err = json.Marshal(anthropicBlocks(message.Content, keepReasoning)); err != nil {
				return 0, err
			}
			encoded = encoded[1 : len(encoded)-1]
			a.blocks[message] = encoded
		}
		size += len(encoded) + len(`{"role":"assistant","content":[]},`)
	}
	return size, nil
}

func anthropicBlocks(content []schemas.Block, keepReasoning bool) []anthropicBlock {
	blocks := []anthropicBlock{}
	for _, block := range content {
		wire := anthropicBlock{Type: string(block.Type)}
		keep := true
		switch block.Type {
		case schemas.BlockText:
			wire.Text, keep = block.Text, strings.TrimSpace(block.Text) != ""
		case schemas.BlockImage:
			wire.Source = &anthropicImage{"base64", block.Source.MediaType, block.Source.Data}
		case schemas.BlockThinking:
			wire.Thinking, wire.Signature, keep = &block.Text, block.Signature, keepReasoning
		case schemas.BlockRedactedThinking:
			wire.Data, keep = block.Data, keepReasoning
		case schemas.BlockToolUse:
			wire.ID, wire.Name, wire.Input = block.ID, block.Name, block.Input
		case schemas.BlockToolResult:
			wire.ToolUseID, wire.IsError, wire.Content = block.ToolUseID, block.IsError, anthropicBlocks(block.Content, false)
		}
		if keep {
			blocks = append(blocks, wire)
		}
	}
	return blocks
}
