package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/traits"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/aws/smithy-go/transport/http/protocol/restjson1"
	"github.com/aws/smithy-go/transport/http/protocol/restxml"
)

// A protocol is a way to put calls on the wire.
type protocol int

const (
	rpcJSON  protocol = iota // the operation is in a header
	restJSON                 // the operation is in the method and path
	query                    // a form, answered in XML
	restXML                  // S3's
)

// encode returns the reply to an operation. The SDK has no server side, but its
// outputs can serialize themselves, and a reply's body is spelled as a request's.
func (p protocol) encode(operation string, out smithy.Serializable) (http.Handler, error) {
	schema := smithy.NewSchema(smithy.ShapeID{}, smithy.ShapeTypeOperation, 0, &traits.HTTP{Method: http.MethodPost, URI: "/"})
	serialize := restjson1.New(nil).SerializeRequest
	if p == query || p == restXML {
		serialize = restxml.New(smithy.NewServiceSchema(schema, "")).SerializeRequest
	}
	req := smithyhttp.NewStackRequest().(*smithyhttp.Request)
	err := serialize(context.Background(), smithy.NewOperationSchema(schema, schema, nil), out, req)
	var body []byte
	if stream := req.GetStream(); err == nil && stream != nil {
		body, err = io.ReadAll(stream)
	}
	if p == query && len(body) > 0 { // whose root element is named after the operation
		members := body[bytes.IndexByte(body, '>')+1 : bytes.LastIndexByte(body, '<')]
		body = fmt.Appendf(nil, "<%[1]sResponse><%[1]sResult>%[2]s</%[1]sResult></%[1]sResponse>", operation, members)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }), err
}

// An apiError is a refusal in AWS's terms.
type apiError struct {
	status        int
	code, message string
}

func (e *apiError) Error() string { return e.message }

func refuse(status int, code, format string, args ...any) error {
	return &apiError{status, code, fmt.Sprintf(format, args...)}
}

func unsupported(what string) error {
	return refuse(http.StatusBadRequest, "SandboxUnsupported", "the sandbox does not support %s", what)
}

func (p protocol) denied(call Call) error {
	code := "AccessDeniedException"
	if p == query || p == restXML {
		code = "AccessDenied"
	}
	return refuse(http.StatusForbidden, code, "User: %s is not authorized to perform: %s on resource: %s",
		callerARN, call.Action, cmp.Or(call.Target, "*"))
}

func (p protocol) throttled() error {
	switch p {
	case restJSON:
		return refuse(http.StatusTooManyRequests, "TooManyRequestsException", "Rate exceeded")
	case query:
		return refuse(http.StatusBadRequest, "Throttling", "Rate exceeded")
	case restXML:
		return refuse(http.StatusServiceUnavailable, "SlowDown", "Please reduce your request rate.")
	}
	return refuse(http.StatusBadRequest, "ThrottlingException", "Rate exceeded")
}

func (p protocol) writeError(w http.ResponseWriter, err error) {
	e := &apiError{status: http.StatusBadRequest, code: "SandboxError"} // not a 5xx, since retrying will not help
	errors.As(err, &e)
	w.Header().Set("X-Amzn-Errortype", e.code)
	w.WriteHeader(e.status)
	element := "<Error><Code>" + e.code + "</Code><Message>" + html.EscapeString(err.Error()) + "</Message></Error>"
	switch p {
	case query:
		_, _ = io.WriteString(w, "<ErrorResponse>"+element+"</ErrorResponse>")
	case restXML:
		_, _ = io.WriteString(w, element)
	default: // services differ in how they spell it
		_ = json.NewEncoder(w).Encode(map[string]string{"message": err.Error(), "Message": err.Error()})
	}
}
