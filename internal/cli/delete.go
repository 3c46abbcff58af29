package cli

import (
	"context"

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
			return []group{s.stackOptions(), {"Delete", []option{
				s.yesOption(),
				{name: "no-prompts", value: on(&s.noPrompts), usage: "SAM's name for --yes"},
				{name: "role-arn", value: text(&s.RoleARN, "ARN"), usage: "the role that CloudFormation assumes, if not the stack's"},
				{name: "express", value: onOff(&s.Express), usage: "delete in CloudFormation's express mode"},
			}}, s.bucketOptions(), s.lockOptions(), s.streamOptions(), s.projectOptions("t")}
		},
		run: runDelete,
	}
}

func runDelete(ctx context.Context, r *run) (result telemetry.Result, err error) {
	s := r.settings
	// SAM would take the deploy table's stack, and sync the other. Guess neither.
	_, own := s.file.Table("delete")["stack_name"]
	if other := s.file.Stack(config.Deploy); !own && !r.line.has("stack_name") && other != "" && other != s.StackName {
		return result, usagef("%s names two stacks, %s and %s; pass --stack-name to say which to delete", s.file.Path, s.StackName, other)
	}
	s.yes = s.yes || s.noPrompts
	executor, err := r.executor(ctx, s)
	if err != nil {
		return result, err
	}
	return result, executor.Delete(ctx)
}
