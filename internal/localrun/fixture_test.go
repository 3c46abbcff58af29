package localrun_test

import (
	"strings"
	"testing"
	"time"

	"skiff/internal/blob"
	"skiff/internal/build/buildtest"
	"skiff/internal/localrun"
)

type files = buildtest.Files

// A fixture is a runner that keeps its warnings and logs.
type fixture struct {
	*testing.T
	*localrun.Runner
	warnings []string
	log      string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t}
	f.Runner = localrun.NewRunner(func(message string) { f.warnings = append(f.warnings, message) })
	t.Cleanup(func() {
		if err := f.Close(); err != nil {
			t.Error(err)
		}
	})
	return f
}

func (f *fixture) zip(content files) blob.Blob { return blob.New([]byte(buildtest.Zip(f.T, content))) }

func (f *fixture) function(runtime string, content files) localrun.Function {
	return localrun.Function{
		ARN:      "arn:fn",
		Name:     "fn",
		Version:  "$LATEST",
		Runtime:  runtime,
		Handler:  "app.handler",
		Timeout:  time.Minute,
		Code:     f.zip(content),
		Endpoint: "http://sandbox.test",
	}
}

func (f *fixture) python(source string) localrun.Function {
	buildtest.Needs(f.T, "python3")
	return f.function("python3.13", files{"app.py": source})
}

// invoke returns the reply, or else the error after a word that says its kind.
func (f *fixture) invoke(fn localrun.Function, event string) string {
	f.log = ""
	log := func(_ string, lines []localrun.Line) {
		for _, line := range lines {
			f.log += line.Text
		}
	}
	result, err := f.Invoke(f.Context(), fn, localrun.Invocation{RequestID: "id", Event: []byte(event), Log: log})
	switch {
	case err != nil:
		return "refused " + err.Error()
	case result.Failed:
		return "failed " + string(result.Payload)
	}
	return string(result.Payload)
}

func (f *fixture) equal(got, want string) {
	f.Helper()
	if got != want {
		f.Errorf("got %.500s, want %s; the log:\n%s", got, want, f.log)
	}
}

func (f *fixture) contains(got string, wanted ...string) {
	f.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			f.Errorf("got %.500q, want it to contain %q", got, want)
		}
	}
}
