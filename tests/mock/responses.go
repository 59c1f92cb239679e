package mock

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

type responsesItem struct {
	Type, Role, Name, Arguments string
	Content, Output             json.RawMessage
	Summary                     []struct{ Text string }
	CallID                      string `json:"call_id"`
	Encrypted                   string `json:"encrypted_content"`
}

func encrypt(thinking string) string { return fmt.Sprintf("encrypted-%x", thinking) }

func parseResponses(request *Request) error {
	var body struct {
		Model, Instructions string
		Store               *bool
		Input               []responsesItem
		Tools               []struct {
			Type, Name string
			Strict     *bool
			Parameters struct{ AdditionalProperties json.RawMessage }
		}
	}
	if err := json.Unmarshal(request.Raw, &body); err != nil {
		return err
	}
	if request.Model, request.System = body.Model, body.Instructions; body.Model == "" || body.Store == nil || *body.Store {
		return errors.New("model and store:false are required")
	}
	for _, tool := range body.Tools {
		if request.Tools = append(request.Tools, tool.Name); (tool.Strict == nil || *tool.Strict) && tool.Type == "function" && string(tool.Parameters.AdditionalProperties) != "false" {
			return fmt.Errorf("the schema of %q is not strict", tool.Name)
		}
	}
	for i, item := range body.Input {
		if err := request.addItem(item); err != nil {
			return fmt.Errorf("input.%d: %w", i, err)
		}
	}
	return checkHistory(request.Messages)
}

func (r *Request) addItem(item responsesItem) error {
	switch item.Type {
	case "message":
		texts, images, err := contentOf(item.Content)
		if len(texts)+images == 0 {
			return errors.New("the message is empty")
		}
		if item.Role == "developer" {
			r.System += strings.Join(texts, "\n")
			return err
		}
		turn := r.turnOf(item.Role)
		turn.Texts, turn.Images = append(turn.Texts, texts...), turn.Images+images
		return err
	case "reasoning":
		if len(item.Summary) != 1 || item.Encrypted != encrypt(item.Summary[0].Text) {
			return errors.New("the encrypted content could not be verified")
		}
		turn := r.turnOf("assistant")
		turn.Thinking = append(turn.Thinking, item.Summary[0].Text)
		return nil
	case "function_call":
		return r.addCall(item.CallID, item.Name, item.Arguments)
	case "function_call_output":
		texts, images, err := contentOf(item.Output)
		return cmp.Or(err, r.addResult(item.CallID, texts, images))
	}
	return fmt.Errorf("unknown item type %q", item.Type)
}

func streamResponses(request *Request, reply Reply) (first, rest []string) {
	event := func(name, fields string) string {
		return fmt.Sprintf("event: response.%s\ndata: {\"type\":\"response.%[1]s\",%s}\n\n", name, fields)
	}
	first = append(first, event("created", fmt.Sprintf(`"response":{"id":"resp_%d","model":%s,"error":null}`, request.N, quote(request.Model))))
	var items []string
	emptied := map[string]string{"output_text": `,"content":[]`, "function_call_arguments": `,"arguments":""`}
	item := func(start, deltaName, whole string, deltas ...string) {
		id, index := fmt.Sprintf(`"item_%d_%d"`, request.N, len(items)), fmt.Sprintf(`"output_index":%d,`, len(items))
		items = append(items, `{"id":`+id+`,`+start+`,`+whole+`}`)
		first = append(first, event("output_item.added", index+`"item":{"id":`+id+`,`+start+emptied[deltaName]+`}`))
		for _, delta := range deltas {
			first = append(first, event(deltaName+".delta", index+`"item_id":`+id+`,"delta":`+delta))
		}
		first = append(first, event("output_item.done", index+`"item":`+items[len(items)-1]))
	}
	if reply.Thinking != "" {
		item(`"type":"reasoning"`, "reasoning_summary_text",
			`"summary":[{"type":"summary_text","text":`+quote(reply.Thinking)+`}],"encrypted_content":`+quote(encrypt(reply.Thinking)), quote(reply.Thinking))
	}
	if reply.Text != "" {
		item(`"type":"message","role":"assistant"`, "output_text", `"content":[{"type":"output_text","text":`+quote(reply.Text)+`}]`, reply.textDeltas("", "")...)
	}
	for i, call := range reply.Calls {
		item(`"type":"function_call","call_id":`+quote(callID(request, call, i))+`,"name":`+quote(call.Name),
			"function_call_arguments", `"arguments":`+quote(call.Input), quote(call.Input))
	}
	ending, details, usage := "completed", "null", reply.usage()
	if reply.Length {
		ending, details = "incomplete", `{"reason":"max_output_tokens"}`
	}
	return first, []string{event(ending, fmt.Sprintf(
		`"response":{"id":"resp_%d","status":%q,"incomplete_details":%s,"output":[%s],"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},"output_tokens":%d,"total_tokens":%d}}`,
		request.N, ending, details, strings.Join(items, ","), usage.prompt(), usage.CacheRead, usage.CacheWrite, usage.Output, usage.prompt()+usage.Output))}
}
