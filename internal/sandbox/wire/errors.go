package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"

	"github.com/aws/smithy-go/encoding/cbor"
)

// An apiError is a refusal in AWS's terms.
type apiError struct {
	status  int
	code    string
	message string
}

func (e *apiError) Error() string { return e.message }

// Errorf returns an error that reaches the client with a status and a code.
func Errorf(status int, code, format string, args ...any) error {
	return &apiError{status: status, code: code, message: fmt.Sprintf(format, args...)}
}

// BadRequest is Errorf with status 400, which most refusals have.
func BadRequest(code, format string, args ...any) error {
	return Errorf(http.StatusBadRequest, code, format, args...)
}

// NotFound is Errorf with status 404.
func NotFound(code, format string, args ...any) error {
	return Errorf(http.StatusNotFound, code, format, args...)
}

// Unsupported refuses what AWS serves and the sandbox does not.
func Unsupported(what string) error {
	return BadRequest("SandboxUnsupported", "the sandbox does not support %s", what)
}

// Denied returns the protocol's error for a missing permission.
func (p Protocol) Denied(action, target string) error {
	code := "AccessDeniedException"
	if p.isXML() {
		code = "AccessDenied"
	}
	const format = "User: %s is not authorized to perform: %s on resource: %s"
	return Errorf(http.StatusForbidden, code, format, CallerARN, action, cmp.Or(target, "*"))
}

// Throttled returns the protocol's error for too many calls.
func (p Protocol) Throttled() error {
	switch p {
	case RESTJSON:
		return Errorf(http.StatusTooManyRequests, "TooManyRequestsException", "Rate exceeded")
	case Query:
		return BadRequest("Throttling", "Rate exceeded")
	case RESTXML:
		return Errorf(http.StatusServiceUnavailable, "SlowDown", "Please reduce your request rate.")
	}
	return BadRequest("ThrottlingException", "Rate exceeded")
}

// WriteError answers a call with err.
func (p Protocol) WriteError(w http.ResponseWriter, err error) {
	refusal, ok := errors.AsType[*apiError](err)
	if !ok {
		refusal = &apiError{status: http.StatusBadRequest, code: "SandboxError"} // not a 5xx: retrying will not help
	}
	w.Header().Set("X-Amzn-Errortype", refusal.code)
	w.WriteHeader(refusal.status)
	element := "<Error><Code>" + refusal.code + "</Code><Message>" + html.EscapeString(err.Error()) + "</Message></Error>"
	switch p {
	case Query:
		_, _ = io.WriteString(w, "<ErrorResponse>"+element+"</ErrorResponse>")
	case RESTXML:
		_, _ = io.WriteString(w, element)
	case RPCCBOR:
		_, _ = w.Write(cbor.Encode(cbor.Map{"__type": cbor.String(refusal.code), "message": cbor.String(err.Error())}))
	default: // services differ in how they spell it
		_ = json.NewEncoder(w).Encode(map[string]string{"message": err.Error(), "Message": err.Error()})
	}
}
