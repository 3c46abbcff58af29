package wire

import (
	"context"
	"net/http"

	"github.com/aws/smithy-go"
)

// A Host is the sandbox as a service sees it outside a call. Work that takes
// time must not hold the account: a function's own calls would wait for it.
type Host interface {
	// URL returns the endpoint of every service.
	URL() string
	// Use lends f the account.
	Use(ctx context.Context, f func(*Account) error) error
	// Go runs f in the background. Its context ends when the sandbox closes.
	Go(f func(context.Context))
	// Warn tells the user where the sandbox departs from AWS, once for each message.
	Warn(message string)
}

// Later is the output of an operation that goes on after it has given the account back.
type Later func(context.Context) (smithy.Serializable, error)

// Serialize writes nothing: the reply is what the function returns.
func (Later) Serialize(smithy.ShapeSerializer) {}

func (p Protocol) replyLater(operation string, finish Later) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		var reply http.Handler
		out, err := finish(req.Context())
		if err == nil {
			reply, err = p.Reply(operation, out)
		}
		if err != nil {
			p.WriteError(w, err)
			return
		}
		reply.ServeHTTP(w, req)
	}
}
