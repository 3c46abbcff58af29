package plan_test

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"skiff/internal/artifact"
	"skiff/internal/blob"
	"skiff/internal/flow"
	"skiff/internal/plan"
	"skiff/internal/stack"
	"skiff/internal/stack/stacktest"
	"skiff/nested"
	"skiff/telemetry"
)

const project = `
Transform: AWS::Serverless-2016-10-31
Description: first
Parameters:
  Size: {Type: Number, Default: 128}
Conditions:
  Never: !Equals [a, b]
Resources:
  A: {Type: AWS::Serverless::Function, Properties: {CodeUri: <a1>, Role: r, Timeout: 3, MemorySize: !Ref Size}}
  B: {Type: AWS::Serverless::Function, Properties: {CodeUri: <b1>, Role: r, FunctionName: b},
    Connectors: {C: {Properties: {Permissions: Read}}}}
  Unused: {Type: AWS::Serverless::Function, Condition: Never, Properties: {CodeUri: <off1>, Role: r}}
  Job: {Type: AWS::Glue::Job, Properties: {Command: {ScriptLocation: <script1>}}}
  Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: child.yaml, Parameters: {P: given}}}
Outputs:
  Plain: {Value: plain}
  Shared: {Value: shared, Export: {Name: x}}
`

const child = `
Parameters: {P: {Type: String}}
Resources: {Topic: {Type: AWS::SNS::Topic, Properties: {DisplayName: topic, Wait: 5}}}
`

// A story is one row of the table: an edit of the project, what the flows find, and the plan.
type story struct {
	name     string
	from, to string // in either template
	verdicts map[string]flow.Verdict
	snapshot func(*stack.Snapshot)
	override string // of Size
	input    func(*plan.Input)
	want     string // the plan, or the error
}

func push(path string, after ...string) flow.Verdict {
	return flow.Push(flow.Step{Path: path, What: "code changed", After: after, Guarded: true})
}

// live is a verdict that counts as read.
type live struct{ flow.Verdict }

func (s story) make(t *testing.T) (*plan.Plan, error) {
	edit := strings.NewReplacer(cmp.Or(s.from, "\x00"), s.to)
	test := stacktest.Case{
		Deployed:      project,
		Local:         edit.Replace(project),
		DeployedChild: child,
		LocalChild:    edit.Replace(child),
		Parameters:    map[string]string{"Size": "128"},
		Edit:          s.snapshot,
	}
	if s.override != "" {
		test.Options.Overrides = map[string]string{"Size": s.override}
	}
	in := plan.Input{ApplyPolicy: true, CanExpand: true, Now: stacktest.DeployTime()}
	in.Survey = &flow.Survey{Tree: test.Tree(t)}
	if s.input != nil {
		s.input(&in)
	}
	in.Selects = func(r *stack.Resource) bool { return in.Filter.Selects(r.Stack, r.Written) }
	in.Observations = in.Observe(t.Context(), &flow.Reads{}, []flow.Flow{{
		Claims: flow.Claims{Type: "AWS::Lambda::Function", Code: []string{"Code"}, Hot: []string{"Timeout", "MemorySize"}},
		Observe: func(_ context.Context, _ *flow.Reads, target flow.Target) (flow.Live, error) {
			verdict, given := s.verdicts[target.Path]
			switch {
			case verdict.Why == "unserved":
				return nil, nil
			case verdict.Why == "unread":
				return nil, errors.New("denied")
			case !given:
				verdict = flow.InSync()
			}
			return live{verdict}, nil
		},
	}})
	return plan.Make(in)
}

func describe(p *plan.Plan, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var lines []string
	add := func(label string, reasons ...telemetry.Reason) {
		for _, r := range reasons {
			lines = append(lines, label+": "+r.String())
		}
	}
	add("deploy", p.Deploy...)
	for _, step := range p.Steps {
		add("push", step.Reason())
	}
	add("left", p.Left...)
	add("failed", p.Failed...)
	add("note", p.Notes...)
	if p.Swapping {
		lines = append(lines, "swap")
	}
	if p.NeedsExpansion {
		lines = append(lines, "expand")
	}
	return strings.Join(lines, "; ")
}

func run(t *testing.T, stories []story) {
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			if got := describe(s.make(t)); got != s.want {
				t.Errorf("\n got %s\nwant %s", got, s.want)
			}
		})
	}
}

type verdicts = map[string]flow.Verdict

func days(n int, more time.Duration) func(*plan.Input) {
	return func(in *plan.Input) {
		in.Policy.AutoSyncDays = 7
		in.Now = in.Now.Add(time.Duration(n)*24*time.Hour + more)
	}
}

