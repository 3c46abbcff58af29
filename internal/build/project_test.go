package build

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"skiff/internal/archive"
	"skiff/telemetry"
)

type files map[string]string

// A project is a folder to build in. Each build is a new run of skiff, unless
// the test holds on to a builder.
type project struct {
	testing.TB
	dir     string
	options Options
	builder *Builder
	known   func(string) (archive.Digest, bool)

	mu      sync.Mutex
	worked  int // builds that were not cache hits
	notices []string
}

func newProject(t testing.TB, content files) *project {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	p := &project{TB: t, dir: dir}
	p.options = Options{Dir: p.path(".skiff"), Root: dir, Events: telemetry.NewStream(func(event telemetry.Event) {
		p.mu.Lock()
		defer p.mu.Unlock()
		switch event.Type {
		case telemetry.SyncFlowStart:
			p.worked++
		case telemetry.Notice:
			p.notices = append(p.notices, event.Message)
		}
	})}
	p.write(content)
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) path(name string) string { return resolve(p.dir, name) }

// write writes files. One that starts with "#!" is a program, and "-> x" is a link to x.
func (p *project) write(content files) {
	p.Helper()
	for name, text := range content {
		path := p.path(name)
		p.must(os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			_ = os.Remove(path)
			p.must(os.Symlink(target, path))
		} else if strings.HasPrefix(text, "#!") {
			p.must(os.WriteFile(path, []byte(text), 0o755))
		} else {
			p.must(os.WriteFile(path, []byte(text), 0o644))
		}
	}
}

// checkout returns a copy of the project at another path, without the cache.
func (p *project) checkout() *project {
	other := newProject(p.TB, nil)
	p.must(os.CopyFS(other.dir, os.DirFS(p.dir)))
	p.must(os.RemoveAll(other.options.Dir))
	return other
}

func function(source, runtime, metadata string) Spec {
	spec := Spec{Path: "Stack/Fn", Source: source, Runtime: runtime, Handler: "app.handler"}
	if err := json.Unmarshal([]byte("{"+metadata+"}"), &spec.Metadata); err != nil {
		panic(err)
	}
	return spec
}

func (p *project) try(spec Spec) (Result, error) {
	if spec.BaseDir = p.dir; spec.Source != "" {
		spec.Source = p.path(spec.Source)
	}
	if p.builder != nil {
		return p.builder.Build(p.Context(), spec, p.known)
	}
	builder := New(p.options)
	defer func() { p.must(builder.Close()) }()
	return builder.Build(p.Context(), spec, p.known)
}

func (p *project) build(spec Spec) Result {
	p.Helper()
	result, err := p.try(spec)
	p.must(err)
	return result
}

// fails builds, and checks that the error has each of words.
func (p *project) fails(spec Spec, words ...string) (Result, error) {
	p.Helper()
	result, err := p.try(spec)
	if err == nil {
		p.Fatal("the build did not fail")
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			p.Errorf("the error lacks %q: %v", word, err)
		}
	}
	return result, err
}

// idle checks that another build does no work and gives the same artifact.
func (p *project) idle(spec Spec, want Result) {
	p.Helper()
	before := p.worked
	if got := p.build(spec); got.Code.Digest != want.Code.Digest || p.worked != before {
		p.Errorf("another build gave %s after %d pieces of work, want %s after none", got.Code.Digest, p.worked-before, want.Code.Digest)
	}
}

// reproducible checks that another checkout gives the same bytes under the same key.
func (p *project) reproducible(spec Spec, want Result) {
	p.Helper()
	got := p.checkout().build(spec).Code
	if got.Key != want.Code.Key || got.Digest != want.Code.Digest {
		p.Errorf("another checkout gave key %q, want %q; the files differ by:\n%s", got.Key, want.Code.Key, cmp.Diff(p.read(want.Code), p.read(got)))
	}
}

