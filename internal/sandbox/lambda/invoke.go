package lambda

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/localrun"
	"skiff/internal/sandbox/wire"
)

const maxAsyncPayload = 1 << 20

// An invokeRouter routes Invoke by hand, as its input and output are in headers
// and a raw body.
type invokeRouter struct {
	runner *Runner
	others wire.Router
}

func (r invokeRouter) Route(p wire.Protocol, req *http.Request, body []byte) (wire.Request, error) {
	path := strings.TrimPrefix(req.URL.Path, "/2015-03-31/functions/")
	name, isInvoke := strings.CutSuffix(path, "/invocations")
	if !isInvoke || req.Method != http.MethodPost {
		return r.others.Route(p, req, body)
	}
	if len(body) == 0 {
		body = []byte("{}")
	}
	run := func(region *wire.Region) (http.Handler, error) {
		region.Account.Changed = false
		kind := cmp.Or(types.InvocationType(req.Header.Get("X-Amz-Invocation-Type")), types.InvocationTypeRequestResponse)
		if err := checkEvent(body, kind); err != nil {
			return nil, err
		}
		fn, err := r.runner.resolve(region, name, req.URL.Query().Get("Qualifier"))
		if err != nil {
			return nil, err
		}
		return r.runner.reply(kind, fn, body)
	}
	return wire.Request{Operation: "Invoke", Target: name, Run: run}, nil
}

func checkEvent(event []byte, kind types.InvocationType) error {
	limit := localrun.MaxPayload
	if kind == types.InvocationTypeEvent {
		limit = maxAsyncPayload
	}
	if len(event) > limit {
		const format = "Request must be smaller than %d bytes for the InvokeFunction operation"
		return wire.Errorf(http.StatusRequestEntityTooLarge, "RequestTooLargeException", format, limit)
	}
	if !json.Valid(event) {
		return wire.BadRequest("InvalidRequestContentException", "Could not parse request body into json")
	}
	return nil
}

// reply returns the handler that does the work, once the account is free again.
func (r *Runner) reply(kind types.InvocationType, fn localrun.Function, event []byte) (http.HandlerFunc, error) {
	switch kind {
	case types.InvocationTypeRequestResponse:
		return func(w http.ResponseWriter, req *http.Request) { r.serve(w, req, fn, event) }, nil
	case types.InvocationTypeEvent:
		return func(w http.ResponseWriter, _ *http.Request) {
			r.runInBackground(fn, event)
			w.WriteHeader(http.StatusAccepted)
		}, nil
	case types.InvocationTypeDryRun:
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }, nil
	}
	return nil, invalidValue("InvocationType must be RequestResponse, Event or DryRun.")
}

func (r *Runner) runInBackground(fn localrun.Function, event []byte) {
	r.host.Go(func(ctx context.Context) {
		_, err := r.run(ctx, fn, event)
		if ctx.Err() != nil {
			r.host.Warn("an asynchronous invocation of " + fn.Name + " was cut short, as the sandbox closed")
		} else if err != nil {
			r.host.Warn(err.Error())
		}
	})
}

func (r *Runner) serve(w http.ResponseWriter, req *http.Request, fn localrun.Function, event []byte) {
	result, err := r.run(req.Context(), fn, event)
	if err != nil {
		wire.RESTJSON.WriteError(w, err)
		return
	}
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("X-Amzn-Requestid", result.RequestID)
	header.Set("X-Amz-Executed-Version", result.Version)
	if result.Failed {
		header.Set("X-Amz-Function-Error", "Unhandled")
	}
	if req.Header.Get("X-Amz-Log-Type") == string(types.LogTypeTail) {
		header.Set("X-Amz-Log-Result", base64.StdEncoding.EncodeToString(result.LogTail))
	}
	_, _ = w.Write(result.Payload)
}
