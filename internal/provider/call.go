package provider

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"lernie/internal/text"
	"lernie/schemas"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 8 * time.Second
	// A longer wait is the operator's to choose.
	maxRetryAfter = time.Hour
)

// Attempts says how often to try, and who hears of it.
type Attempts struct {
	Max int
	// Emit gets the step's whole stream: every attempt, the retries between
	// them, and the end. A cancelled call emits no end.
	Emit func(schemas.Event)
	// Spent gets the usage of each attempt, failed ones too.
	Spent func(schemas.Usage)
}

// Call asks the model until a reply comes whole. Nothing of a failed attempt is
// in the reply but its cost.
func (m *Model) Call(ctx context.Context, request *Request, attempts Attempts) (schemas.Reply, error) {
	var spend schemas.Spend
	for attempt := 1; ; attempt++ {
		var reply assembly
		err := m.Stream(ctx, request, func(event schemas.Event) {
			reply.add(event)
			attempts.Emit(event)
		})
		spend = spend.Plus(m.Price(reply.usage))
		attempts.Spent(reply.usage)
		if err == nil {
			err = reply.check()
		}
		if err == nil {
			attempts.Emit(schemas.Event{Type: schemas.EventEnd})
			return schemas.Reply{Model: m.Name, Content: reply.content(), Finish: reply.finish, Usage: spend}, nil
		}
		if ctx.Err() != nil {
			return schemas.Reply{}, context.Cause(ctx)
		}
		failure, ok := errors.AsType[*Error](err)
		if !ok {
			failure = &Error{Fault: schemas.Fault{Kind: "config", Message: err.Error()}}
		}
		attempts.Emit(schemas.Event{Type: schemas.EventError, Fault: failure.Fault})
		delay := backoff(attempt, failure)
		if !failure.Retry || attempt >= attempts.Max || delay > maxRetryAfter {
			attempts.Emit(schemas.Event{Type: schemas.EventEnd})
			return schemas.Reply{}, m.giveUp(failure, attempt, delay)
		}
		attempts.Emit(schemas.Event{
			Type: schemas.EventRetry, Attempt: attempt + 1, DelayMS: delay.Milliseconds(),
			Fault: schemas.Fault{Message: failure.Error()},
		})
		select {
		case <-ctx.Done():
			return schemas.Reply{}, context.Cause(ctx)
		case <-time.After(delay):
		}
	}
}

func (m *Model) giveUp(failure *Error, attempts int, delay time.Duration) error {
	switch {
	case failure.Retry && delay > maxRetryAfter:
		return fmt.Errorf("%s: %w; it asks for a wait of %s, so resume after that", m.Name, failure, delay.Round(time.Minute))
	case attempts > 1:
		return fmt.Errorf("%s, after %s: %w", m.Name, text.Count(attempts, "attempt"), failure)
	}
	return fmt.Errorf("%s: %w", m.Name, failure)
}

func backoff(attempt int, failure *Error) time.Duration {
	if failure.RetryAfterSeconds > 0 {
		return time.Duration(min(failure.RetryAfterSeconds, 1e9) * float64(time.Second))
	}
	delay := min(firstBackoff<<min(attempt-1, 8), maxBackoff)
	return delay - rand.N(delay/4)
}
