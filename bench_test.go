package main_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"skiff/internal/archive"
	"skiff/internal/awsclient"
	"skiff/internal/blob"
	"skiff/internal/sandbox"
)

var peer = flag.String("peer", "", "an executable with sam sync's flags, to benchmark beside skiff")

// latency is added to every call, as a network would. AWS itself takes no time.
const latency = 30 * time.Millisecond

// A workload returns its files, and the one of them that is edited.
type workload func(b *testing.B) (files map[string]string, edited string)

// BenchmarkSync times whole processes against the sandbox.
func BenchmarkSync(b *testing.B) {
	tools := map[string]string{"skiff": buildSkiff(b), "peer": *peer}
	workloads := map[string]workload{"small": small, "large": large, "heavy": heavy}
	for _, size := range []string{"small", "large", "heavy"} {
		for _, tool := range []string{"skiff", "peer"} {
			if tools[tool] != "" {
				b.Run(size+"/"+tool, func(b *testing.B) { newBenchmark(b, tools[tool], workloads[size]).measure(b) })
			}
		}
	}
}

func buildSkiff(b *testing.B) (path string) {
	path = filepath.Join(b.TempDir(), "skiff")
	build := exec.CommandContext(b.Context(), "go", "build", "-o", path, ".")
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return path
}

// A benchmark is one tool on one workload.
type benchmark struct {
	tool, dir, home string
	cloud           *sandbox.Cloud
	files           map[string]string
	edited          string
	edits           int
	pushed          chan struct{}
}

func newBenchmark(b *testing.B, tool string, w workload) *benchmark {
	cloud, err := sandbox.Open("")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = cloud.Close() })
	s := &benchmark{tool: tool, cloud: cloud, pushed: make(chan struct{}, 1)}
	s.files, s.edited = w(b)
	s.checkOut(b)
	s.sync(b)
	cloud.Intercept(func(call sandbox.Call) sandbox.Fault {
		<-time.After(latency)
		goesLive := []string{"lambda:UpdateFunctionCode", "lambda:UpdateFunctionConfiguration", "iam:PutRolePolicy"}
		if slices.Contains(goesLive, call.Action) {
			select {
			case s.pushed <- struct{}{}:
			default:
			}
		}
		return sandbox.None
	})
	return s
}

func (s *benchmark) measure(b *testing.B) {
	for _, m := range []struct {
		name   string
		before func(*testing.B)
	}{
		{"no_change", func(*testing.B) {}},
		{"fresh_runner", s.checkOut},
		{"code_edit", s.edit},
		{"template_edit", func(b *testing.B) {
			s.edits++
			queue := fmt.Sprintf("  Queue%d: {Type: AWS::SQS::Queue}\n", s.edits)
			s.write(b, "template.yaml", s.files["template.yaml"]+queue)
		}},
	} {
		ok := b.Run(m.name, func(b *testing.B) {
			calls := len(s.cloud.Calls())
			for b.Loop() {
				b.StopTimer()
				m.before(b)
				b.StartTimer()
				s.sync(b)
			}
			b.ReportMetric(float64(len(s.cloud.Calls())-calls)/float64(b.N), "calls/op")
		})
		if !ok {
			return
		}
	}
	b.Run("watch_save", func(b *testing.B) { s.watchSaves(b, s.edit) })
}

// watchSaves times from a save until AWS has accepted it.
func (s *benchmark) watchSaves(b *testing.B, edit func(*testing.B)) {
	watch := s.command(b.Context(), "--watch")
	watch.Cancel = func() error { return watch.Process.Signal(os.Interrupt) }
	if err := watch.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = watch.Wait() })
	idle := len(s.cloud.Calls()) // a slow tool starts in silence
	started := func() (bool, error) { return len(s.cloud.Calls()) > idle, nil }
	if err := awsclient.Poll(b.Context(), "the watch to start", 2*time.Minute, started); err != nil {
		b.Fatal(err)
	}
	save := func(startTimer func()) {
		for calls := -1; calls != len(s.cloud.Calls()); { // until the watch is quiet
			calls = len(s.cloud.Calls())
			<-time.After(2 * time.Second)
		}
		if len(s.pushed) > 0 {
			<-s.pushed
		}
		startTimer()
		edit(b)
		select {
		case <-s.pushed:
		case <-time.After(2 * time.Minute):
			b.Fatal("the save was never pushed")
		}
	}
	save(func() {}) // which only shows that the watch is up
	for b.Loop() {
		b.StopTimer()
		save(b.StartTimer)
	}
}

