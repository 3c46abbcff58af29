package sandbox

import (
	"context"
	"sync"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"skiff/internal/sandbox/wire"
)

// A host is the wire.Host of a cloud.
type host struct {
	*Cloud
	ctx        context.Context
	cancel     context.CancelFunc
	background sync.WaitGroup
	warn       func(string)
	warned     sync.Map
}

func newHost(c *Cloud) *host {
	ctx, cancel := context.WithCancel(context.Background())
	return &host{Cloud: c, ctx: ctx, cancel: cancel, warn: func(string) {}}
}

// OnWarning has warn told where the sandbox departs from AWS in running a
// function. Call it before the cloud is used.
func (c *Cloud) OnWarning(warn func(message string)) { c.host.warn = warn }

func (h *host) Warn(message string) {
	if _, repeated := h.warned.LoadOrStore(message, true); !repeated {
		h.warn(message)
	}
}

func (h *host) Use(ctx context.Context, f func(*wire.Account) error) error {
	return h.store.use(ctx, f)
}

func (h *host) Go(f func(context.Context)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() == nil {
		h.background.Go(func() { f(h.ctx) })
	}
}

// stop ends the work in the background.
func (h *host) stop() {
	h.mu.Lock()
	h.cancel()
	h.mu.Unlock()
	h.background.Wait()
}

// keepHost stops a client from putting a prefix such as sync- before the sandbox's address.
func keepHost(stack *middleware.Stack) error {
	keep := middleware.InitializeMiddlewareFunc("sandbox.keepHost", func(
		ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (middleware.InitializeOutput, middleware.Metadata, error) {
		return next.HandleInitialize(smithyhttp.DisableEndpointHostPrefix(ctx, true), in)
	})
	return stack.Initialize.Add(keep, middleware.Before)
}
