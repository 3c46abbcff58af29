package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"skiff/internal/config"
	"skiff/internal/inventory"
	"skiff/internal/invoke"
	"skiff/internal/textfile"
	"skiff/telemetry"
)

type invokeSettings struct {
	path             string // of sync's --invoke
	event, eventFile string
	parameters       map[string]string
}

func invokeCommand() command {
	return command{
		name:     "invoke",
		summary:  `Run a function or a state machine, and print its reply; also "remote invoke"`,
		argument: "PATH",
		examples: []string{
			"skiff invoke --stack-name dev",
			`skiff invoke Orders/Api --stack-name dev --event '{"id":7}'`,
			"skiff remote invoke Checkout --stack-name dev --event-file order.json",
		},
		stackOptional: true,
		tables:        []string{"remote_invoke", "sync", config.Deploy},
		options: func(s *settings) []group {
			return []group{
				s.stackOptions(),
				s.appOptions(),
				s.eventOptions(),
				s.invokeOptions(),
				s.streamOptions(),
				s.projectOptions("t"),
			}
		},
		document: always,
		run:      runInvoke,
	}
}

func (s *settings) eventOptions() group {
	return group{"Invocation", []option{
		{
			name:    "event",
			aliases: []string{"e"},
			once:    true,
			value:   text(&s.invoke.event, "JSON"),
			usage:   "what to send, if not {}",
		},
		{name: "event-file", once: true, value: text(&s.invoke.eventFile, "FILE"), usage: "a file to send; - for stdin"},
		{
			name:  "parameter",
			once:  true,
			value: value{repeated, "NAME=VALUE", s.addInvokeParameters},
			usage: "a field of the call to AWS, such as Qualifier=7 or InvocationType=Event",
		},
	}}
}

func (s *settings) invokeOptions() group {
	return group{"Invoke", []option{
		{name: "tenant-id", once: true, value: s.invokeParameter("TenantId", "ID"), usage: "for a multi-tenant function"},
		{
			name:  "durable-execution-name",
			once:  true,
			value: s.invokeParameter("DurableExecutionName", "NAME"),
			usage: "for a durable function",
		},
		{
			name: "test-event-name",
			once: true,
			value: value{single, "NAME", func(v config.Value) error {
				return v.Errorf("shared test events are not supported; save the event, and pass --event-file")
			}},
			usage: "not supported",
		},
	}}
}

func (s *settings) addInvokeParameters(v config.Value) (err error) {
	s.invoke.parameters, err = v.Tags()
	return err
}

// invokeParameter is the value of a flag that stands for one --parameter.
func (s *settings) invokeParameter(name, placeholder string) value {
	return value{single, placeholder, func(v config.Value) (err error) {
		if s.invoke.parameters == nil {
			s.invoke.parameters = map[string]string{}
		}
		s.invoke.parameters[name], err = v.Text()
		return err
	}}
}

func runInvoke(ctx context.Context, r *run) (result telemetry.Result, err error) {
	request, err := r.request(ctx)
	if err != nil {
		return result, err
	}
	m, target, err := r.target(ctx, r.line.argument)
	if err != nil {
		return result, err
	}
	return result, r.invoke(ctx, m, target, request)
}

// target connects, and finds what to invoke. An ARN needs no stack, nor does a function's name.
func (r *run) target(ctx context.Context, name string) (m *member, target inventory.Resource, err error) {
	s := r.settings
	noStack := s.StackName == "" && s.app == ""
	if noStack && name == "" {
		return nil, target, s.errNoStackName()
	}
	if noStack || arn.IsARN(name) {
		target, err = invoke.Named(name)
		if err == nil {
			m, err = r.connectStack(ctx, s)
		}
		return m, target, err
	}
	a, err := r.connectStacks(ctx)
	if err != nil {
		return nil, target, err
	}
	name = a.Logical(name)
	read := func(m *member) ([]inventory.Resource, error) { return m.resources(ctx) }
	resources, err := gather(a.ownersOf(name, "/"), read)
	if err != nil {
		return nil, target, err
	}
	target, err = invoke.Choose(resources, name)
	if err == nil {
		m, target.Path, err = a.resolve(target.Path)
	}
	return m, target, err
}

// request reads and checks the event.
func (r *run) request(ctx context.Context) (request invoke.Request, err error) {
	s := r.settings.invoke
	request = invoke.Request{Event: cmp.Or(s.event, "{}"), Parameters: s.parameters}
	if s.eventFile == "" {
		if err := invoke.CheckEvent(request.Event); err != nil {
			return request, usagef("--event: %w", err)
		}
		return request, nil
	}
	if s.event != "" {
		return request, usagef("--event and --event-file exclude each other; drop one")
	}
	data, err := r.readEventFile(ctx, s.eventFile)
	if err != nil {
		return request, fmt.Errorf("--event-file: %w", err)
	}
	request.Event = textfile.Decode(data)
	return request, about("--event-file "+s.eventFile, invoke.CheckEvent(request.Event))
}

func (r *run) readEventFile(ctx context.Context, path string) ([]byte, error) {
	if path != "-" {
		return textfile.Read(path, invoke.MaxEvent)
	}
	if r.interactive {
		r.events.Noticef("Type the event, then Ctrl-D")
	}
	var data []byte
	read := make(chan error, 1)
	go func() { // a read cannot be ended, so Ctrl-C leaves it behind
		var err error
		data, err = io.ReadAll(io.LimitReader(r.stdin, invoke.MaxEvent+1))
		read <- err
	}()
	select {
	case err := <-read:
		return data, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// invoke runs a target, and prints its reply.
func (r *run) invoke(ctx context.Context, m *member, target inventory.Resource, request invoke.Request) error {
	answer, err := invoke.Run(ctx, m.cfg, m.events, target, request)
	// A person reads a failure better in the error.
	repeatsError := err != nil && r.stdoutIsTerminal()
	if answer == nil || answer.Reply == "" || repeatsError || r.settings.output == "json" {
		return err
	}
	reply := answer.Reply
	if r.settings.watching && !strings.HasSuffix(reply, "\n") {
		reply += "\n" // more will follow
	}
	return cmp.Or(err, r.print(reply))
}
