package app

import "sync"

// Blocked is the error of a stack that was not started, since the one with a key did not succeed.
type Blocked struct{ By string }

func (b Blocked) Error() string { return "held back by " + b.By }

// Walk calls do for each stack of a linked app, side by side, but only once it
// has succeeded for those that the stack depends on. It returns each one's error.
func (a *App) Walk(do func(*Stack) error) map[string]error {
	return a.walk(do, func(s, other *Stack) bool { return s.Needs(other.Key) })
}

// WalkBack is Walk in reverse: a stack waits for those that depend on it.
func (a *App) WalkBack(do func(*Stack) error) map[string]error {
	return a.walk(do, func(s, other *Stack) bool { return other.Needs(s.Key) })
}

func (a *App) walk(do func(*Stack) error, waitsFor func(s, other *Stack) bool) map[string]error {
	outcomes := map[string]func() error{}
	for _, s := range a.Stacks {
		outcomes[s.Key] = sync.OnceValue(func() error {
			for _, other := range a.Stacks {
				if waitsFor(s, other) && outcomes[other.Key]() != nil {
					return Blocked{other.Key}
				}
			}
			return do(s)
		})
	}
	var running sync.WaitGroup
	for _, outcome := range outcomes {
		running.Go(func() { _ = outcome() })
	}
	running.Wait()
	errs := map[string]error{}
	for key, outcome := range outcomes {
		errs[key] = outcome()
	}
	return errs
}
