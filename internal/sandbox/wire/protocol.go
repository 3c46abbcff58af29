package wire

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/traits"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/aws/smithy-go/transport/http/protocol/restjson1"
	"github.com/aws/smithy-go/transport/http/protocol/restxml"
	"github.com/aws/smithy-go/transport/http/protocol/rpcv2"
)

// A Protocol is a way to put calls on the wire.
type Protocol int

// The protocols.
const (
	RPCJSON  Protocol = iota // the operation is in a header
	RESTJSON                 // the operation is in the method and path
	Query                    // a form, answered in XML
	RESTXML                  // S3's
	RPCCBOR                  // the operation ends the path
)

func (p Protocol) isXML() bool { return p == Query || p == RESTXML }

// Empty is the output of an operation whose reply is empty.
type Empty struct{}

// Serialize writes nothing.
func (*Empty) Serialize(smithy.ShapeSerializer) {}

// Reply returns the reply to an operation.
func (p Protocol) Reply(operation string, out smithy.Serializable) (http.Handler, error) {
	if finish, ok := out.(Later); ok {
		return p.replyLater(operation, finish), nil
	}
	body, err := p.serialize(out)
	if err != nil {
		return nil, err
	}
	if p == Query && len(body) > 0 { // its root element is named after the operation
		members := body[bytes.IndexByte(body, '>')+1 : bytes.LastIndexByte(body, '<')]
		body = fmt.Appendf(nil, "<%[1]sResponse><%[1]sResult>%[2]s</%[1]sResult></%[1]sResponse>", operation, members)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }), nil
}

// serialize writes out as if it were a request. The SDK has no server side, but
// a reply's body is spelled as a request's.
func (p Protocol) serialize(out smithy.Serializable) ([]byte, error) {
	route := &traits.HTTP{Method: http.MethodPost, URI: "/"}
	schema := smithy.NewSchema(smithy.ShapeID{}, smithy.ShapeTypeOperation, 0, route)
	serialize := restjson1.New(nil).SerializeRequest
	if p.isXML() {
		serialize = restxml.New(smithy.NewServiceSchema(schema, "")).SerializeRequest
	}
	if p == RPCCBOR {
		serialize = rpcv2.NewCBOR(smithy.NewServiceSchema(schema, "")).SerializeRequest
	}
	req := smithyhttp.NewStackRequest().(*smithyhttp.Request)
	err := serialize(context.Background(), smithy.NewOperationSchema(schema, schema, nil), out, req)
	if err != nil || req.GetStream() == nil {
		return nil, err
	}
	return io.ReadAll(req.GetStream())
}
