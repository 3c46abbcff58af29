package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"skiff/internal/config"
	"skiff/internal/deploy"
	"skiff/internal/ui"
	"skiff/sync"
	"skiff/telemetry"
)

// deploySettings are those of "sam deploy" that the engine knows nothing of.
type deploySettings struct {
	guided, confirm, noExecute, failOnEmpty bool
	onFailure                               string
	maxMinutes                              int
}

const oneSyncFlags = "--confirm-changeset, --fail-on-empty-changeset, --max-wait-duration and --on-failure DELETE"

// forOneSync reports whether one of oneSyncFlags is in force, which only syncOnce acts on.
func (d deploySettings) forOneSync() bool {
	return d.confirm || d.failOnEmpty || d.maxMinutes > 0 || d.onFailure == "delete"
}

func deployCommand() command {
	return command{
		name:    "deploy",
		summary: "Sync through CloudFormation alone, as sam build and sam deploy do",
		examples: []string{
			"skiff deploy --stack-name prod --confirm-changeset",
			"skiff deploy --config-env prod --no-fail-on-empty-changeset",
		},
		tables: []string{config.Deploy},
		options: func(s *settings) []group {
			return []group{
				s.stackOptions(), s.changeSetOptions(), s.parameterOptions(), s.deployOptions(), s.bucketOptions(),
				s.uploadOptions(), s.buildOptions(), s.lockOptions(), s.streamOptions(), s.projectOptions("t"),
			}
		},
		defaults: buildSettings,
		run:      runDeploy,
	}
}

// buildSettings returns how samconfig has "sam build" build.
func buildSettings(file *config.File) config.Table {
	table := file.Table("build")
	found := config.Table{}
	for _, o := range new(settings).buildOptions().options {
		if v, ok := table[o.key()]; ok {
			found[o.key()] = v
		}
	}
	return found
}

func (s *settings) changeSetOptions() group {
	d := &s.deploy
	return group{"Change set", []option{
		// "sam init" writes the key, which would stop every pipeline.
		{name: "confirm-changeset", once: true, value: onOff(&d.confirm), usage: "show the plan, and ask before acting"},
		{name: "no-execute-changeset", value: on(&d.noExecute), usage: "show the plan and change nothing"},
		{
			name:    "fail-on-empty-changeset",
			initial: "true",
			value:   onOff(&d.failOnEmpty),
			usage:   "exit 1 if there is nothing to do",
		},
		{
			name:  "on-failure",
			value: choice(&d.onFailure, "rollback", "delete", "do_nothing"),
			usage: "what follows a failed deploy; delete acts only on a new stack",
		},
		{name: "max-wait-duration", value: number(&d.maxMinutes, 1), usage: "stop waiting after this many minutes"},
		{name: "resolve-s3", value: ignored(bare), usage: "accepted for SAM's sake; its managed bucket is the default"},
		{name: "use-json", value: ignored(bare), usage: "accepted for SAM's sake"},
		{name: "no-progressbar", value: ignored(bare), usage: "accepted for SAM's sake; see --quiet"},
		{name: "guided", aliases: []string{"g"}, once: true, value: on(&d.guided), usage: "not supported"},
	}}
}

// borrowedOptions are deploy's for a sync: only as flags, and with no defaults.
func (s *settings) borrowedOptions() group {
	options := s.changeSetOptions().options
	for i := range options {
		options[i].once = true
		options[i].initial = ""
	}
	return group{"From deploy", options}
}

func runDeploy(ctx context.Context, r *run) (result telemetry.Result, err error) {
	s := r.settings
	if err := s.findTemplate(); err != nil {
		return result, err
	}
	s.Policy.DeployCode = true
	// SAM makes a change set, which expands a template without this.
	if autoExpand := "CAPABILITY_AUTO_EXPAND"; !slices.Contains(s.Capabilities, autoExpand) {
		s.Capabilities = append(s.Capabilities, autoExpand)
	}
	if s.deploy.noExecute {
		return runPlan(ctx, r)
	}
	m, err := r.connectStack(ctx, s)
	if err != nil {
		return result, err
	}
	return r.showResult(r.syncOnce(ctx, m))
}

// syncOnce syncs, with what the flags of "sam deploy" ask for before and after.
func (r *run) syncOnce(ctx context.Context, m *member) (result telemetry.Result, err error) {
	executor := r.executor(ctx, m)
	d := r.settings.deploy
	if d.confirm {
		if err := r.confirmPlan(ctx, executor); err != nil {
			return result, err
		}
	}
	if d.maxMinutes > 0 {
		tooLong := fmt.Errorf("--max-wait-duration of %d minutes is over; a deploy that has begun goes on", d.maxMinutes)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(d.maxMinutes)*time.Minute, tooLong)
		defer cancel()
	}
	result, err = executor.Sync(ctx)
	failure, failed := errors.AsType[*deploy.Failure](err)
	switch {
	case failed && d.onFailure == "delete" && failure.Stack != nil && !failure.Stack.Created():
		r.events.Noticef("Deleting stack %s, whose creation failed", failure.Stack.Name)
		request := deploy.DeleteRequest{RoleARN: r.settings.RoleARN, Express: r.settings.Express}
		return result, errors.Join(err, deploy.NewClient(m.cfg, r.events).Delete(ctx, failure.Stack, request))
	case err == nil && d.failOnEmpty && !result.Deployed && len(result.Synced) == 0:
		const advice = "pass --no-fail-on-empty-changeset to count that as success"
		return result, fmt.Errorf("no changes to deploy: stack %s is up to date; %s", r.settings.StackName, advice)
	}
	return result, err
}

func (r *run) confirmPlan(ctx context.Context, executor *sync.Executor) error {
	plan, err := executor.Plan(ctx)
	if err != nil || plan.Empty() {
		return err
	}
	var text strings.Builder
	if err := ui.WritePlan(&text, planToShow(r.settings.StackName, plan)); err != nil {
		return err
	}
	if err := r.terminal.Print(r.stderr, text.String()); err != nil {
		return err
	}
	switch {
	case r.settings.yes:
		return nil
	case !r.interactive:
		return errors.New("--confirm-changeset has no terminal to ask on; leave it out to go ahead")
	}
	return r.agree(ctx, text.String(), "Make these changes?", false)
}
