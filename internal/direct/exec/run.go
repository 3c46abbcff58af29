package exec

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"skiff/internal/build"
)

// maxOutput is the limit on a reply, and how much of stderr is kept.
const maxOutput = 1 << 20

// A Kind is a way for a provider to fail.
type Kind string

// The kinds.
const (
	Failed   Kind = "failed"
	TimedOut Kind = "timed out"
	BadReply Kind = "gave a bad reply"
)

// An Error is a request that a provider did not answer well.
type Error struct {
	Kind          Kind
	Type, Request string
	Stderr        string
	Err           error
}

func (e *Error) Error() string {
	summary := fmt.Sprintf("the provider of %s %s on %s: %v", e.Type, e.Kind, e.Request, e.Err)
	return strings.TrimSpace(summary + "\n" + e.Stderr)
}

func (e *Error) Unwrap() error { return e.Err }

// run runs the provider for one request.
func (c client) run(ctx context.Context, q request) (stdout []byte, stderr string, err error) {
	stdin, err := json.Marshal(q)
	if err != nil {
		return nil, "", err
	}
	command, err := c.command(ctx)
	if err != nil {
		return nil, "", err
	}
	bounded, stop := context.WithTimeout(ctx, c.timeout)
	defer stop()
	reply := &tail{overflow: stop}
	log := &tail{overflow: func() {}}
	err = command.Run(bounded, bytes.NewReader(append(stdin, '\n')), reply, log)

	stderr = command.Redact(string(log.data))
	failure := &Error{Kind: Failed, Type: c.typeName, Request: q.Type, Stderr: stderr, Err: err}
	switch {
	case reply.cut:
		failure.Kind = BadReply
		failure.Err = fmt.Errorf("it is longer than %d MB", maxOutput>>20)
	case err == nil:
		return reply.data, stderr, nil
	case ctx.Err() != nil:
		return nil, "", ctx.Err()
	case errors.Is(bounded.Err(), context.DeadlineExceeded):
		failure.Kind = TimedOut
		failure.Err = fmt.Errorf("no end after %s; raise its Timeout if it needs longer", c.timeout)
	}
	return nil, "", failure
}

// command gives the provider the account and region that skiff acts on.
func (c client) command(ctx context.Context) (build.Command, error) {
	cfg := c.subject.Config
	credentials, err := cfg.Credentials.Retrieve(ctx)
	if err != nil {
		return build.Command{}, err
	}
	command := build.Command{
		Dir:   c.dir,
		Args:  c.args,
		Unset: []string{"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"},
		Env: []string{
			"AWS_REGION=" + cfg.Region,
			"AWS_DEFAULT_REGION=" + cfg.Region,
			"AWS_ACCESS_KEY_ID=" + credentials.AccessKeyID,
			"AWS_SECRET_ACCESS_KEY=" + credentials.SecretAccessKey,
		},
	}
	if credentials.SessionToken != "" {
		command.Env = append(command.Env, "AWS_SESSION_TOKEN="+credentials.SessionToken)
	}
	if cfg.BaseEndpoint != nil {
		command.Env = append(command.Env, "AWS_ENDPOINT_URL="+*cfg.BaseEndpoint)
	}
	if c.mode == Sandboxed {
		isolate(&command)
	}
	isFake := func(secret string) bool { return len(secret) < 16 } // such as "test", which is a common word too
	command.Secrets = slices.DeleteFunc([]string{credentials.SecretAccessKey, credentials.SessionToken}, isFake)
	return command, nil
}

// isolate hides every other way that an AWS SDK has to find credentials or endpoints.
func isolate(command *build.Command) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(strings.ToUpper(name), "AWS_") {
			command.Unset = append(command.Unset, name)
		}
	}
	command.Env = append(command.Env,
		"AWS_CONFIG_FILE="+os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE="+os.DevNull,
		"AWS_EC2_METADATA_DISABLED=true")
}

// A tail keeps the end of what is written to it.
type tail struct {
	overflow func()

	data []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if excess := len(t.data) - maxOutput; excess > 0 {
		t.data = t.data[excess:]
		t.cut = true
		t.overflow()
	}
	return len(p), nil
}
