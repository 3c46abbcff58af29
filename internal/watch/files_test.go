package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestTouches(t *testing.T) {
	inputs := []string{filepath.FromSlash("/app/fn"), filepath.FromSlash("/app/template.yaml")}
	for path, want := range map[string]bool{
		"/app/fn": true, "/app/fn/app.py": true, "/app": true, "/": true, "/app/template.yaml": true,
		"/app/fn/deep/util.py": false, "/app/fn2": false, "/app/README.md": false, "/ap": false,
	} {
		if got := (Change{Paths: []string{filepath.FromSlash(path)}}).Touches(inputs); got != want {
			t.Errorf("%s touches = %v, want %v", path, got, want)
		}
	}
	if !(Change{All: true}).Touches(inputs) {
		t.Error("lost events touch nothing, want everything")
	}
}

// A watchedTree is a temporary folder with a watcher on it.
type watchedTree struct {
	*testing.T
	files *Files
	root  string
	marks int
}

func newWatchedTree(t *testing.T, poll time.Duration) *watchedTree {
	if runtime.GOOS == "windows" {
		t.Skip("needs symlinks, modes, and moves of open folders")
	}
	w := &watchedTree{T: t, root: t.TempDir()}
	var err error
	w.files, err = NewFiles(poll, func(path string) bool { return strings.HasSuffix(path, ".swp") })
	w.must(err)
	t.Cleanup(func() { w.must(w.files.Close()) })
	w.do("mkdir marks")
	return w
}

func inBothModes(t *testing.T, test func(w *watchedTree)) {
	for name, poll := range map[string]time.Duration{"events": 0, "poll": 5 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newWatchedTree(t, poll))
		})
	}
}

func (w *watchedTree) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *watchedTree) path(name string) string { return filepath.Join(w.root, name) }

func (w *watchedTree) set(names ...string) {
	w.Helper()
	inputs := []string{w.path("marks")}
	for _, name := range names {
		inputs = append(inputs, w.path(name))
	}
	w.must(w.files.Set(inputs))
}

// do runs commands such as "write a/b; mv a c".
func (w *watchedTree) do(commands string) {
	w.Helper()
	for command := range strings.SplitSeq(commands, ";") {
		args := strings.Fields(command)
		path := w.path(args[1])
		switch args[0] {
		case "write":
			w.must(os.MkdirAll(filepath.Dir(path), 0o755))
			w.must(os.WriteFile(path, fmt.Appendf(nil, "%09d", w.marks), 0o644))
		case "date":
			w.must(os.Chtimes(path, time.Unix(1e9, 0), time.Unix(1e9, 0)))
		case "mkdir":
			w.must(os.MkdirAll(path, 0o755))
		case "rm":
			w.must(os.RemoveAll(path))
		case "mv":
			w.must(os.Rename(path, w.path(args[2])))
		case "link":
			w.must(os.Symlink(strings.Replace(args[2], "$ROOT", w.root, 1), path))
		case "chmod":
			w.must(os.Chmod(path, 0o700))
		default:
			w.Fatalf("unknown command %q", command)
		}
	}
}

// settle returns all that has changed, by waiting for marks that are made
// after it. It takes two, as a scan may see the first and miss what came before.
func (w *watchedTree) settle() (merged Change) {
	w.Helper()
	for range 2 {
		w.marks++
		mark := fmt.Sprint("marks/", w.marks)
		w.do("mkdir " + mark)
		for found := false; !found; {
			select {
			case change := <-w.files.Changes():
				found = change.All || slices.Contains(change.Paths, w.path(mark))
				merged = Change{Paths: append(merged.Paths, change.Paths...), All: merged.All || change.All}
			case <-time.After(20 * time.Second):
				w.Fatalf("%s was not reported", mark)
			}
		}
	}
	isMark := func(path string) bool { return strings.HasPrefix(path, w.path("marks")) }
	merged.Paths = slices.DeleteFunc(merged.Paths, isMark)
	return merged
}

