package watch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/fsnotify/fsnotify"
)

// A notifier turns the system's events into changes of inputs.
//
// It watches real folders only: every one on the way to an input, through any
// symlinks. When a name on that way is made, removed or moved, the input is
// traced again and then reported, so nothing is lost while it is unwatched.
type notifier struct {
	watcher *fsnotify.Watcher
	ignore  func(path string) bool

	mu      sync.Mutex
	routes  map[string]*route  // by input
	folders map[string]*folder // by real path
}

func newNotifier(ignore func(string) bool) (*notifier, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("watch files: %w; %s", err, watchAdvice(err))
	}
	return &notifier{
		watcher: watcher,
		ignore:  ignore,
		routes:  map[string]*route{},
		folders: map[string]*folder{},
	}, nil
}

func (n *notifier) set(inputs map[string]bool) (fresh []string, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for input := range n.routes {
		if !inputs[input] {
			defer n.forget(input) // last, to keep the watches that new inputs share
		}
	}
	for input := range inputs {
		old := n.routes[input]
		if old != nil && old.err == nil {
			continue
		}
		n.retrace([]string{input})
		failure := n.routes[input].err
		// To report an input each time it fails would start rounds without end.
		if old == nil || failure == nil {
			fresh = append(fresh, input)
		}
		err = cmp.Or(err, failure)
	}
	return fresh, err
}

func (n *notifier) run(report func(Change), done <-chan struct{}) error {
	events := make(chan fsnotify.Event, maxPaths)
	lost := make(chan struct{}, 1)
	var draining sync.WaitGroup
	defer draining.Wait()
	draining.Go(func() { drain(n.watcher, events, lost) })
	for {
		select {
		case event := <-events:
			report(n.handle(event))
		case <-lost:
			report(n.restart())
		case <-done:
			return n.watcher.Close()
		}
	}
}

// drain queues the watcher's events, and never waits: adding or removing a
// watch can block until the watcher has delivered what it holds.
func drain(watcher *fsnotify.Watcher, events chan<- fsnotify.Event, lost chan<- struct{}) {
	for {
		select {
		case event, open := <-watcher.Events:
			if !open {
				return
			}
			select {
			case events <- event:
				continue
			default:
			}
		case err, open := <-watcher.Errors:
			if !open {
				return
			}
			if errors.Is(err, syscall.EINVAL) { // a moved folder was gone before its watch
				continue
			}
		}
		select {
		case lost <- struct{}{}:
		default:
		}
	}
}

// restart makes every watch again, since a lost event may have been a folder's.
func (n *notifier) restart() Change {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.retrace(slices.Collect(maps.Keys(n.routes)))
	return Change{All: true}
}

func (n *notifier) handle(event fsnotify.Event) Change {
	n.mu.Lock()
	defer n.mu.Unlock()
	path := filepath.Clean(event.Name)
	parent := n.folders[filepath.Dir(path)]
	name := filepath.Base(path)
	written := event.Op == fsnotify.Write
	// Windows reports a write to a folder along with the event for its entry.
	folderWritten := written && n.folders[path] != nil
	if parent == nil || folderWritten {
		return Change{}
	}
	reached := slices.Collect(maps.Keys(parent.inputs[foldCase(name)]))
	var entries []string
	for input := range parent.inputs[everyName] {
		entry := filepath.Join(input, name)
		entries = append(entries, entry)
		if event.Has(fsnotify.Create) && !n.ignore(entry) && linkTarget(path) != "" {
			reached = append(reached, input)
		}
	}
	if !written {
		n.retrace(reached)
	}
	return Change{Paths: append(entries, reached...)}
}

// watchAdvice names the next step after the system refused a watch.
func watchAdvice(err error) string {
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return `the system is out of file watches: ` +
			`raise the limit with "sudo sysctl fs.inotify.max_user_watches=524288", or use --poll`
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return `raise the limit with "ulimit -n" or, on Linux, ` +
			`"sudo sysctl fs.inotify.max_user_instances=1024", or use --poll`
	}
	return "use --poll to scan for changes instead"
}
