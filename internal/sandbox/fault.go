package sandbox

import (
	"net/http"
	"slices"
	"strings"

	"skiff/internal/sandbox/wire"
)

// A Call is a request that the cloud received.
type Call struct {
	Role   string // the name of the assumed role that made it, if one did
	Action string // service and operation, such as lambda:UpdateFunctionCode
	Target string // the stack, function, bucket/key or the like, as the request names it
	Bytes  int    // in the request's body
	Write  bool   // whether the operation is one that changes something
}

func newCall(service, operation, target string, size int) Call {
	readVerbs := []string{"Assume", "BatchCheck", "BatchGet", "Describe", "Filter", "Get", "Head", "List"}
	isRead := slices.ContainsFunc(readVerbs, func(verb string) bool { return strings.HasPrefix(operation, verb) })
	return Call{Action: service + ":" + operation, Target: target, Bytes: size, Write: !isRead}
}

// A Fault is a way for a call to go wrong.
type Fault int

// The faults. Only None and LoseReply let the call be carried out.
const (
	None        Fault = iota
	Deny              // access is denied
	Throttle          // the rate is exceeded
	Unavailable       // status 503
	LoseReply         // the connection is cut before the reply
)

// Calls returns the calls so far, in order, with those that failed.
func (c *Cloud) Calls() []Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.calls)
}

// Intercept has decide choose the fault of each later call; nil ends that. It
// is called concurrently, before the call is carried out and with no lock held,
// so it may use the cloud. The calls that it makes come to it too. Close waits for it.
func (c *Cloud) Intercept(decide func(Call) Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.intercept = decide
}

// record notes a call, and returns its fault.
func (c *Cloud) record(call Call) Fault {
	c.mu.Lock()
	c.calls = append(c.calls, call)
	decide := c.intercept
	c.mu.Unlock()
	if decide == nil {
		return None
	}
	return decide(call)
}

// answer records a call, and has handle serve it unless a fault comes between.
func (c *Cloud) answer(w http.ResponseWriter, call Call, p wire.Protocol, handle func(http.ResponseWriter) error) {
	fault := c.record(call)
	var err error
	switch fault {
	case None:
		err = handle(w)
	case Deny:
		err = p.Denied(call.Action, call.Target)
	case Throttle:
		err = p.Throttled()
	case Unavailable:
		err = wire.Errorf(http.StatusServiceUnavailable, "ServiceUnavailable", "Service is unavailable")
	case LoseReply:
		_ = handle(lostReply{})
		panic(http.ErrAbortHandler) // how net/http is told to cut a connection
	}
	if err != nil {
		p.WriteError(w, err)
	}
}

type lostReply struct{}

func (lostReply) Header() http.Header         { return http.Header{} }
func (lostReply) Write(p []byte) (int, error) { return len(p), nil }
func (lostReply) WriteHeader(int)             {}
