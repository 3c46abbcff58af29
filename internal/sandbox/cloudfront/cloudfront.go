// Package cloudfront is the sandbox's CloudFront. It caches nothing, so it only checks invalidations.
package cloudfront

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"skiff/internal/sandbox/wire"
)

// Service returns the service's routes.
func Service() wire.Service {
	return wire.Service{Name: "cloudfront", Protocol: wire.Query, Router: router{}} // its errors are spelled as Query's
}

type router struct{}

// Route gives a call the distribution and the paths as its target.
func (router) Route(_ wire.Protocol, req *http.Request, body []byte) (wire.Request, error) {
	rest, _ := strings.CutPrefix(req.URL.Path, "/2020-05-31/distribution/")
	distribution, isInvalidation := strings.CutSuffix(rest, "/invalidation")
	if req.Method != http.MethodPost || !isInvalidation {
		return wire.Request{}, wire.Unsupported("the call " + req.Method + " " + req.URL.Path)
	}
	var batch struct {
		Quantity int      `xml:"Paths>Quantity"`
		Paths    []string `xml:"Paths>Items>Path"`
	}
	err := xml.Unmarshal(body, &batch)
	isRelative := func(path string) bool { return !strings.HasPrefix(path, "/") }
	switch {
	case err != nil || len(batch.Paths) == 0 || slices.ContainsFunc(batch.Paths, isRelative):
		return wire.Request{}, wire.BadRequest("InvalidArgument", "Your request contains one or more invalid paths.")
	case batch.Quantity != len(batch.Paths):
		return wire.Request{}, wire.BadRequest("InconsistentQuantities", "Quantity is not the number of paths.")
	case len(batch.Paths) > 3000:
		return wire.Request{}, wire.BadRequest("BatchTooLarge", "Your request contains too many invalidations.")
	}
	run := func(*wire.Region) (http.Handler, error) { return http.HandlerFunc(created), nil }
	target := distribution + " " + strings.Join(batch.Paths, " ")
	return wire.Request{Operation: "CreateInvalidation", Target: target, Run: run}, nil
}

func created(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusCreated)
	fmt.Fprintf(w, "<Invalidation><Id>%s</Id><Status>Completed</Status></Invalidation>", wire.RandomID(14))
}
