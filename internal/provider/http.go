package provider

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tmaxmax/go-sse"

	"lernie/internal/text"
	"lernie/schemas"
)

const (
	maxEventBytes = 16 << 20
	maxErrorBytes = 64 << 10
	// drainPatience is how long the end of a body is worth waiting for, after
	// its last event, to keep the connection.
	drainPatience = 100 * time.Millisecond
)

var errOtherHost = errors.New("it redirects to another host, where the key must not go")

// endpoint is an HTTP API.
type endpoint struct {
	client *http.Client
	url    string
	header http.Header
	key    string
	// keyEnv names where the key comes from.
	keyEnv string
}

func newClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
			TLSHandshakeTimeout: 30 * time.Second,
			ForceAttemptHTTP2:   true,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
			DisableCompression:  true,
		},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if next.URL.Host != via[0].URL.Host || next.URL.Scheme != via[0].URL.Scheme || len(via) > 5 {
				return errOtherHost
			}
			return nil
		},
	}
}

// post sends body and hands a successful response to read. Its errors are
// *Error, with the key taken out.
func (e *endpoint) post(ctx context.Context, body []byte, idle time.Duration, read func(io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(idle, func() {
		cancel(broken(fmt.Sprintf("no data for %s (retry.idle_timeout)", idle)))
	})
	defer silence.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return e.describe(err)
	}
	request.Header = e.header.Clone()
	// A nil value is not sent. It lets net/http redial at once when a kept
	// connection turns out to be closed.
	request.Header["Idempotency-Key"] = nil
	response, err := e.client.Do(request)
	if err == nil {
		defer response.Body.Close()
		err = e.receive(response, &watchedReader{response.Body, silence, idle}, read)
	}
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return e.describe(err)
	}
	silence.Reset(drainPatience)
	_, _ = io.Copy(io.Discard, response.Body) // the reply is whole; this only saves the connection
	return nil
}

func (e *endpoint) receive(response *http.Response, body io.Reader, read func(io.Reader) error) error {
	contentType := response.Header.Get("Content-Type")
	streams := !strings.Contains(contentType, "html") && !strings.HasPrefix(contentType, "application/json")
	if response.StatusCode == http.StatusOK && streams {
		return read(body)
	}
	page, _ := io.ReadAll(io.LimitReader(body, maxErrorBytes)) // the status says enough if the body is cut
	failure := e.classify(response.StatusCode, page)
	failure.RetryAfterSeconds = retryAfter(response.Header)
	if advice, err := strconv.ParseBool(response.Header.Get("X-Should-Retry")); err == nil {
		failure.Retry = advice
	}
	return failure
}

// describe turns any failure into an *Error that is fit to store and show.
func (e *endpoint) describe(err error) *Error {
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err
		}
		failure = broken(err.Error())
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
			failure.Remedy = "check that the server is up, and its base URL"
		} else if untrusted || errors.Is(err, errOtherHost) {
			failure.Retry, failure.Remedy = false, "check the base URL"
		}
	}
	if e.key != "" {
		failure.Message = strings.ReplaceAll(failure.Message, e.key, "[key]")
	}
	failure.Message = text.Line(failure.Message, 500)
	return failure
}

// apiError is the error object of a response or of a stream.
type apiError struct {
	Type    string `json:"type"`
	Message string `json:"message"`
	Details struct {
		Code string `json:"error_code"`
	} `json:"details"`
}

func (e *endpoint) classify(status int, page []byte) *Error {
	var body struct{ Error apiError }
	_ = json.Unmarshal(page, &body) // any other page is quoted as it is
	if body.Error.Message == "" {
		body.Error.Message = strings.TrimSpace(http.StatusText(status) + " " + string(page))
	}
	return e.classifyError(status, body.Error)
}

func (e *endpoint) classifyError(status int, cause apiError) *Error {
	if implied := statusOfErrorType[cause.Type]; status == http.StatusOK && implied != 0 {
		status = implied
	}
	failure := &Error{Fault: schemas.Fault{Kind: "provider", Status: status, Message: cause.Message}}
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		failure.Remedy = "check the key in " + e.keyEnv
	case status == http.StatusNotFound, status == http.StatusOK:
		failure.Remedy = "check the model's name and the base URL"
	case status == http.StatusRequestEntityTooLarge, strings.Contains(cause.Message, "prompt is too long"):
		failure.Overflow, failure.Remedy = true, "go on with a model that has a larger window"
	case cause.Details.Code == "enforced_spend_limit_reached":
		failure.Remedy = "raise the account's spend limit"
	default:
		failure.Retry = status == http.StatusRequestTimeout || status == http.StatusConflict ||
			status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
	}
	return failure
}

// statusOfErrorType gives errors inside a 200 the status that they would have had.
var statusOfErrorType = map[string]int{
	"invalid_request_error": 400, "authentication_error": 401, "permission_error": 403, "not_found_error": 404,
	"request_too_large": 413, "rate_limit_error": 429, "api_error": 500, "timeout_error": 504, "overloaded_error": 529,
}

// retryAfter returns the seconds that a response asks to wait, or 0 if it does not ask.
func retryAfter(header http.Header) float64 {
	const atOnce = 0.001
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 && ms < 1e12 {
		return max(ms/1000, atOnce)
	}
	if seconds, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && seconds >= 0 && seconds < 1e9 {
		return max(seconds, atOnce)
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(date).Seconds(), atOnce)
	}
	return 0
}

// watchedReader puts off a timer whenever data comes.
type watchedReader struct {
	body    io.Reader
	silence *time.Timer
	idle    time.Duration
}

func (r *watchedReader) Read(p []byte) (int, error) {
	r.silence.Reset(r.idle)
	return r.body.Read(p)
}

// readEvents hands each server-sent event's data to handle, until that reports
// the last. A stream that ends sooner has failed.
func readEvents(body io.Reader, handle func(data []byte) (last bool, err error)) error {
	// Some servers leave out the blank line after the last event.
	body = io.MultiReader(body, strings.NewReader("\n\n"))
	for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: maxEventBytes}) {
		if errors.Is(err, bufio.ErrTooLong) {
			return &Error{Fault: schemas.Fault{Kind: "transport", Message: "an event is larger than the limit of 16 MiB"}}
		}
		if err != nil {
			return err
		}
		if event.Data == "" {
			continue
		}
		if last, err := handle([]byte(event.Data)); last || err != nil {
			return err
		}
	}
	return broken("the stream ended before the reply did")
}
