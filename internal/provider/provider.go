// Package provider speaks to models. Each protocol turns one request into the
// canonical stream; Call adds the retries and builds the reply.
package provider

import (
	"context"
	"fmt"
	"time"

	"lernie/internal/supervise"
	"lernie/schemas"
)

// Protocol is a way to reach a model. A value serves one conversation, one
// request at a time.
type Protocol interface {
	// Encode returns the request as it is sent. It holds no key.
	Encode(request *Request) ([]byte, error)
	// Stream makes one attempt. It emits events up to finish, and returns nil
	// only if the reply came whole.
	Stream(ctx context.Context, request *Request, emit func(schemas.Event)) error
}

// Request is what a model is asked.
type Request struct {
	System   string
	Tools    []schemas.Tool
	Messages []*schemas.Message
	// IdleTimeout is how long the model may stay silent.
	IdleTimeout time.Duration
}

// Options is what a model needs from the run that calls it.
type Options struct {
	// Effort is the role's reasoning effort, or "".
	Effort string
	// Workspace is the workspace's root, and Agent the caller's id.
	Workspace, Agent string
	// Spawner, Env and Halt are for a provider that runs a command: a thread to
	// start it from, its environment, and the way to end it on a stop.
	Spawner func() *supervise.Spawner
	Env     []string
	Halt    func()
}

// PendingError reports a call that waits for somebody to write its answer.
type PendingError struct{ AnswerFile string }

func (e *PendingError) Error() string { return "write the model's answer to " + e.AnswerFile }

// Model is a chosen model.
type Model struct {
	// Name is provider/model.
	Name          string
	ContextWindow int
	// Prices is nil when they are unknown.
	Prices *schemas.Prices
	// Notice is what the operator should know about this choice, if anything.
	Notice string

	Protocol
}

// Price puts a cost on usage, if the model's prices are known.
func (m *Model) Price(usage schemas.Usage) schemas.Spend {
	spend := schemas.Spend{Usage: usage}
	if prices := m.Prices; prices != nil {
		cached := func(tokens int, price *float64) float64 {
			if price == nil {
				price = &prices.Input
			}
			return float64(tokens) * *price
		}
		spend.CostUSD = new((float64(usage.InputTokens)*prices.Input + float64(usage.OutputTokens)*prices.Output +
			cached(usage.CacheReadTokens, prices.CacheRead) + cached(usage.CacheWriteTokens, prices.CacheWrite)) / 1e6)
	}
	return spend
}

// Error is a failed attempt.
type Error struct {
	schemas.Fault
	// Retry says that another attempt may go better.
	Retry bool
	// Overflow says that the request does not fit the model's window.
	Overflow bool
	// Remedy is what the operator can do.
	Remedy string
}

func (e *Error) Error() string {
	message := e.Message
	if e.Status != 0 {
		message = fmt.Sprintf("HTTP %d: %s", e.Status, message)
	}
	if e.Remedy != "" {
		message += "; " + e.Remedy
	}
	return message
}

// broken is a failure of the connection or of the stream, which is worth
// another attempt.
func broken(message string) *Error {
	return &Error{Fault: schemas.Fault{Kind: "transport", Message: message}, Retry: true}
}
