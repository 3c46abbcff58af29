package sandbox

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// A Call is a request that the cloud received.
type Call struct {
	Action string // service and operation, such as lambda:UpdateFunctionCode
	Target string // the stack, function, bucket/key or the like, as the request names it
	Bytes  int    // in the request's body
	Write  bool   // whether the operation is one that changes something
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
// is called concurrently, before the call is carried out, and may use the cloud.
func (c *Cloud) Intercept(decide func(Call) Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.intercept = decide
}

// A job is a request that has been understood. Its reply is sent once the
// changes are saved.
type job struct {
	operation, target string
	run               func(*region) (reply http.Handler, err error)
}

// A service is one of AWS's APIs.
type service struct {
	protocol protocol
	parse    func(req *http.Request, body []byte) (job, error)
}

// services returns the services by the prefix of their actions.
func services(endpoint string) map[string]service {
	return map[string]service{
		"apigateway":     restAPIService(),
		"apigatewayv2":   httpAPIService(),
		"cloudformation": stackService(),
		"ecr":            registryService(endpoint),
		"emr-containers": jobTemplateService(),
		"lambda":         functionService(),
		"logs":           logService(),
		"s3":             {restXML, parseS3},
		"ssm":            parameterService(),
		"states":         stateMachineService(),
		"sts":            identityService(),
	}
}

func (c *Cloud) serve(w http.ResponseWriter, req *http.Request) {
	regionName, name := signedFor(req)
	if strings.HasPrefix(req.URL.Path, "/v2/") {
		switch name {
		case "":
			c.serveRegistry(w, req)
			return
		case "apigateway":
			name = "apigatewayv2"
		}
	}
	svc, known := c.services[name]
	if !known {
		rpcJSON.writeError(w, unsupported(fmt.Sprintf("the service %q", name)))
		return
	}
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return // the client has gone
	}
	j, err := svc.parse(req, body)
	if err != nil {
		svc.protocol.writeError(w, err)
		return
	}
	call := Call{name + ":" + j.operation, j.target, len(body), isWrite(j.operation)}
	c.carryOut(w, call, svc.protocol, func(w http.ResponseWriter) error {
		var reply http.Handler
		err := c.store.use(req.Context(), func(a *account) (err error) {
			a.changed = call.Write
			reply, err = j.run(a.region(regionName))
			return err
		})
		if err == nil {
			reply.ServeHTTP(w, req)
		}
		return err
	})
}

// carryOut records a call, and answers it unless a fault comes between.
func (c *Cloud) carryOut(w http.ResponseWriter, call Call, p protocol, answer func(http.ResponseWriter) error) {
	c.mu.Lock()
	c.calls = append(c.calls, call)
	decide, fault := c.intercept, None
	c.mu.Unlock()
	if decide != nil {
		fault = decide(call)
	}
	var err error
	switch fault {
	case None:
		err = answer(w)
	case Deny:
		err = p.denied(call)
	case Throttle:
		err = p.throttled()
	case Unavailable:
		err = refuse(http.StatusServiceUnavailable, "ServiceUnavailable", "Service is unavailable")
	case LoseReply:
		_ = answer(lostReply{})
		panic(http.ErrAbortHandler) // how net/http is told to cut a connection
	}
	if err != nil {
		p.writeError(w, err)
	}
}

type lostReply struct{}

func (lostReply) Header() http.Header         { return http.Header{} }
func (lostReply) Write(p []byte) (int, error) { return len(p), nil }
func (lostReply) WriteHeader(int)             {}

// signedFor reads the scope of a signature: key/date/region/service/aws4_request.
func signedFor(req *http.Request) (region, service string) {
	_, credential, _ := strings.Cut(req.Header.Get("Authorization"), "Credential=")
	if scope := strings.Split(credential, "/"); len(scope) > 4 {
		return cmp.Or(scope[2], defaultRegion), scope[3]
	}
	return "", ""
}

func isWrite(operation string) bool {
	return !slices.ContainsFunc([]string{"Describe", "Filter", "Get", "Head", "List"}, func(verb string) bool {
		return strings.HasPrefix(operation, verb)
	})
}