func (p *project) read(artifact Artifact) files {
	p.Helper()
	digest, err := archive.SumFile(artifact.File)
	if p.must(err); digest != artifact.Digest {
		p.Fatalf("the file has digest %s, not %s", digest, artifact.Digest)
	}
	reader, err := archive.Open(artifact.File)
	p.must(err)
	defer reader.Close()
	content := files{}
	for _, entry := range reader.Entries {
		data, err := entry.Bytes()
		p.must(err)
		content[entry.Name] = pick(entry.Mode&os.ModeSymlink != 0, "-> ", "") + string(data)
	}
	return content
}

func (p *project) holds(artifact Artifact, names ...string) {
	p.Helper()
	slices.Sort(names)
	if diff := cmp.Diff(names, sortedKeys(p.read(artifact))); diff != "" {
		p.Errorf("the zip's names (-want +got):\n%s", diff)
	}
}

// watches checks that a change to each of names would be seen.
func (p *project) watches(result Result, names ...string) {
	p.Helper()
	for _, name := range names {
		if !slices.Contains(result.Inputs, p.path(name)) && !slices.Contains(result.Inputs, filepath.Dir(p.path(name))) {
			p.Errorf("%s is not among the inputs %q", name, result.Inputs)
		}
	}
	for _, input := range result.Inputs {
		if !within(input, p.dir) || within(input, p.options.Dir) {
			p.Errorf("%s is an input", input)
		}
	}
}

// prints unpacks a result as Lambda would, and checks the output of a command run there.
func (p *project) prints(result Result, want string, args ...string) {
	p.Helper()
	task, opt := p.TempDir(), p.TempDir()
	p.must(archive.Extract(result.Code.File, task))
	if result.Dependencies != nil {
		p.must(archive.Extract(result.Dependencies.File, opt))
	}
	env := []string{"NODE_PATH=" + opt + "/nodejs/node_modules", "PYTHONPATH=" + opt + "/python", "CLASSPATH=.:lib/*:" + opt + "/java/lib/*"}
	if got := p.run(task, env, args...); got != want {
		p.Errorf("the handler gave %q, want %q", got, want)
	}
}

func (p *project) run(dir string, env []string, args ...string) string {
	p.Helper()
	output, err := command{dir: p.path(dir), env: env, args: args}.output(p.Context(), nil)
	p.must(err)
	return strings.TrimSpace(string(output))
}

// standIn puts a shell script on PATH in place of a tool.
func (p *project) standIn(name, script string) {
	dir := p.TempDir()
	p.write(files{filepath.Join(dir, name): "#!/bin/sh\nset -e\n" + script})
	p.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
}

// needs skips a test on a machine without its toolchain, but not in CI.
func needs(t *testing.T, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") != "" {
			t.Fatalf("%s is not installed", tool)
		} else if err != nil {
			t.Skipf("%s is not installed", tool)
		}
	}
}

func zipped(t *testing.T, content files) string {
	var entries []archive.Entry
	for name, text := range content {
		entries = append(entries, archive.Literal(name, []byte(text)))
	}
	var data bytes.Buffer
	if err := archive.Write(t.Context(), &data, entries); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

func tarred(t testing.TB, prefix string, content files) string {
	var data bytes.Buffer
	compressed := gzip.NewWriter(&data)
	w := tar.NewWriter(compressed)
	for _, name := range sortedKeys(content) {
		err := w.WriteHeader(&tar.Header{Name: prefix + name, Mode: 0o644, ModTime: time.Unix(1e9, 0), Size: int64(len(content[name]))})
		if _, writeErr := w.Write([]byte(content[name])); err != nil || writeErr != nil {
			t.Fatal(err, writeErr)
		}
	}
	if w.Close() != nil || compressed.Close() != nil {
		t.Fatal("cannot finish the tarball")
	}
	return data.String()
}

// bulk returns the same size bytes of text each time.
func bulk(size int) string {
	random, text := rand.New(rand.NewPCG(1, 2)), make([]byte, size)
	for i := range text {
		text[i] = byte('a' + random.IntN(16))
	}
	return string(text)
}