func TestStatus(t *testing.T) {
	run(t, []story{
		{name: "nothing changed"},
		{
			name:     "no stack",
			snapshot: func(s *stack.Snapshot) { *s = stack.Snapshot{} },
			want:     "deploy: the stack does not exist",
		},
		{name: "rolled back", snapshot: func(s *stack.Snapshot) { s.Stack.Status = "UPDATE_ROLLBACK_COMPLETE" }},
		{
			name:     "failed",
			snapshot: func(s *stack.Snapshot) { s.Stack.Status = "UPDATE_FAILED" },
			want:     "deploy: the stack is UPDATE_FAILED",
		},
		{
			name:     "a nested stack failed",
			snapshot: func(s *stack.Snapshot) { s.Describe("Child").Status = "UPDATE_FAILED" },
			want:     "deploy: Child: the nested stack is UPDATE_FAILED",
		},
		{
			name:     "a nested stack was given another parameter",
			snapshot: func(s *stack.Snapshot) { s.Describe("Child").Parameters = map[string]string{"P": "theirs"} },
			want:     "deploy: Child: parameter P is not what its parent passes",
		},
		{
			name:     "a nested stack was updated after the deploy",
			snapshot: func(s *stack.Snapshot) { s.Record.Deploy.Nested = map[string]time.Time{"Child": {}} },
			want:     "deploy: Child: was updated directly",
		},
	})
}

func TestTemplates(t *testing.T) {
	const moved = "deploy: A: the content of CodeUri changed"
	run(t, []story{
		{name: "a property", from: "Timeout: 3", to: "Timeout: 9", want: "deploy: A: Timeout 3 → 9"},
		{name: "in a nested stack", from: "e: topic", to: "e: t", want: "deploy: Child/Topic: DisplayName topic → t"},
		{name: "code", from: "a1", to: "a2", verdicts: verdicts{"A": push("A")}, want: "push: A: code changed"},
		{name: "code that is live", from: "a1", to: "a2"},
		{name: "code that a condition leaves out", from: "off1", to: "off2"},
		{
			name: "a file with no flow",
			from: "script1",
			to:   "script2",
			want: "deploy: Job: the content of Command.ScriptLocation changed",
		},
		{
			name:     "code that its flow passes over",
			from:     "a1",
			to:       "a2",
			verdicts: verdicts{"A": {Why: "unserved"}},
			want:     moved,
		},
		{
			name: "code of a type that an emulator left unexpanded", from: "a1", to: "a2", want: moved,
			snapshot: func(s *stack.Snapshot) {
				s.Deployed.Resources["A"] = nested.Physical{Type: "AWS::Serverless::Function", ID: "a"}
			},
		},
		{
			name:     "a hidden edit is gone",
			snapshot: func(s *stack.Snapshot) { s.Record.Deploy.HiddenEdits = []blob.Digest{{1}} },
			want:     "deploy: text that CloudFormation does not read back has changed",
		},
	})
}

func TestSettings(t *testing.T) {
	const role = "arn:role"
	withRole := func(in *plan.Input) { in.Settings.RoleARN = role }
	run(t, []story{
		{name: "a parameter", override: "256", want: "deploy: parameter Size 128 → 256"},
		{name: "the same parameter", override: "128"},
		{
			name:  "a tag",
			input: func(in *plan.Input) { in.Settings.Tags = map[string]string{"team": "red"} },
			want:  "deploy: tag team added: red",
		},
		{name: "omitted tags", snapshot: func(s *stack.Snapshot) { s.Stack.Tags = map[string]string{"team": "red"} }},
		{name: "the role", input: withRole, want: "deploy: role added: arn:role"},
		{
			name: "a role that a no-op did not store", input: withRole,
			snapshot: func(s *stack.Snapshot) { s.Record.Deploy.Role = role },
			want:     "note: the stack takes its new role only with its next change",
		},
		{
			name:  "notification ARNs",
			input: func(in *plan.Input) { in.Settings.NotificationARNs = []string{"b", "a"} },
			want:  "deploy: notification ARNs added: a b",
		},
	})
}

