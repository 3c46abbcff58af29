package watch

import (
	"time"
)

const (
	// quietTime is long enough for the several steps of an editor's save.
	quietTime = 15 * time.Millisecond
	// maxDelay keeps a steady stream of events from holding back a change.
	maxDelay = 250 * time.Millisecond
	// maxPaths bounds memory: a change of more paths is a change of all.
	maxPaths = 4096
)

// debounce merges changes from in until there is a lull and out is ready. It
// always receives from in. When done is closed, it closes out.
func debounce(in <-chan Change, out chan<- Change, done <-chan struct{}) {
	defer close(out)
	var (
		pending  Change
		seen     map[string]bool // nil while nothing is pending
		saved    map[string]bool
		deadline time.Time
		lull     <-chan time.Time
		ready    chan<- Change // out, once the lull has come
	)
	for {
		select {
		case change := <-in:
			if seen == nil {
				seen = map[string]bool{}
				saved = map[string]bool{}
				deadline = time.Now().Add(maxDelay)
			}
			if !pending.All {
				pending.Paths = appendUnseen(pending.Paths, change.Paths, seen)
				pending.Saved = appendUnseen(pending.Saved, change.Saved, saved)
			}
			if change.All || len(pending.Paths) > maxPaths {
				pending = Change{All: true}
			}
			ready = nil
			lull = time.After(min(quietTime, time.Until(deadline)))
		case <-lull:
			ready = out
		case ready <- pending:
			pending = Change{}
			seen = nil
			ready = nil
		case <-done:
			return
		}
	}
}

// appendUnseen appends those of some paths that are not in seen, and adds them to it.
func appendUnseen(all, paths []string, seen map[string]bool) []string {
	for _, path := range paths {
		if !seen[path] {
			seen[path] = true
			all = append(all, path)
		}
	}
	return all
}
