package cli

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"skiff/telemetry"
)

const sandboxConfig = `[default.global.parameters]
stack_name = "app"
sandbox = true
[default.sync.parameters]
watch = true
parameter_overrides = "file://parameters.yaml"
`

func inSandbox(t *testing.T) {
	t.Helper()
	inProject(t, files{
		"template.yaml":   queueTemplate,
		"samconfig.toml":  sandboxConfig,
		"parameters.yaml": "Stage: first",
	})
}

func TestLifeOfAStack(t *testing.T) {
	inSandbox(t)
	t.Setenv(ciVariable, "true")

	events := skiff(t, exitPending, "sync --dry-run --detailed-exitcode --output json").events(t)
	reason := events[len(events)-2]
	end := events[len(events)-1]
	wantEqual(t, telemetry.DeployReason, reason.Type)
	wantEqual(t, *reason.Reason, end.Result.Left[0])
	markdown := skiff(t, exitOK, "plan --format markdown")
	wantText(t, &markdown.out, "#")
	wantText(t, &markdown.err, "Stack app in account")

	const sync = "sync --outputs-file out/stack.json --trace trace.json --parameter-overrides Password=hunter2"
	for _, outcome := range []string{"Deployed", "Up to date"} {
		u := skiff(t, exitOK, sync)
		wantText(t, &u.out, outcome)
		wantEqual(t, "{\n  \"Stage\": \"first\"\n}\n", contents(t, "out/stack.json"))
		wantEqual(t, true, strings.Contains(contents(t, "trace.json"), "DescribeStacks"))
		if err := os.Remove("out/stack.json"); err != nil {
			t.Fatal(err)
		}
	}
	skiff(t, exitOK, "plan --detailed-exitcode")
	skiff(t, exitOK, "refresh --detailed-exitcode")
	wantEqual(t, `[
  {
    "OutputKey": "Stage",
    "OutputValue": "first",
    "Description": "Where"
  }
]
`, skiff(t, exitOK, "list stack-outputs --output json").out.String())
	wantText(t, &skiff(t, exitFailure, "logs").err, "has no functions")

	wantText(t, &skiff(t, exitFailure, "delete").err, "--yes")
	wantText(t, &newUser("n\n").skiff(t, exitOK, "delete").out, "Declined")
	wantText(t, &skiff(t, exitOK, "outputs").out, "first")
	skiff(t, exitOK, "delete --no-prompts")
	skiff(t, exitOK, "delete")
	skiff(t, exitFailure, "outputs")
}

func TestConfirmChangeset(t *testing.T) {
	inSandbox(t)
	declined := newUser("\n").skiff(t, exitOK, "sync --confirm-changeset")
	wantText(t, &declined.err, "the stack does not exist")
	wantText(t, &declined.err, "Make these changes? [y/N]")
	wantText(t, &declined.out, "left out: everything, since the question was declined\nNothing synced")
	skiff(t, exitFailure, "outputs")
	newUser("y\n").skiff(t, exitOK, "sync --confirm-changeset")
	wantText(t, &skiff(t, exitOK, "outputs").out, "first")
}

func TestDeployPrefersItsOwnTable(t *testing.T) {
	inProject(t, files{"samconfig.toml": `[default.global.parameters]
stack_name = "dev"
[default.build.parameters]
use_container = true
template_file = "other.yaml"
[default.deploy.parameters]
stack_name = "prod"
on_failure = "DO_NOTHING"
`})
	wantEqual(t, exitOK, newUser("").with(t, deployCommand(), nil, func(_ context.Context, r *run) error {
		s := r.settings
		wantEqual(t, []any{"prod", "", true, true}, []any{s.StackName, s.Template, s.DisableRollback, s.Build.UseContainer})
		return nil
	}))
}

func TestADeclinedQuestionEndsAWatch(t *testing.T) {
	const production = "[default.deploy.parameters]\nstack_name = 'app'\n"
	inProject(t, files{"template.yaml": queueTemplate, "samconfig.toml": production})
	skiff(t, exitOK, "deploy --sandbox")
	const watch = "sync --sandbox --watch --output json --parameter-overrides Stage=other"
	events := newUser("n\n").skiff(t, exitOK, watch).events(t)
	end := events[len(events)-1]
	wantEqual(t, []telemetry.Reason{{What: "everything, since the question was declined"}}, end.Result.Left)
}

// rounds signals each result that is written to it.
type rounds chan struct{}

func (r rounds) Write(line []byte) (int, error) {
	if strings.Contains(string(line), `"type":"Result"`) {
		select {
		case r <- struct{}{}:
		default:
		}
	}
	return len(line), nil
}

func TestWatchFollowsAParameterFile(t *testing.T) {
	inSandbox(t)
	ended := make(rounds, 1)
	c := newConsole(strings.NewReader(""), ended, io.Discard)
	running, exited := context.WithCancel(t.Context())
	var code int
	go func() {
		defer exited()
		code = c.main(t.Context(), strings.Fields("skiff sync --output json --outputs-file stack.json --logs"))
	}()
	for _, stage := range []string{"first", "second"} {
		if err := writeFile("parameters.yaml", []byte("Stage: "+stage)); err != nil {
			t.Fatal(err)
		}
		var outputs []byte
		for !strings.Contains(string(outputs), stage) {
			select {
			case <-ended:
			case <-running.Done():
				t.Fatalf("the watch ended by itself, with exit %d", code)
			}
			outputs, _ = os.ReadFile("stack.json")
		}
	}
	c.signals <- os.Interrupt
	<-running.Done()
	wantEqual(t, exitOK, code)
}
