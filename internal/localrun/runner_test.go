package localrun_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"skiff/internal/archive"
	"skiff/internal/blob"
	"skiff/internal/build/buildtest"
	"skiff/internal/localrun"
)

const counter = `
import logging, sys
print("starting")
calls = []
def handler(event, context):
    calls.append(event)
    logging.warning("call %d", len(calls))
    sys.stdout.write("no line end")
    return len(calls)
`

func TestProcessStaysWarmUntilItsFunctionChanges(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	fn := f.python(counter)
	f.equal(f.invoke(fn, "{}"), "1")
	const cold = `^starting\nSTART .*\n\[WARNING\]\tcall 1\nno line end\nEND .*\nREPORT .*Init Duration.*\n$`
	if !regexp.MustCompile(cold).MatchString(f.log) {
		t.Errorf("the log is %q", f.log)
	}
	f.equal(f.invoke(fn, "{}"), "2")
	if strings.Contains(f.log, "Init") || !strings.HasPrefix(f.log, "START") {
		t.Errorf("the log of a warm start is %q", f.log)
	}
	fn.Env = map[string]string{"NEW": "1"}
	f.equal(f.invoke(fn, "{}"), "1")
	fn.Code = f.zip(files{"app.py": counter + "#"})
	f.equal(f.invoke(fn, "{}"), "1")
}

func TestEnvironmentIsNotTheUsers(t *testing.T) {
	t.Setenv("USERS_SECRET", "hunter2")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
	f := newFixture(t)
	fn := f.python("import os\ndef handler(*_): return dict(os.environ)")
	fn.Env = map[string]string{"TABLE": "orders", "API_PATH": "/a/:id", "AWS_ENDPOINT_URL": "http://other.test"}
	got := f.invoke(fn, "{}")
	f.contains(got, `"TABLE": "orders"`, `"/a/:id"`, `"AWS_SECRET_ACCESS_KEY": "sandbox"`, "http://sandbox.test")
	if strings.Contains(got, "hunter2") || strings.Contains(got, "other.test") {
		t.Errorf("the function sees %s", got)
	}
}

func TestLaterLayersWinAndLinksReachThem(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	fn := f.python("")
	var code bytes.Buffer
	err := archive.Write(t.Context(), &code, []archive.Entry{
		archive.Literal("app.py", []byte("import a, b, c\ndef handler(*_): return a.N + b.N + c.N")),
		{Name: "c.py", Mode: fs.ModeSymlink, Data: []byte("/opt/share/c.py")},
	})
	if err != nil {
		t.Fatal(err)
	}
	fn.Code = blob.New(code.Bytes())
	fn.Layers = []blob.Blob{
		f.zip(files{"python/a.py": "N = 1", "python/lib/python3.13/site-packages/b.py": "N = 20"}),
		f.zip(files{"python/a.py": "N = 2", "share/c.py": "N = 300"}),
	}
	f.equal(f.invoke(fn, "{}"), "322")
}

func TestTimeoutLeavesTheFunctionUsable(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	fn := f.python("def handler(event, _):\n print('busy')\n while event: pass")
	fn.Timeout = time.Second
	f.contains(f.invoke(fn, "true"), "failed", "Sandbox.Timedout", "Task timed out after 1.00 seconds")
	f.contains(f.log, "busy", "Status: timeout")
	f.equal(f.invoke(fn, "false"), "null")
}

func TestCrashDoesNotFailTheNextInvocation(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "node")
	f := newFixture(t)
	fn := f.function("nodejs22.x", files{"app.js": `exports.handler = (crash, context, done) => {
		setImmediate(() => { if (crash) throw new Error("crash"); done(null, 1) })
	}`})
	for range 3 {
		f.contains(f.invoke(fn, "true"), "failed", "crash")
		f.equal(f.invoke(fn, "false"), "1")
	}
}

func TestFloodOfOutputIsBounded(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.equal(f.invoke(f.python("def handler(*_): print('x' * (8 << 20))"), "{}"), "null")
	f.contains(f.log, "(the sandbox dropped ", "REPORT")
}

func TestRefusals(t *testing.T) {
	f := newFixture(t)
	f.contains(f.invoke(f.function("ruby3.3", files{"app.rb": ""}), "{}"), "refused", `not "ruby3.3"`)
	f.contains(f.invoke(f.function("provided.al2", files{"main": ""}), "{}"), "refused", "a file named bootstrap")

	var code bytes.Buffer
	foreign := archive.Entry{Name: "bootstrap", Mode: 0o755, Data: []byte("\x7fELF for another machine")}
	if err := archive.Write(t.Context(), &code, []archive.Entry{foreign}); err != nil {
		t.Fatal(err)
	}
	fn := localrun.Function{Runtime: "provided.al2023", Code: blob.New(code.Bytes())}
	f.contains(f.invoke(fn, "{}"), "refused bootstrap does not start on this machine")

	t.Setenv("PATH", t.TempDir())
	f.contains(f.invoke(f.function("nodejs22.x", files{"app.js": ""}), "{}"), "refused", "install Node.js 22")
}

func TestNearestInterpreter(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the interpreters are shell scripts")
	}
	// Each stands for a version, and exits with it when it is run in earnest.
	p := buildtest.New(t, files{"python3.13": "#!/bin/sh\nexit 127"})
	for name, version := range map[string]string{"python3": "9", "python3.11": "11", "python3.14": "14"} {
		p.Write(files{name: "#!/bin/sh\n[ $# = 2 ] || exit " + version + "\necho " + version + " $0"})
	}
	t.Setenv("PATH", p.Root)
	f := newFixture(t)
	for _, test := range [][2]string{{"9", "9"}, {"11", "11"}, {"12", "11"}, {"13", "14"}, {"13", "14"}} {
		f.contains(f.invoke(f.function("python3."+test[0], files{"app.py": ""}), "{}"), "exit status "+test[1])
	}
	f.equal(strings.Join(f.warnings, "\n"), "Python 3.12 is not on the PATH, so the sandbox uses Python 3.11\n"+
		"Python 3.13 is not on the PATH, so the sandbox uses Python 3.14")
}

func TestCloseRemovesTheFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	task := strings.Trim(f.invoke(f.python("import os\ndef handler(*_): return os.getcwd()"), "{}"), `"`)
	if _, err := os.Stat(filepath.Join(task, "app.py")); err != nil {
		t.Fatal(err)
	}
	if err := f.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(task); err == nil {
		t.Errorf("%s is left", task)
	}
}