func TestPolicy(t *testing.T) {
	both := verdicts{"A": push("A"), "B": push("B")}
	const pushes = "push: A: code changed; push: B: code changed"
	run(t, []story{
		{name: "under the cap", verdicts: both, input: func(in *plan.Input) { in.Policy.MaxFlows = 3 }, want: pushes},
		{
			name: "at the cap", verdicts: both, input: func(in *plan.Input) { in.Policy.MaxFlows = 2 },
			want: "deploy: 2 resources need a code sync, and --max-flows is 2; " + pushes,
		},
		{name: "seven days and 23 hours", input: days(7, 23*time.Hour)},
		{name: "eight days", input: days(8, 0), want: "deploy: the last deploy was 8 days ago, and --auto-sync-days is 7"},
		{
			name: "eight days, but a later update had nothing to do", input: days(8, 0),
			snapshot: func(s *stack.Snapshot) { s.Record.Deploy.Checked = s.Stack.Changed.Add(48 * time.Hour) },
		},
		{
			name:  "forced",
			input: func(in *plan.Input) { in.Policy.AlwaysDeploy = true },
			want:  "deploy: --no-skip-deploy-sync was given",
		},
		{name: "forced, in a later round", input: func(in *plan.Input) {
			in.Policy.AlwaysDeploy = true
			in.ApplyPolicy = false
		}},
	})
}

func TestDoubt(t *testing.T) {
	unreadable := errors.New("denied")
	run(t, []story{
		{name: "no verdict", verdicts: verdicts{"A": {}}, want: "deploy: A: no flow can tell whether it is live"},
		{name: "no flow will do", verdicts: verdicts{"A": flow.Deploy("why")}, want: "deploy: A: why"},
		{name: "a resource", verdicts: verdicts{"A": {Why: "unread"}}, want: "deploy: A: could not be read: denied"},
		{
			name:     "stuck",
			verdicts: verdicts{"A": flow.Stuck("why"), "B": push("B")},
			want:     "push: B: code changed; failed: A: why",
		},
		{name: "a bad source", verdicts: verdicts{"A": flow.Refuse(errors.New("A: bad"))}, want: "error: A: bad"},
		{
			name:     "the record",
			snapshot: func(s *stack.Snapshot) { s.RecordErr = unreadable },
			want:     "deploy: the record could not be read: denied",
		},
		{
			name:     "a nested template",
			snapshot: func(s *stack.Snapshot) { s.Deployed.At("Child").Err = unreadable },
			want:     "deploy: Child: the deployed stack could not be read: denied",
		},
		{
			name:     "a missing function",
			snapshot: func(s *stack.Snapshot) { delete(s.Deployed.Resources, "B") },
			want:     "deploy: B: is not in the stack",
		},
	})
}

func TestSwaps(t *testing.T) {
	stories := []story{
		{name: "a hot property", from: "Timeout: 3", to: "Timeout: 9", want: "swap"},
		{name: "a parameter", override: "256", want: "swap"},
		{name: "what no resource shows", from: "first", to: "second", want: "swap"},
		{name: "only quotes", from: "Wait: 5", to: "Wait: '5'", want: "swap"},
		{name: "a known output", from: "Value: plain", to: "Value: other", want: "swap"},
		{
			name: "an export", from: "Value: shared", to: "Value: s",
			want: "deploy: Outputs.Shared.Value shared → s; deploy: output Shared cannot be swapped",
		},
		{
			name: "a cold property", from: "FunctionName: b", to: "FunctionName: c",
			want: "deploy: B: FunctionName b → c; deploy: B: FunctionName cannot be swapped",
		},
		{
			name: "a policy on deletion", from: "B: {", to: "B: {DeletionPolicy: Retain, ",
			want: "deploy: B: DeletionPolicy added: Retain; deploy: B: DeletionPolicy cannot be swapped",
		},
		{
			name: "a condition that turns",
			from: "[a, b]",
			to:   "[a, a]",
			want: `deploy: Conditions.Never {"Fn::Equals":["a","b"]} → {"Fn::Equals":["a","a"]}; ` +
				"deploy: Unused: is not in the stack",
		},
		{
			name: "what the flow refuses", from: "Timeout: 3", to: "Timeout: 9", verdicts: verdicts{"A": flow.Deploy("no")},
			want: "deploy: A: Timeout 3 → 9; deploy: A: no",
		},
		{
			name: "a connector", from: "Permissions: Read", to: "Permissions: Write",
			want: "deploy: B: Connectors.C.Properties.Permissions Read → Write; " +
				"deploy: B: Connectors.C.Properties.Permissions cannot be swapped; expand",
		},
		{
			name: "what the transform may explain", from: "Timeout: 3", to: "Timeout: 9",
			verdicts: verdicts{"A": {Why: "unknown", NeedsExpansion: true}},
			want:     "deploy: A: Timeout 3 → 9; deploy: A: unknown; expand",
		},
	}
	for i := range stories {
		stories[i].input = func(in *plan.Input) { in.Policy.Hotswap = true }
	}
	run(t, stories)
}

