// Package wire is what the sandbox's services share: the account that holds
// their state, the protocols that they speak, and the contract of a
// CloudFormation provider.
package wire

import (
	"net/http"

	"skiff/internal/blob"
)

// A Service is one of AWS's APIs, with the resource types that it provides.
type Service struct {
	Name      string // the prefix of its actions
	Protocol  Protocol
	Router    Router
	Providers map[string]Provider // by resource type
	// BlobsInUse, if set, lists the content that the service still refers to.
	BlobsInUse func(*Account) []blob.Digest
}

// A Router works out what a request asks for. It reads no state.
type Router interface {
	Route(p Protocol, req *http.Request, body []byte) (Request, error)
}

// A Request is a call that has been understood, and not yet carried out.
type Request struct {
	Operation string
	Target    string
	// Run carries it out. The reply is sent once the changes are saved, so it
	// must not read the account.
	Run func(*Region) (reply http.Handler, err error)
}
