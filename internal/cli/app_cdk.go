package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"skiff/internal/app"
	"skiff/internal/cdk"
	"skiff/internal/config"
	"skiff/internal/workspace"
)

// A cdkSession is what a run keeps from one load of a CDK app to the next.
type cdkSession struct {
	loader  cdk.Loader
	caller  arn.ARN
	profile string // that the caller was found with
}

// readContext takes values as the CDK's own command line does: each is text, up to the end of its word.
func readContext(v config.Value) (map[string]string, error) {
	words, err := v.Strings()
	values := map[string]string{}
	for _, word := range words {
		key, value, ok := strings.Cut(word, "=")
		switch {
		case !ok || key == "":
			return nil, v.Errorf("want KEY=VALUE")
		case strings.HasPrefix(key, "aws:"):
			return nil, v.Errorf("%s is the CDK's own, as is every key that starts with aws:", key)
		}
		values[key] = value
	}
	return values, err
}

// readApp reads whichever kind of app the settings name. Even with an error it returns one, for its Inputs.
func (r *run) readApp(ctx context.Context, s *settings) (*app.App, error) {
	if !cdk.IsApp(s.app) {
		return app.Load(s.app)
	}
	if profile := cdk.Profile(s.app); s.profile == "" && profile != "" {
		s.profile = profile
		s.values["profile"] = config.Text(s.app, profile) // which the stacks inherit
	}
	env := cdk.Environment{Region: s.region}
	offline := r.line.command.name == "validate"
	if !offline {
		var err error
		env, err = r.environment(ctx, s)
		if err != nil {
			return &app.App{File: s.app}, err
		}
	}
	loader := &r.cdk.loader
	loader.Watching = s.watching
	loader.Paths = workspace.Absolute(s.watch.Paths)
	loader.Own = workspace.Absolute(s.ownFiles())
	loader.Context = s.cdkContext
	loader.Events = r.events
	a, err := app.LoadCDK(ctx, loader, s.app, env)
	if err != nil || offline {
		return a, err
	}
	if len(s.only) == 0 {
		if err := a.CheckOneStage(); err != nil {
			return a, usagef("%w", err)
		}
	}
	return a, r.checkStackName(a, s)
}

// checkStackName tells whoever typed --stack-name that it neither names a CDK app's stacks nor picks among them.
func (r *run) checkStackName(a *app.App, s *settings) error {
	if !r.line.has("stack_name") {
		return nil
	}
	i := slices.IndexFunc(a.Stacks, func(stack *app.Stack) bool { return stack.Name == s.StackName })
	switch {
	case i < 0:
		r.warnOnce("--stack-name is ignored, since a CDK app names its own stacks")
	case len(a.Stacks) == 1 || len(s.only) > 0:
	case r.line.command.name == "delete":
		return usagef("--stack-name picks no stack of a CDK app, so all would be deleted; pass --only %s", a.Stacks[i].Key)
	default:
		r.warnOnce("--stack-name picks no stack of a CDK app; for that, pass --only " + a.Stacks[i].Key)
	}
	return nil
}

// environment returns the account and region of a stack that names none.
func (r *run) environment(ctx context.Context, s *settings) (cdk.Environment, error) {
	cfg, err := r.connect(ctx, s, false)
	if err != nil {
		return cdk.Environment{}, err
	}
	session := &r.cdk
	if session.caller.AccountID == "" || session.profile != s.profile {
		reply, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
		if err != nil {
			return cdk.Environment{}, fmt.Errorf("find the account: %w", err)
		}
		session.caller, err = arn.Parse(aws.ToString(reply.Arn))
		if err != nil {
			return cdk.Environment{}, err
		}
		session.profile = s.profile
	}
	return cdk.Environment{Partition: session.caller.Partition, Account: session.caller.AccountID, Region: cfg.Region}, nil
}

// fitToCDK completes the settings of a stack from a cloud assembly. It refuses one with
// errors, and one for another account, since pushes use the caller's credentials.
func (r *run) fitToCDK(m *member) error {
	if m.CDK == nil || m.leftOut != "" {
		return nil
	}
	if m.settings.NotificationARNs == nil {
		m.settings.NotificationARNs = m.CDK.NotificationARNs
	}
	usesTemplates := slices.Contains([]string{"sync", "deploy", "plan", "validate"}, r.line.command.name)
	if usesTemplates && len(m.CDK.Errors) > 0 {
		return errors.New(strings.Join(m.CDK.Errors, "\n"))
	}
	caller := r.cdk.caller.AccountID
	if r.settings.sandbox || caller == "" || caller == m.CDK.Account {
		return nil
	}
	return fmt.Errorf("it is for account %s, and the credentials are of %s; pass --profile, or leave it out with --only",
		m.CDK.Account, caller)
}
