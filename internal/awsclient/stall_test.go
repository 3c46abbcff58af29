package awsclient

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// A pipeListener connects a client and a server in memory, so that synctest's clock can run.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	conn, open := <-l
	if !open {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (l pipeListener) Close() error {
	close(l)
	return nil
}

func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func (l pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	l <- server
	return client, nil
}

func guardedS3(t *testing.T, handler http.HandlerFunc) *s3.Client {
	return s3.NewFromConfig(guarded(t, handler))
}

// guarded returns a configuration with skiff's bounds and retries, served by a handler.
func guarded(t *testing.T, handler http.HandlerFunc) aws.Config {
	listener := make(pipeListener)
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		_ = server.Close()
		<-time.After(time.Second) // the server lingers on a connection that it did not read to the end
	})
	client := awshttp.NewBuildableClient().WithTransportOptions(func(transport *http.Transport) {
		transport.Proxy = nil
		transport.DialContext = listener.dial
	})
	cfg := aws.Config{Region: "us-east-1", BaseEndpoint: new("http://127.0.0.1:1"), HTTPClient: stallGuard{client}}
	return Instrument(cfg, nil)
}

func download(ctx context.Context, client *s3.Client) (string, error) {
	reply, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: new("bucket"), Key: new("key")})
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	return string(data), err
}

func upload(ctx context.Context, client *s3.Client, size int) error {
	body := bytes.NewReader(make([]byte, size))
	_, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: new("bucket"), Key: new("key"), Body: body})
	return err
}

func send(w http.ResponseWriter, text string) {
	fmt.Fprint(w, text)
	_ = http.NewResponseController(w).Flush()
}

func TestAStalledReplyIsTriedAgain(t *testing.T) {
	for name, test := range map[string]struct {
		start    string // what comes before the stall
		stalls   int32
		want     string
		attempts int32
	}{
		"before the headers": {stalls: 1, want: "whole", attempts: 2},
		"in the body":        {start: "wh", stalls: 1, want: "whole", attempts: 2},
		"every time":         {start: "wh", stalls: 99, want: "the connection stalled", attempts: maxStalledAttempts},
		"far into the body":  {start: strings.Repeat("x", readAhead+1), stalls: 1, want: "stalled", attempts: 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			var attempts atomic.Int32
			client := guardedS3(t, func(w http.ResponseWriter, r *http.Request) {
				if attempts.Add(1) > test.stalls {
					send(w, "whole")
					return
				}
				if test.start != "" {
					send(w, test.start)
				}
				<-r.Context().Done()
			})
			start := time.Now()
			got, err := download(t.Context(), client)
			if err != nil {
				got = err.Error()
			}
			if !strings.Contains(got, test.want) || attempts.Load() != test.attempts {
				t.Errorf("%s: got %.200q in %d attempts, want %q in %d", name, got, attempts.Load(), test.want, test.attempts)
			}
			if took := time.Since(start); took > time.Duration(test.attempts)*readStallLimit+time.Second {
				t.Errorf("%s: took %v", name, took)
			}
		})
	}
}

func TestAFunctionMayBeSilentWhileItRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := guarded(t, func(w http.ResponseWriter, _ *http.Request) {
			<-time.After(15 * time.Minute)
			send(w, "done")
		})
		reply, err := lambda.NewFromConfig(cfg).Invoke(t.Context(), &lambda.InvokeInput{FunctionName: new("fn")})
		if err != nil || string(reply.Payload) != "done" {
			t.Errorf("got %+v and error %v, want the reply", reply, err)
		}
	})
}

func TestAStalledUploadIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var attempts atomic.Int32
		client := guardedS3(t, func(_ http.ResponseWriter, r *http.Request) {
			if attempts.Add(1) == 1 {
				<-t.Context().Done()
			}
			_, _ = io.Copy(io.Discard, r.Body)
		})
		if err := upload(t.Context(), client, 1<<20); err != nil || attempts.Load() != 2 {
			t.Errorf("got %v in %d attempts, want success in 2", err, attempts.Load())
		}
	})
}

func TestASlowTransferIsNotCutOff(t *testing.T) {
	const (
		chunk  = 64 << 10
		chunks = 50
	)
	synctest.Test(t, func(t *testing.T) {
		var attempts atomic.Int32
		client := guardedS3(t, func(w http.ResponseWriter, r *http.Request) {
			attempts.Add(1)
			for range chunks {
				<-time.After(readStallLimit - time.Second)
				if r.Method == http.MethodPut {
					_, _ = io.CopyN(io.Discard, r.Body, chunk)
				} else {
					send(w, strings.Repeat("x", chunk))
				}
			}
		})
		if err := upload(t.Context(), client, chunk*chunks); err != nil {
			t.Errorf("upload: %v", err)
		}
		if got, err := download(t.Context(), client); err != nil || len(got) != chunk*chunks {
			t.Errorf("download: %d bytes, %v", len(got), err)
		}
		if attempts.Load() != 2 {
			t.Errorf("%d attempts, want one for each", attempts.Load())
		}
	})
}