func (s *benchmark) command(ctx context.Context, args ...string) *exec.Cmd {
	// With no dependencies, a layer for each function would only slow SAM down.
	if strings.HasSuffix(s.edited, ".py") {
		args = append(args, "--no-dependency-layer")
	}
	args = append([]string{"sync", "--stack-name", stack, "--s3-bucket", bucket}, args...)
	cmd := exec.CommandContext(ctx, s.tool, args...)
	cmd.Dir = s.dir
	cmd.WaitDelay = 10 * time.Second
	cmd.Env = append(offline(s.cloud.URL()), "HOME="+s.home, "PATH="+os.Getenv("PATH"))
	return cmd
}

func (s *benchmark) sync(b *testing.B, args ...string) {
	if out, err := s.command(b.Context(), args...).CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
}

// checkOut moves to a machine with the same sources and no cache.
func (s *benchmark) checkOut(b *testing.B) {
	if s.home == "" {
		s.home = b.TempDir()
	}
	s.dir = filepath.Join(s.home, fmt.Sprint("checkout", time.Now().UnixNano()))
	for name, text := range s.files {
		s.write(b, name, text)
	}
}

func (s *benchmark) write(b *testing.B, name, text string) {
	s.files[name] = text
	if err := archive.WriteFile(filepath.Join(s.dir, name), []byte(text)); err != nil {
		b.Fatal(err)
	}
}

func (s *benchmark) edit(b *testing.B) {
	s.edits++
	s.write(b, s.edited, fmt.Sprintf("handler = %d\n", s.edits))
}

const samHeader = "Transform: AWS::Serverless-2016-10-31\nResources:\n"

// function returns a template's line for a function.
func function(id, dir, runtime string) string {
	properties := fmt.Sprintf("{CodeUri: %s, Handler: app.handler, Runtime: %s}", dir, runtime)
	return fmt.Sprintf("  %s: {Type: AWS::Serverless::Function, Properties: %s}\n", id, properties)
}

// addStack adds a template with Python functions, each of a handler and some modules.
func addStack(files map[string]string, dir string, functions, modules int) {
	files[dir+"template.yaml"] = samHeader
	for f := range functions {
		files[dir+"template.yaml"] += function(fmt.Sprint("F", f), fmt.Sprint("f", f), "python3.12")
		files[fmt.Sprintf("%sf%d/app.py", dir, f)] = "handler = 0\n"
		for m := range modules {
			name := fmt.Sprintf("%sf%d/m%d.py", dir, f, m)
			files[name] = source(name, 4000)
		}
	}
}

// source returns text that compresses about as code does.
func source(seed string, size int) string {
	random := rand.New(rand.NewChaCha8(blob.Sum([]byte(seed))))
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintf(&text, "value%d = call%d(%d)\n", random.IntN(50), random.IntN(50), random.IntN(1000))
	}
	return text.String()
}

func small(*testing.B) (map[string]string, string) {
	files := map[string]string{}
	addStack(files, "", 3, 5)
	return files, "f0/app.py"
}

func large(*testing.B) (map[string]string, string) {
	const child = "  S%d: {Type: AWS::Serverless::Application, Properties: {Location: s%[1]d/template.yaml}}\n"
	files := map[string]string{"template.yaml": samHeader}
	for s := range 10 {
		files["template.yaml"] += fmt.Sprintf(child, s)
		addStack(files, fmt.Sprintf("s%d/", s), 10, 20)
	}
	return files, "s7/f3/app.py"
}

func heavy(b *testing.B) (map[string]string, string) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	tarball := tar.NewWriter(zipped)
	for n := range 4001 {
		name := fmt.Sprintf("lib/m%d.js", n)
		text := source(fmt.Sprint(n), 12_000)
		if n == 0 {
			name = "package.json"
			text = `{"name": "big", "version": "1.0.0"}`
		}
		// Close reports any error.
		_ = tarball.WriteHeader(&tar.Header{Name: "package/" + name, Size: int64(len(text)), Mode: 0o644})
		_, _ = tarball.Write([]byte(text))
	}
	path := filepath.Join(b.TempDir(), "big.tgz")
	if err := errors.Join(tarball.Close(), zipped.Close(), os.WriteFile(path, packed.Bytes(), 0o644)); err != nil {
		b.Fatal(err)
	}
	return map[string]string{
		"template.yaml":  samHeader + function("A", "a", "nodejs22.x"),
		"a/package.json": fmt.Sprintf(`{"name": "a", "version": "1.0.0", "dependencies": {"big": %q}}`, "file:"+path),
		"a/app.js":       "handler = 0\n",
	}, "a/app.js"
}