func TestFilters(t *testing.T) {
	filter := func(f plan.Filter) func(*plan.Input) { return func(in *plan.Input) { in.Filter = f } }
	onlyA := filter(plan.Filter{CodeOnly: true, Resources: []string{"A"}})
	const others = "left: not selected, so not checked: B, Unused"
	run(t, []story{
		{
			name: "--code", from: "Timeout: 3", to: "Timeout: 9", verdicts: verdicts{"A": push("A")},
			input: filter(plan.Filter{CodeOnly: true}),
			want:  "push: A: code changed; left: A: needs a deploy: Timeout 3 → 9",
		},
		{name: "one resource", from: "b1", to: "b2", verdicts: verdicts{"B": push("B")}, input: onlyA, want: others},
		{
			name: "one that needs a deploy", verdicts: verdicts{"A": flow.Deploy("why")}, input: onlyA,
			want: `left: A: needs a deploy: why; ` + others + `; failed: A: why; run "skiff sync" without --code`,
		},
		{
			name: "what refers to one that waits", verdicts: verdicts{"A": flow.Deploy("why"), "B": push("B", "A")},
			input: filter(plan.Filter{CodeOnly: true}),
			want:  "left: A: needs a deploy: why; left: B: code changed, but waits for what it refers to",
		},
		{
			name:  "a stack that needs a deploy",
			from:  "e: topic",
			to:    "e: t",
			input: filter(plan.Filter{Stacks: []string{"Child"}}),
			want: "error: --stack-filter cannot hold, since a nested stack deploys only with its root: " +
				"Child/Topic: DisplayName topic → t; sync without the filter",
		},
		{
			name: "a build that has not ended", from: "first", to: "second", verdicts: verdicts{"B": push("B")},
			input: func(in *plan.Input) { in.Tree.Artifacts[0].Ready = false },
			want:  "push: B: code changed; left: needs a deploy: Description first → second; left: A: " + flow.Unbuilt,
		},
	})
}

func TestBesideADeploy(t *testing.T) {
	first := story{from: "Timeout: 3", to: "Timeout: 9", verdicts: verdicts{"A": push("A"), "B": push("B")}}
	var running plan.Running
	first.input = func(in *plan.Input) {
		in.Background = true
		running.Survey = in.Survey
	}
	p, err := first.make(t)
	if err != nil || p.Keys["A"] != artifact.ByContent || p.Keys["B"] != artifact.Keep {
		t.Fatalf("only the edited function's code should move: %v, %v", p.Keys, err)
	}
	running.Keys = p.Keys
	during := func(busy string) func(*plan.Input) {
		return func(in *plan.Input) {
			in.Phase = plan.DuringDeploy
			in.Running = &plan.Running{Findings: running.Findings, Keys: running.Keys, Busy: map[string]bool{busy: true}}
		}
	}
	const waits = "left: the stack's update has not ended"
	saved := verdicts{"A": push("A")}
	run(t, []story{
		{name: "a save", from: "a1", to: "a2", verdicts: saved, input: during("B"), want: "push: A: code changed; " + waits},
		{
			name: "while its function is updated", from: "a1", to: "a2", verdicts: saved, input: during("A"),
			want: waits + "; left: A: code changed, but waits while CloudFormation updates it",
		},
	})
}

func TestAfterADeploy(t *testing.T) {
	after := func(in *plan.Input) { in.Phase = plan.AfterDeploy }
	run(t, []story{
		{name: "an edit that was not stored", from: "first", to: "second", input: after},
		{name: "doubt", verdicts: verdicts{"A": flow.Deploy("why")}, input: after, want: "deploy: A: why"},
		{
			name: "a nested stack that is not as sent", from: "e: topic", to: "e: t", input: after,
			want: "deploy: Child/Topic: its nested stack was updated directly; sync again",
		},
	})
	p, _ := story{from: "first", to: "second", input: after}.make(t)
	run(t, []story{{
		name: "which then counts as deployed", from: "first", to: "second",
		snapshot: func(s *stack.Snapshot) { s.Record.Deploy.HiddenEdits = p.HiddenEdits },
	}})
}

func TestOnlyAGuardedStepAloneNeedsNoLease(t *testing.T) {
	for want, s := range map[bool]story{
		true:  {verdicts: verdicts{"A": push("A")}},
		false: {verdicts: verdicts{"A": push("A"), "B": push("B")}},
	} {
		if p, _ := s.make(t); p.IsSinglePush() != want {
			t.Errorf("%s: IsSinglePush is %t", describe(p, nil), !want)
		}
	}
}
