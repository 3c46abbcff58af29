package sandbox

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"skiff/internal/sandbox/ecr"
	"skiff/internal/sandbox/sts"
	"skiff/internal/sandbox/wire"
)

func (c *Cloud) serve(w http.ResponseWriter, req *http.Request) {
	region, name := signedFor(req)
	if strings.HasPrefix(req.URL.Path, "/v2/") {
		switch name {
		case "":
			c.serveRegistry(w, req)
			return
		case "apigateway":
			name = "apigatewayv2" // both sign alike
		}
	}
	if name == "monitoring" {
		name = "cloudwatch"
	}
	i := slices.IndexFunc(c.services, func(s wire.Service) bool { return s.Name == name })
	if i < 0 {
		wire.RPCJSON.WriteError(w, wire.Unsupported(fmt.Sprintf("the service %q", name)))
		return
	}
	c.serveAPI(w, req, c.services[i], region)
}

// signedFor reads the scope of a signature: key/date/region/service/aws4_request.
func signedFor(req *http.Request) (region, service string) {
	_, credential, _ := strings.Cut(req.Header.Get("Authorization"), "Credential=")
	if scope := strings.Split(credential, "/"); len(scope) > 4 {
		return cmp.Or(scope[2], wire.DefaultRegion), scope[3]
	}
	return "", ""
}

func (c *Cloud) serveAPI(w http.ResponseWriter, req *http.Request, service wire.Service, region string) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return // the client has gone
	}
	request, err := service.Router.Route(service.Protocol, req, body)
	if err != nil {
		service.Protocol.WriteError(w, err)
		return
	}
	call := newCall(service.Name, request.Operation, request.Target, len(body))
	call.Role = sts.RoleOf(req)
	c.answer(w, call, service.Protocol, func(w http.ResponseWriter) error {
		var reply http.Handler
		err := c.store.use(req.Context(), func(a *wire.Account) (err error) {
			a.Changed = call.Write
			reply, err = request.Run(a.Region(region))
			if a.Changed {
				c.functions.StopStale(a)
			}
			return err
		})
		if err == nil {
			reply.ServeHTTP(w, req) // outside the store's lock
		}
		return err
	})
}

func (c *Cloud) serveRegistry(w http.ResponseWriter, req *http.Request) {
	operation, repository := ecr.RegistryOperation(req)
	if operation == "" {
		c.registry.ServeHTTP(w, req)
		return
	}
	call := newCall("ecr", operation, repository, int(max(req.ContentLength, 0)))
	c.answer(w, call, wire.RESTJSON, func(w http.ResponseWriter) error {
		c.registry.ServeHTTP(w, req)
		return nil
	})
}