func TestFilesFollowsAnInput(t *testing.T) {
	// Each step must touch the input or, after "!", report nothing at all.
	for name, test := range map[string]struct {
		setup, input string
		steps        []string
	}{
		"file": {"write a/f", "a/f", []string{
			"write a/f", "write a/tmp; mv a/tmp a/f", "write a/f", "chmod a/f", "!write a/other", "rm a/f", "write a/f"}},
		"folder": {"write a/f; write a/sub/f", "a", []string{
			"write a/f", "write a/new", "rm a/new", "mkdir a/dir", "!write a/sub/f", "!write a/.f.swp", "!write ab"}},
		"not there yet": {"mkdir a", "a/b/c/d", []string{
			"!write a/other", "write a/b/c/d/f", "write a/b/c/d/f"}},
		"removed and replaced": {"write a/f", "a", []string{
			"rm a", "write a/f", "write a/f", "rm a; write a/f", "write a/f", "rm a; write a", "rm a; write a/g", "write a/g"}},
		"ancestor moved": {"write a/b/c/f; write new/b/c/g", "a/b/c", []string{
			"mv a old", "!write old/b/c/f", "mv new a", "write a/b/c/g",
			"mv a tmp; mv old a; mv tmp old", "write a/b/c/f", "!write old/b/c/g"}},
		"symlinked file": {"write real/f; write real/g; mkdir a; link a/f ../real/f", "a/f", []string{
			"write real/f", "write real/tmp; mv real/tmp real/f",
			"link a/tmp ../real/g; mv a/tmp a/f", "write real/g", "!write real/f"}},
		"symlink in a folder": {"write real/f; write real/g; mkdir a; link a/f ../real/f", "a", []string{
			"write real/f", "link a/g ../real/g", "write real/g", "rm a/f", "!write real/f"}},
		"checkout behind symlinks": {"write v1/fn/f; write v2/fn/g; link hop $ROOT/v1; link app hop", "app/fn", []string{
			"write v1/fn/f", "rm hop; link hop v2", "write v2/fn/g", "!write v1/fn/f"}},
		"symlink loop": {"link a b; link b a", "a", []string{"rm b; write b/f", "write b/f"}},
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(w *watchedTree) {
				w.do(test.setup)
				w.set(test.input)
				w.settle()
				for _, step := range test.steps {
					commands, silent := strings.CutPrefix(step, "!")
					w.do(commands)
					got := w.settle()
					expected := got.Touches([]string{w.path(test.input)})
					if silent {
						expected = len(got.Paths) == 0
					}
					if got.All || !expected {
						w.Fatalf("after %q: %+v", step, got)
					}
				}
			})
		})
	}
}

func TestFilesSet(t *testing.T) {
	inBothModes(t, func(w *watchedTree) {
		expect := func(names ...string) {
			w.Helper()
			var got []string
			for _, path := range w.settle().Paths {
				got = append(got, strings.TrimPrefix(path, w.root+"/"))
			}
			slices.Sort(got)
			if !slices.Equal(slices.Compact(got), names) {
				w.Fatalf("changed: %q, want %q", got, names)
			}
		}
		w.do("write a/f; write b/f; link alias b")
		w.set("a", "missing")
		expect("a", "missing")
		w.set("a", "missing")
		expect()
		w.set("b", "alias")
		expect("alias", "b")
		w.do("write a/f; write b/f")
		expect("alias/f", "b/f")
		w.set("alias")
		w.do("write b/f")
		expect("alias/f")
	})
}

func TestFilesBranchSwitch(t *testing.T) {
	inBothModes(t, func(w *watchedTree) {
		var inputs []string
		for i := range 30 {
			inputs = append(inputs, fmt.Sprintf("src/fn%d/lib", i))
		}
		w.set(inputs...)
		for _, first := range []string{"rm src", "rm src", "mkdir src"} {
			w.settle()
			w.do(first)
			for _, input := range inputs {
				w.do("write " + input + "/f")
			}
			got := w.settle()
			for _, input := range inputs {
				if !got.Touches([]string{w.path(input)}) {
					w.Fatalf("%s was missed after %q", input, first)
				}
			}
		}
	})
}

