// Package sandbox is an AWS that runs in process and is spoken to over HTTP by
// the real SDK clients. It keeps stacks and code, and runs functions as local
// processes.
//
// Nothing in it waits for a clock. Work is done at once, and what AWS would
// show as in progress stays so until it has been read.
//
// This package is the server, the store and the faults. Each service is a
// package below it, built on package wire.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/smithy-go/middleware"

	"skiff/internal/sandbox/ecr"
	"skiff/internal/sandbox/lambda"
	"skiff/internal/sandbox/wire"
)

// A Cloud is one account, in every region. It is safe for concurrent use.
type Cloud struct {
	url       string
	server    *http.Server
	serving   sync.WaitGroup // the server and its connections
	services  []wire.Service
	registry  http.Handler
	store     *store
	host      *host
	functions *lambda.Runner

	mu        sync.Mutex
	calls     []Call
	intercept func(Call) Fault
	failure   error // of the methods that return none
}

// Open serves a cloud on a loopback port. Its state lives in dir, which other
// processes may use at the same time, or in memory if dir is empty.
func Open(dir string) (*Cloud, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the sandbox: %w", err)
	}
	url := "http://" + listener.Addr().String()
	c := &Cloud{url: url, registry: ecr.NewRegistry()}
	c.host = newHost(c)
	c.functions = lambda.NewRunner(c.host)
	c.services = services(c.host, c.functions)
	c.store, err = openStore(dir, c.services)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	c.server = &http.Server{Handler: http.HandlerFunc(c.serve), ConnState: c.track, ReadHeaderTimeout: time.Minute}
	c.serving.Go(func() { _ = c.server.Serve(listener) }) // until Close
	return c, nil
}

// track counts the connections, since the server's own Close does not wait for their calls.
func (c *Cloud) track(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		c.serving.Add(1)
	case http.StateClosed:
		c.serving.Done()
	}
}

// URL returns the endpoint of every service. A request's region is the one in
// its signature.
func (c *Cloud) URL() string { return c.url }

// Config returns settings that reach only this cloud, whatever the environment
// says. The default region is us-east-1.
func (c *Cloud) Config(region string) aws.Config {
	return aws.Config{
		Region:       cmp.Or(region, wire.DefaultRegion),
		BaseEndpoint: aws.String(c.url),
		Credentials:  credentials.NewStaticCredentialsProvider("sandbox", "sandbox", ""),
		APIOptions:   []func(*middleware.Stack) error{keepHost},
		HTTPClient:   awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.Proxy = nil }),
	}
}

// Clone serves a copy of a cloud that is in memory, so that tests can share a set-up.
func (c *Cloud) Clone() (*Cloud, error) {
	clone, err := Open("")
	if err != nil {
		return nil, err
	}
	return clone, c.store.copyTo(context.Background(), clone.store)
}

// Forget drops the calls so far and the content that nothing uses, so that a
// benchmark can tell the cloud's growth from its client's.
func (c *Cloud) Forget() error {
	c.mu.Lock()
	c.calls = nil
	c.mu.Unlock()
	return c.store.removeUnusedBlobs(context.Background())
}

// Close cuts off the calls under way and waits for them, and ends every function's
// process. It also reports what went wrong in the methods that return no error.
func (c *Cloud) Close() error {
	err := c.server.Close()
	c.host.stop()
	c.serving.Wait()
	err = errors.Join(err, c.functions.Close(), c.store.close(context.Background()))
	c.mu.Lock()
	defer c.mu.Unlock()
	return errors.Join(err, c.failure)
}
