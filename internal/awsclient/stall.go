package awsclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go/middleware"
)

const (
	// readStallLimit is how long a read, or any reply that has begun, may be silent.
	readStallLimit = 20 * time.Second
	// writeStallLimit is longer, since AWS does the work of a write before it replies.
	writeStallLimit = time.Minute
	// runStallLimit is for a call that replies once the user's code has run.
	runStallLimit = 31 * time.Minute
	// maxStalledAttempts is below the usual number, since each takes so long.
	maxStalledAttempts = 3
	// readAhead is how much of a reply comes in before the SDK gets it. The
	// retryer cannot help once a caller reads the body, as one of S3's does.
	readAhead = 2 << 20
)

// A stallError ends an attempt in which no byte moved for too long.
type stallError struct{}

func (stallError) Error() string { return "the connection stalled; check the network and any proxy" }

// Timeout and Temporary make the SDK and the registry client try again.
func (stallError) Timeout() bool   { return true }
func (stallError) Temporary() bool { return true }

// A stallGuard ends a request once nothing has been sent or received for a
// while. A transfer that makes progress may take any time.
type stallGuard struct{ next aws.HTTPClient }

func (g stallGuard) Do(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	limit := stallLimit(ctx)
	timer := time.AfterFunc(limit, func() { cancel(stallError{}) })
	defer timer.Stop()

	request = request.WithContext(ctx)
	onSend(request, func() { timer.Reset(limit) })
	response, err := g.next.Do(request)
	if err != nil {
		defer cancel(nil)
		return nil, orStall(ctx, err)
	}
	timer.Stop()

	body := &replyBody{ReadCloser: response.Body, ctx: ctx, cancel: cancel}
	if middleware.GetOperationName(ctx) == "StartLiveTail" { // its reply has no end to read ahead to
		response.Body = body
		return response, nil
	}
	start, err := io.ReadAll(io.LimitReader(body, readAhead))
	if err != nil {
		_ = body.Close()
		return nil, fmt.Errorf("read the reply: %w", err)
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), body), body}
	return response, nil
}

// stallLimit returns how long the call in ctx may be silent before its reply begins.
func stallLimit(ctx context.Context) time.Duration {
	operation := middleware.GetOperationName(ctx)
	if operation == "Invoke" || operation == "StartSyncExecution" {
		return runStallLimit
	}
	for _, verb := range []string{"Describe", "Get", "Head", "List"} {
		if strings.HasPrefix(operation, verb) {
			return readStallLimit
		}
	}
	return writeStallLimit
}

// orStall returns the stall that caused an error, or else the error.
func orStall(ctx context.Context, err error) error {
	if errors.Is(context.Cause(ctx), stallError{}) {
		return stallError{}
	}
	return err
}

// onSend has progress called whenever the transport takes more of a request's body.
func onSend(request *http.Request, progress func()) {
	if request.Body == nil || request.Body == http.NoBody {
		return
	}
	request.Body = requestBody{request.Body, progress}
	if again := request.GetBody; again != nil {
		request.GetBody = func() (io.ReadCloser, error) {
			body, err := again()
			return requestBody{body, progress}, err
		}
	}
}

type requestBody struct {
	io.ReadCloser
	progress func()
}

func (b requestBody) Read(p []byte) (int, error) {
	b.progress()
	return b.ReadCloser.Read(p)
}

// A replyBody cancels its request if one read waits too long.
type replyBody struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func (b *replyBody) Read(p []byte) (int, error) {
	timer := time.AfterFunc(readStallLimit, func() { b.cancel(stallError{}) })
	defer timer.Stop()
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = orStall(b.ctx, err)
	}
	return n, err
}

func (b *replyBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
