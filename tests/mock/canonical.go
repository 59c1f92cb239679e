package mock

import (
	"cmp"
	"encoding/json"
	"fmt"
)

// CanonicalPath is where the mock speaks as an adapter does, for a test's
// adapter to relay to.
const CanonicalPath = "/canonical"

func parseCanonical(request *Request) error {
	var body struct {
		Model    string
		System   []anthropicBlock
		Tools    []struct{ Name string }
		Messages []struct {
			Role    string
			Content []anthropicBlock
		}
	}
	if err := json.Unmarshal(request.Raw, &body); err != nil {
		return err
	}
	request.Model = body.Model
	for _, block := range body.System {
		request.System += block.Text
	}
	for _, tool := range body.Tools {
		request.Tools = append(request.Tools, tool.Name)
	}
	for i, message := range body.Messages {
		turn := request.turnOf(cmp.Or(map[string]string{"tool": "user"}[message.Role], message.Role))
		for _, block := range message.Content {
			block.Thinking = block.Text
			if err := turn.addAnthropic(block); err != nil {
				return fmt.Errorf("messages.%d: %w", i, err)
			}
		}
	}
	return checkHistory(request.Messages)
}

func streamCanonical(request *Request, reply Reply) (first, rest []string) {
	event := func(name, fields string) string { return fmt.Sprintf(`{"type":%q%s}`+"\n", name, fields) }
	first = append(first, event("message_start", `,"v":1,"id":null,"model":null,"role":"assistant"`))
	blocks := 0
	block := func(kind string, deltas ...string) {
		index := fmt.Sprintf(`,"index":%d`, blocks)
		first = append(first, event("content_start", index+`,"kind":`+kind))
		for _, delta := range deltas {
			first = append(first, event("content_delta", index+`,"delta":{`+delta+`}`))
		}
		first = append(first, event("content_stop", index))
		blocks++
	}
	if reply.Thinking != "" {
		block(`{"thinking":{}}`, `"thinking_delta":`+quote(reply.Thinking), `"signature_delta":`+quote(signature(reply.Thinking)))
	}
	if reply.Text != "" {
		block(`{"text":{}}`, reply.textDeltas(`"text_delta":`, "")...)
	}
	reason, usage := "stop", reply.usage()
	for i, call := range reply.Calls {
		block(`{"tool_use":{"id":`+quote(callID(request, call, i))+`,"name":`+quote(call.Name)+`}}`, `"json_delta":`+quote(call.Input))
		reason = "tool_use"
	}
	if reply.Length {
		reason = "length"
	}
	return first, []string{
		event("usage", fmt.Sprintf(`,"input_tokens":%d,"output_tokens":1,"cache_read_tokens":%d,"cache_write_tokens":%d`, usage.Input, usage.CacheRead, usage.CacheWrite)),
		event("usage", fmt.Sprintf(`,"input_tokens":null,"output_tokens":%d,"cache_read_tokens":null,"cache_write_tokens":null`, usage.Output)),
		event("finish", `,"reason":"`+reason+`"`), event("end", ""),
	}
}