func TestFilesOverflow(t *testing.T) {
	w := newWatchedTree(t, 0)
	w.do("write a/f; write a/g")
	w.set("a")
	w.settle()

	n := w.files.detector.(*notifier)
	n.mu.Lock()          // so that the queue fills, and the events of the new folder are lost
	for range maxPaths { // two files, as the system merges equal events
		w.do("chmod a/f; chmod a/g")
	}
	w.do("rm a; write a/f")
	n.mu.Unlock()
	for lost := false; !lost; {
		lost = w.settle().All
	}
	for w.settle().All {
	}
	w.do("write a/g")
	if got := w.settle(); !got.Touches([]string{w.path("a")}) {
		t.Errorf("after an overflow, a save gave %+v", got)
	}
}

func TestFilesHoldsNothingForOldInputs(t *testing.T) {
	w := newWatchedTree(t, 0)
	for i := range 200 {
		dir := fmt.Sprint("fn", i)
		w.do("write " + dir + "/tmp")
		w.set(dir, dir+"/f")
		w.do("mv " + dir + "/tmp " + dir + "/f")
	}
	w.must(w.files.Set(nil))
	n := w.files.detector.(*notifier)
	n.mu.Lock()
	defer n.mu.Unlock()
	if watches := n.watcher.WatchList(); len(watches)+len(n.folders)+len(n.routes) > 0 {
		t.Errorf("left: watches %v, folders %v, routes %v", watches, n.folders, n.routes)
	}
}

func TestPollSeesAnEditThatKeepsSizeAndDate(t *testing.T) {
	w := newWatchedTree(t, time.Hour)
	p := w.files.detector.(*poller)
	w.do("write f; date f")
	w.set("f")
	w.marks++ // for other text of the same size
	w.do("write f; date f")
	first := p.scan()
	second := p.scan()
	if len(first) != 1 || len(second) != 0 {
		t.Errorf("scans found %q, then %q; want the file, then nothing", first, second)
	}
}

func TestPollSeesAnEditWithinOneTick(t *testing.T) {
	w := newWatchedTree(t, time.Hour)
	w.do("write f")
	before := fileState{unsettled: true, sum: checksum(w.path("f"))}
	for _, edited := range []bool{false, true} {
		if edited {
			w.marks++
			w.do("write f")
		}
		now, _ := readState(w.path("f"), before)
		before.stamp = now.stamp // as if the clock had stood still
		if before.differs(now) != edited {
			t.Errorf("differs = %v, want %v", !edited, edited)
		}
	}
}

func TestWatchAdviceNamesTheLimit(t *testing.T) {
	for err, limit := range map[error]string{syscall.ENOSPC: "max_user_watches", syscall.EMFILE: "max_user_instances"} {
		got := watchAdvice(fmt.Errorf("inotify: %w", err))
		if !strings.Contains(got, limit) || !strings.Contains(got, "--poll") {
			t.Errorf("advice for %v = %q, want %s and --poll", err, got, limit)
		}
	}
}

func BenchmarkTouches(b *testing.B) {
	var inputs []string
	for i := range 36 {
		inputs = append(inputs, fmt.Sprintf("/home/me/app/src/fn/lib%d", i))
	}
	change := Change{Paths: []string{"/home/me/app/src/other/app.py"}}
	for b.Loop() {
		change.Touches(inputs)
	}
}

// BenchmarkSave times a save by rename among 1,000 folders until it is reported,
// and the Set that follows its build. It fails if goroutines or watches pile up.
func BenchmarkSave(b *testing.B) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	root := b.TempDir()
	var inputs []string
	for i := range 1000 {
		inputs = append(inputs, filepath.Join(root, fmt.Sprint("fn", i/30), fmt.Sprint("lib", i)))
		must(os.MkdirAll(inputs[i], 0o755))
	}
	files, err := NewFiles(0, nil)
	must(err)
	must(files.Set(inputs))
	<-files.Changes()
	held := func() int { return runtime.NumGoroutine() + len(files.detector.(*notifier).watcher.WatchList()) }
	before := held()
	path := filepath.Join(inputs[0], "app.py")
	for b.Loop() {
		must(os.WriteFile(path+".tmp", nil, 0o644))
		must(os.Rename(path+".tmp", path))
		<-files.Changes()
		must(files.Set(inputs))
	}
	if after := held(); after > before {
		b.Errorf("goroutines and watches grew from %d to %d", before, after)
	}
	must(files.Close())
}
