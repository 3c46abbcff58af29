package cli

import (
	"context"
	"time"

	"skiff/internal/app"
	"skiff/internal/config"
	"skiff/telemetry"
)

func deleteCommand() command {
	return command{
		name:     "delete",
		summary:  "Delete the stack, after asking",
		examples: []string{"skiff delete --stack-name dev", "skiff delete --stack-name pr-12 --yes"},
		tables:   []string{"delete", "sync", config.Deploy},
		options: func(s *settings) []group {
			return []group{
				s.stackOptions(),
				s.appOptions(),
				s.deleteOptions(),
				s.bucketOptions(),
				s.providerOptions(),
				s.lockOptions(),
				s.streamOptions(),
				s.projectOptions("t"),
			}
		},
		run: runDelete,
	}
}

func (s *settings) deleteOptions() group {
	return group{"Delete", []option{
		s.yesOption(),
		{name: "no-prompts", value: on(&s.noPrompts), usage: "SAM's name for --yes"},
		{name: "role-arn", value: text(&s.RoleARN, "ARN"), usage: "the role that CloudFormation assumes, if not the stack's"},
		{name: "express", value: onOff(&s.Express), usage: "delete in CloudFormation's express mode"},
	}}
}

func runDelete(ctx context.Context, r *run) (result telemetry.Result, err error) {
	s := r.settings
	// SAM would take the deploy table's stack, and sync the other. Guess neither.
	_, inOwnTable := s.file.Table("delete")["stack_name"]
	named := inOwnTable || r.line.has("stack_name")
	other := s.file.Stack(config.Deploy)
	if !named && other != "" && other != s.StackName {
		return result, usagef("%s names two stacks, %s and %s; pass --stack-name to say which to delete",
			s.file.Path, s.StackName, other)
	}
	s.yes = s.yes || s.noPrompts
	if s.app != "" {
		return r.deleteApp(ctx)
	}
	_ = s.findTemplate() // only providers need it, and they say so
	m, err := r.connectStack(ctx, s)
	if err != nil {
		return result, err
	}
	return result, r.executor(ctx, m).Delete(ctx)
}

// deleteApp deletes each stack once those that depend on it are gone.
func (r *run) deleteApp(ctx context.Context) (result telemetry.Result, err error) {
	a, err := r.connectApp(ctx, r.settings)
	if err != nil {
		return result, err
	}
	if err := a.Link(ctx); err != nil {
		return result, err
	}
	for _, m := range a.selected() {
		for _, user := range a.all() {
			if user.leftOut != "" && user.Needs(m.Key) {
				r.events.Warnf("%s depends on %s, and is not deleted with it", user.Key, m.Key)
			}
		}
	}
	errs := a.WalkBack(func(s *app.Stack) error {
		m := a.members[s.Key]
		if m.leftOut != "" {
			return nil
		}
		began := time.Now()
		m.settings.yes = r.settings.yes
		err := r.memberExecutor(ctx, m, app.Member{}, nil).Delete(ctx)
		m.end(began, nil, err)
		return err
	})
	result.Left, err = a.conclude(ctx, errs)
	if err != nil {
		r.terminal.ShowLeft(result)
	} else {
		r.tellLeft(result.Left)
	}
	return result, err
}
