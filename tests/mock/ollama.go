package mock

import (
	"encoding/json"
	"errors"
	"fmt"
)

// ollamaFacts are what the mock says, by path, when it is asked as an Ollama server.
var ollamaFacts = map[string]string{
	"/api/tags": `{"models":[{"name":"mock-model"}]}`,
	"/api/show": `{"capabilities":["completion","tools"],"model_info":{"llama.context_length":131072}}`,
}

func parseOllama(request *Request) error {
	var body struct {
		Truncate, Shift *bool
		Options         struct {
			Window int `json:"num_ctx"`
		}
	}
	if err := json.Unmarshal(request.Raw, &body); err != nil {
		return err
	}
	if body.Truncate == nil || *body.Truncate || body.Shift == nil || *body.Shift || body.Options.Window == 0 {
		return errors.New("a real server could cut this prompt and not say so")
	}
	return parseChatLike(request, true)
}

func streamOllama(request *Request, reply Reply) (first, rest []string) {
	line := func(message, fields string) string {
		return fmt.Sprintf(`{"model":%s,"message":{"role":"assistant",%s},%s}`+"\n", quote(request.Model), message, fields)
	}
	first = append(first, line(`"content":"","thinking":`+quote(reply.Thinking), `"done":false`))
	for _, piece := range reply.textDeltas(`"content":`, "") {
		first = append(first, line(piece, `"done":false`))
	}
	for i, call := range reply.Calls {
		arguments := quote(call.Input)
		if json.Valid([]byte(call.Input)) {
			arguments = quote(json.RawMessage(call.Input))
		}
		first = append(first, line(fmt.Sprintf(`"content":"","tool_calls":[{"id":%s,"function":{"name":%s,"arguments":%s}}]`,
			quote(callID(request, call, i)), quote(call.Name), arguments), `"done":false`))
	}
	reason, usage := "stop", reply.usage()
	if reply.Length {
		reason = "length"
	}
	return first, []string{line(`"content":""`, fmt.Sprintf(`"done":true,"done_reason":%q,"prompt_eval_count":%d,"prompt_eval_cached_count":%d,"eval_count":%d`,
		reason, usage.prompt(), usage.CacheRead, usage.Output))}
}
