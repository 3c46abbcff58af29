package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"skiff/telemetry"
)

type files = map[string]string

const queueTemplate = `Parameters:
  Stage: {Type: String, Default: dev}
  Password: {Type: String, NoEcho: true, Default: none}
Resources:
  Queue: {Type: AWS::SQS::Queue}
Outputs:
  Stage: {Value: !Ref Stage, Description: Where}
`

// inProject moves the test to a new project and home, with no way to reach AWS.
func inProject(t *testing.T, project files) {
	t.Helper()
	home := t.TempDir()
	for name, value := range map[string]string{
		"HOME":                      home,
		"USERPROFILE":               home,
		"AppData":                   home,
		ciVariable:                  "",
		"SAM_DEBUG":                 "",
		"SAM_TEMPLATE_FILE":         "",
		"AWS_ACCESS_KEY_ID":         "test",
		"AWS_SECRET_ACCESS_KEY":     "test",
		"AWS_PROFILE":               "",
		"AWS_REGION":                "us-east-1",
		"AWS_ENDPOINT_URL":          "http://127.0.0.1:1",
		"AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	t.Chdir(t.TempDir())
	for name, text := range project {
		if err := writeFile(name, []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
}

// A user is a console whose output a test can read.
type user struct {
	*console
	out, err bytes.Buffer
}

// newUser returns one who types answers at a terminal or, with none, has no terminal.
func newUser(answers string) *user {
	u := new(user)
	u.console = newConsole(strings.NewReader(answers), &u.out, &u.err)
	u.interactive = answers != ""
	return u
}

// skiff runs a command line, and checks its exit code.
func (u *user) skiff(t *testing.T, code int, line string) *user {
	t.Helper()
	if got := u.main(t.Context(), strings.Fields("skiff "+line)); got != code {
		t.Errorf("skiff %s: exit %d, want %d\n%s%s", line, got, code, &u.out, &u.err)
	}
	return u
}

func skiff(t *testing.T, code int, line string) *user {
	t.Helper()
	return newUser("").skiff(t, code, line)
}

func (u *user) events(t *testing.T) (events []telemetry.Event) {
	t.Helper()
	for line := range strings.Lines(u.out.String()) {
		var e telemetry.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatalf("stdout has %q: %v", line, err)
		}
		events = append(events, e)
	}
	if len(events) == 0 || events[len(events)-1].Type != telemetry.RoundEnd {
		t.Fatalf("the events do not end with a result:\n%s", &u.out)
	}
	return events
}

func wantText(t *testing.T, got *bytes.Buffer, want string) {
	t.Helper()
	if !strings.Contains(got.String(), want) || strings.Contains(got.String(), "hunter2") {
		t.Errorf("got %q, want %q in it and no secret", got, want)
	}
}

func wantEqual[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestUsageErrors(t *testing.T) {
	inProject(t, files{"template.yaml": queueTemplate})
	const sync = "sync --stack-name app "
	for line, want := range map[string]string{
		"snyc":                          `no command "snyc" (did you mean sync?)`,
		"help init":                     `no command "init"; see`,
		"--region x sync":               "flags go after the command",
		"sync":                          "pass --stack-name",
		"sync --stack app":              "no flag --stack (did you mean --stack-name?)",
		"sync -tfoo":                    "no flag -tfoo (put a space after -t)",
		"sync --x=hunter2":              "no flag --x;",
		"sync -wacth":                   "no flag -wacth (did you mean --watch?)",
		"sync --watch=hunter2":          "--watch: want true or false",
		"sync --stack-name":             "--stack-name needs a value",
		sync + "--tags a=b c=d --wacth": "(did you mean --watch?)",
		sync + "Password=hunter2":       `"Password=…" follows no flag`,
		sync + "--parameter-overrides A=1 hunter2":      "--parameter-overrides: want Key=Value",
		sync + "--resource-id Fn":                       "add --code",
		sync + "-u --build-in-source":                   "exclude each other",
		sync + "-bi image":                              "need --use-container",
		sync + "--concurrency 0":                        "--concurrency: want a whole number, 1 or more",
		sync + "--lock-timeout soon":                    "want a duration",
		sync + "--output yaml":                          "want text or json",
		sync + "--watch-exclude Fn=*.txt":               "not a glob",
		sync + "--watch-exclude tmp":                    "want Id=pattern",
		sync + "--logs":                                 "add --watch",
		sync + "--detailed-exitcode":                    "add --dry-run",
		sync + "---tags=Password=hunter2":               `"---tags=…" is not written as a flag`,
		"Password=hunter2":                              `no command "Password=…"`,
		"build Password=hunter2":                        `"Password=…" follows no flag`,
		"build A B":                                     `"B" follows no flag`,
		"package --signing-profiles Fn=p:a:b":           "want Id=Profile or Id=Profile:Owner",
		"deploy -g":                                     "keep them with --save-params",
		sync + "--on-failure DELETE --disable-rollback": "exclude each other",
		sync + "--confirm-changeset --watch":            "exclude --watch",
		"list":                                          "list endpoints, list resources, list stack-outputs",
		"invoke":                                        "pass --stack-name",
		"logs":                                          "pass --stack-name",
		"invoke Fn -e {hunter2}":                        "--event: line 1: the event is not valid JSON",
		"invoke Fn -e {} --event-file f":                "exclude each other",
		"remote invoke Fn --test-event-name t":          "not supported",
		sync + "--event {}":                             "add --invoke",
		sync + "--invoke Fn --dry-run":                  "exclude each other",
		sync + "--watch --live-tail":                    "speeds up --logs",
		"logs -n f -s soon":                             "--start-time: want a time",
		"logs -n f -e 1h":                               "--end-time is before --start-time",
		sync + "--context stage=dev":                    "add --app cdk.json",
		sync + "--app cdk.json -c hunter2":              "--context: want KEY=VALUE",
		sync + "--app cdk.json -c aws:x=hunter2":        "aws:x is the CDK's own",
		"completion csh":                                "bash, zsh or fish",
	} {
		u := skiff(t, exitUsage, line)
		wantText(t, &u.err, want)
		wantEqual(t, "", u.out.String())
	}
}

func TestBadFilesAreFailures(t *testing.T) {
	inProject(t, files{
		"broken.toml": "[default.sync.parameters\n",
		"typed.yaml":  "default:\n  sync:\n    parameters:\n      watch: sometimes\n",
	})
	for flags, want := range map[string]string{
		"":                                       "no template.yaml, template.yml or template.json",
		"-t gone.yaml":                           "gone.yaml",
		"--config-file gone.toml":                "there is no gone.toml",
		"--config-file broken.toml":              "broken.toml:1: not valid TOML",
		"--config-file typed.yaml":               "typed.yaml:4: watch: want true or false",
		"--parameter-overrides file://gone.yaml": "read parameters: open gone.yaml",
	} {
		u := skiff(t, exitFailure, "sync --stack-name app --output json "+flags)
		wantText(t, &u.err, want)
		wantText(t, bytes.NewBufferString(u.events(t)[0].Error), want)
	}
}

func TestHelp(t *testing.T) {
	for line, want := range map[string]string{
		"":                           "Commands:",
		"--help":                     "Commands:",
		"help":                       "Commands:",
		"--version":                  "skiff version",
		"help logs":                  "--start-time, -s TIME",
		"sync -h":                    "--build-image, -bi [ID=]URI",
		"sync --tags a=b c=d --help": "--[no-]watch",
		"list stack-outputs --help":  "--output table|json",
		"completion --help":          "source <(skiff completion bash)",
		"completion fish":            "-o bi -r",
	} {
		wantText(t, &skiff(t, exitOK, line).out, want)
	}
}

func TestExamplesParse(t *testing.T) {
	inProject(t, nil)
	for _, cmd := range commands() {
		for _, example := range cmd.examples {
			line, _, _ := strings.Cut(strings.TrimPrefix(example, "skiff "), " > ")
			wantText(t, &skiff(t, exitFailure, line+" --config-file gone.toml").err, "there is no gone.toml")
		}
	}
}

func TestBashCompletion(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip(err)
	}
	for words, want := range map[string]string{
		"p":                       "plan package",
		"sync -y --no-wat":        "--no-watch",
		"l":                       "logs list",
		"list s":                  "stack-outputs",
		"list stack-outputs --st": "--stack-name",
		"remote invoke --event-":  "--event-file",
		"help sy":                 "sync",
		"completion z":            "zsh",
		"sync -t temp":            "",
	} {
		script := bashCompletion() + `COMP_WORDS=(skiff "$@"); COMP_CWORD=$#; _skiff; echo "${COMPREPLY[*]}"`
		args := slices.Concat([]string{"-c", script, "bash"}, strings.Fields(words))
		out, err := exec.Command("bash", args...).Output()
		if got := strings.TrimSpace(string(out)); err != nil || got != want {
			t.Errorf("%q completes to %q, %v; want %q", words, got, err, want)
		}
	}
}

// with runs work in place of a command's own, on a real command line.
func (u *user) with(t *testing.T, cmd command, args []string, work func(context.Context, *run) error) int {
	t.Helper()
	cmd.run = func(ctx context.Context, r *run) (telemetry.Result, error) {
		return telemetry.Result{}, work(ctx, r)
	}
	return exitCode(u.runCommand(t.Context(), cmd, args))
}

func TestSignals(t *testing.T) {
	inProject(t, nil)
	args := []string{"--stack-name", "app", "--output", "json"}

	u := newUser("")
	wantEqual(t, exitFailure, u.with(t, syncCommand(), args, func(ctx context.Context, r *run) error {
		r.signals <- os.Interrupt
		<-ctx.Done()
		return ctx.Err()
	}))
	wantEqual(t, "interrupted", u.events(t)[0].Error)

	u = newUser("")
	u.repeatWindow = time.Hour
	wantEqual(t, exitOK, u.with(t, syncCommand(), args, func(_ context.Context, r *run) error {
		for range cap(r.signals) + 2 { // so that at least two are taken
			r.signals <- os.Interrupt
		}
		return nil
	}))

	u = newUser("")
	u.repeatWindow = 0
	wantEqual(t, exitFailure, u.with(t, syncCommand(), args, func(ctx context.Context, r *run) error {
		r.events.Start("Function", "Orders/Api")
		r.signals <- os.Interrupt
		<-ctx.Done()
		r.signals <- os.Interrupt
		<-t.Context().Done() // a call that never ends
		return nil
	}))
	wantText(t, &u.err, "running in AWS:\n  Orders/Api")
}

func TestAbandonedWorkIsNotHeardAgain(t *testing.T) {
	inProject(t, nil)
	u := newUser("")
	u.repeatWindow = 0
	exited := make(chan struct{})
	finished := make(chan struct{})
	args := []string{"--stack-name", "app", "--output", "json", "--trace", "trace.json"}
	wantEqual(t, exitFailure, u.with(t, syncCommand(), args, func(ctx context.Context, r *run) error {
		defer close(finished)
		r.signals <- os.Interrupt
		<-ctx.Done()
		r.signals <- os.Interrupt
		for last := false; !last; {
			select {
			case <-exited:
				last = true
			default:
			}
			r.events.Warnf("still here")
			_ = r.terminal.Print(r.stderr, "a reply\n")
		}
		return nil
	}))
	close(exited)
	<-finished
	u.events(t) // which end with the result
	wantEqual(t, true, strings.HasSuffix(u.err.String(), "error: interrupted\n"))
	var trace []struct{ Name string }
	if err := json.Unmarshal([]byte(contents(t, "trace.json")), &trace); err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "Result", trace[len(trace)-1].Name)
}

func TestConfirm(t *testing.T) {
	inProject(t, nil)
	twice := func(ctx context.Context, r *run) error {
		for range 2 {
			if err := r.confirm(ctx, r.settings, "it is protected"); err != nil {
				return err
			}
		}
		r.events.Noticef("changed")
		return nil
	}
	for _, c := range []struct {
		answers, flag string
		code          int
		out, err      string
	}{
		{"", "--no-watch", exitFailure, "", "it is protected; pass --yes"},
		{"", "--yes", exitOK, "changed", ""},
		{"what?\nY\n", "--no-watch", exitOK, "changed", "it is protected. Go ahead? [y/N]"},
		{"\n", "--no-watch", exitOK, "Declined", "[y/N]"},
		{"no line end", "--no-watch", exitFailure, "", "no answer"},
	} {
		u := newUser(c.answers)
		wantEqual(t, c.code, u.with(t, syncCommand(), []string{"--stack-name", "app", c.flag}, twice))
		wantText(t, &u.out, c.out)
		wantText(t, &u.err, c.err)
	}
}

func TestDevelopmentQuestionIsAskedOnce(t *testing.T) {
	inProject(t, nil)
	list, _ := readOptIns()
	const metadata = `{"telemetryEnabled": false, "accelerateOptInStacks": ["older"]}`
	if err := writeFile(list.path, []byte(metadata)); err != nil {
		t.Fatal(err)
	}
	asked := func(answers string, flags ...string) bool {
		u := newUser(answers)
		args := append([]string{"-t", filepath.FromSlash("/project/template.yaml"), "--stack-name", "app"}, flags...)
		wantEqual(t, exitOK, u.with(t, syncCommand(), args, func(ctx context.Context, r *run) error {
			return r.confirmDevelopment(ctx, r.settings)
		}))
		return strings.Contains(u.err.String(), "Is app a development stack? [Y/n]")
	}
	wantEqual(t, []bool{false, false, false, true, true, false},
		[]bool{asked(""), asked("\n", "--yes"), asked("\n", "--sandbox"), asked("n\n"), asked("\n"), asked("\n")})

	list, _ = readOptIns()
	wantEqual(t, "false", string(list.fields["telemetryEnabled"]))
	if filepath.Separator == '/' {
		wantEqual(t, []string{"older", "616dfb3ee897d6b2b5df4405f3366b16"}, list.stacks)
	}
}
