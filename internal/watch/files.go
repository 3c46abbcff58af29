package watch

import (
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// A Change is what happened to the inputs since the last one was received.
type Change struct {
	Paths []string // a folder here may stand for anything in it
	All   bool     // events were lost, so treat everything as changed
	Saved []string // the Paths that were seen to change; the others are new inputs
}

// Touches reports whether a changed path is one of the inputs, a direct entry
// of one, or an ancestor of one.
func (c Change) Touches(inputs []string) bool {
	return c.All || slices.ContainsFunc(c.Paths, toucher(inputs))
}

func toucher(inputs []string) func(path string) bool {
	isInput := make(map[string]bool, 2*len(inputs)) // holds their ancestors too, as false
	for _, path := range inputs {
		path = filepath.Clean(path)
		isInput[path] = true
		for {
			path = filepath.Dir(path)
			if _, seen := isInput[path]; seen {
				break
			}
			isInput[path] = false
		}
	}
	return func(path string) bool {
		_, found := isInput[path]
		return found || isInput[filepath.Dir(path)]
	}
}

// saves returns the paths that were seen to change, and that touch the inputs.
func (c Change) saves(inputs []string) []string {
	touches := toucher(inputs)
	return slices.DeleteFunc(slices.Clone(c.Saved), func(path string) bool { return !touches(path) })
}

// A detector notices changes to inputs, by the system's events or by polling.
type detector interface {
	// set replaces the inputs, and returns those that were not watched before.
	set(inputs map[string]bool) (fresh []string, err error)
	// run reports changes until done is closed, and then frees what it holds.
	run(report func(Change), done <-chan struct{}) error
}

// Files watches a set of inputs. An input is an absolute path: a file, a folder
// that stands for itself and its direct entries, or something that does not
// exist yet. Symlinks are followed, and changes come under the input's own name.
type Files struct {
	detector detector
	ignore   func(path string) bool
	raw      chan Change
	changes  chan Change
	done     chan struct{}
	close    func() error
}

// NewFiles returns a watcher with no inputs. It scans at the interval poll or,
// if that is zero, asks the system for events. It never reports a path that
// ignore rejects; ignore may be nil, and must be safe for concurrent use.
func NewFiles(poll time.Duration, ignore func(path string) bool) (*Files, error) {
	if ignore == nil {
		ignore = func(string) bool { return false }
	}
	f := &Files{
		ignore:  ignore,
		raw:     make(chan Change),
		changes: make(chan Change),
		done:    make(chan struct{}),
	}
	if poll > 0 {
		f.detector = newPoller(poll, ignore)
	} else {
		notifier, err := newNotifier(ignore)
		if err != nil {
			return nil, err
		}
		f.detector = notifier
	}

	var running sync.WaitGroup
	var closeErr error
	running.Go(func() { closeErr = f.detector.run(f.report, f.done) })
	running.Go(func() { debounce(f.raw, f.changes, f.done) })
	f.close = sync.OnceValue(func() error {
		close(f.done)
		running.Wait()
		return closeErr
	})
	return f, nil
}

// Set replaces the inputs. Each new one is reported as changed, once, since it
// may have changed after a build read it and before it was watched. After an
// error the other inputs are still watched, and the next Set tries again.
func (f *Files) Set(inputs []string) error {
	wanted := make(map[string]bool, len(inputs))
	for _, input := range inputs {
		wanted[filepath.Clean(input)] = true
	}
	fresh, err := f.detector.set(wanted)
	f.send(Change{Paths: slices.DeleteFunc(fresh, f.ignore)})
	return err
}

// Changes delivers a change once its burst of events is over. What happens
// while the receiver is busy is merged into the next one. Close closes it.
func (f *Files) Changes() <-chan Change { return f.changes }

// Close stops watching.
func (f *Files) Close() error { return f.close() }

func (f *Files) report(c Change) {
	c.Paths = slices.DeleteFunc(c.Paths, f.ignore)
	c.Saved = c.Paths
	f.send(c)
}

func (f *Files) send(c Change) {
	if len(c.Paths) == 0 && !c.All {
		return
	}
	select {
	case f.raw <- c:
	case <-f.done:
	}
}
