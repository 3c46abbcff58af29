// Package sandbox is an AWS that runs in process and is spoken to over HTTP by
// the real SDK clients. It keeps stacks and code, and runs no function.
//
// Nothing in it waits for a clock. Work is done at once, and what AWS would
// show as in progress stays so until it has been read.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/google/go-containerregistry/pkg/registry"
)

const (
	accountID     = "123456789012"
	callerARN     = "arn:aws:iam::" + accountID + ":user/sandbox"
	defaultRegion = "us-east-1"
)

// A Cloud is one account, in every region. It is safe for concurrent use.
type Cloud struct {
	url      string
	server   *http.Server
	services map[string]service
	registry http.Handler
	store    *store

	mu        sync.Mutex
	calls     []Call
	intercept func(Call) Fault
	failure   error // of the methods that return none
}

// Open serves a cloud on a loopback port. Its state lives in dir, which other
// processes may use at the same time, or in memory if dir is empty.
func Open(dir string) (*Cloud, error) {
	store, err := openStore(dir)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the sandbox: %w", err)
	}
	c := &Cloud{
		url:      "http://" + listener.Addr().String(),
		registry: registry.New(registry.Logger(log.New(io.Discard, "", 0))),
		store:    store,
	}
	c.services = services(c.url)
	c.server = &http.Server{Handler: http.HandlerFunc(c.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = c.server.Serve(listener) }() // until Close
	return c, nil
}

// URL returns the endpoint of every service. A request's region is the one in
// its signature.
func (c *Cloud) URL() string { return c.url }

// Config returns settings that reach only this cloud, whatever the environment
// says. The default region is us-east-1.
func (c *Cloud) Config(region string) aws.Config {
	return aws.Config{
		Region:       cmp.Or(region, defaultRegion),
		BaseEndpoint: aws.String(c.url),
		Credentials:  credentials.NewStaticCredentialsProvider("sandbox", "sandbox", ""),
		HTTPClient:   awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.Proxy = nil }),
	}
}

// Close stops serving. It also reports what went wrong in the methods that
// return no error.
func (c *Cloud) Close() error {
	err := errors.Join(c.server.Close(), c.store.close(context.Background()))
	c.mu.Lock()
	defer c.mu.Unlock()
	return errors.Join(err, c.failure)
}
