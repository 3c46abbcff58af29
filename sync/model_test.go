package sync_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/smithy-go"
	"golang.org/x/sync/errgroup"

	"skiff/internal/sandbox"
)

var (
	histories = flag.Uint64("histories", 6, "how many random histories TestHistories plays")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first of them")
)

// A turn is one edit and one sync. Unless the sync is narrowed, doomed or
// disturbed, it must make the tree live, and a second must write nothing.
type turn struct {
	edit     tree
	theirs   bool // it is in the other checkout
	hotswap  bool
	noCache  bool
	codeOnly bool
	doomed   bool // its deploy fails, and is rolled back

	// A console edit or a rival's sync comes before the nth call of the sync, or before the sync if that is 0.
	console string
	rival   tree
	nth     int64
}

func (t turn) String() string {
	noise := regexp.MustCompile(`sync_test\.(turn)?|, \w+:(false|""|0|sync_test\.tree\(nil\))`)
	return noise.ReplaceAllString(fmt.Sprintf("%#v,\n", t), "")
}

func (t turn) isDisturbed() bool { return t.nth > 0 }

func randomEdit(random *rand.Rand) tree {
	parts := slices.Concat(slices.Sorted(maps.Keys(sources)), settings, []string{"unaliased", "extra"})
	edit := tree{}
	for range 1 + random.IntN(3) { // with so few versions of each part, many edits are undos
		switch part := parts[random.IntN(len(parts))]; {
		case part == "unaliased":
			edit[part] = random.IntN(2)
		case sources[part] != "" && part != "opaque":
			edit[part] = random.IntN(released + 1)
		default:
			edit[part] = random.IntN(released)
		}
	}
	return edit
}

func randomHistory(seed uint64) []turn {
	random := rand.New(rand.NewPCG(seed, 0))
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	edits := slices.Sorted(maps.Keys(consoleEdits))
	var history []turn
	for range 12 {
		t := turn{edit: randomEdit(random), theirs: oneIn(4), hotswap: oneIn(2), noCache: oneIn(5)}
		t.codeOnly = oneIn(8)
		t.doomed = !t.codeOnly && oneIn(7)
		switch random.IntN(8) {
		case 0:
			t.rival = randomEdit(random)
			t.nth = 1 + random.Int64N(60)
		case 1, 2:
			t.console = edits[random.IntN(len(edits))]
			t.nth = 1 + random.Int64N(60)
		case 3:
			t.console = edits[random.IntN(len(edits))]
		case 4:
			t.console = "record"
		}
		history = append(history, t)
	}
	return history
}

// A world is a stack, and two people's checkouts of its project.
type world struct {
	mine, theirs *checkout
	tree         tree
	recordLost   bool // since the last sync that converged
}

// play takes a new stack through some turns, and then a plain one. It returns how many had passed.
func play(t *testing.T, history []turn) (passed int, err error) {
	cloud, err := sandbox.Open("")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, cloud.Close()) }() // now, to free its connections
	w := &world{mine: newCheckout(t, cloud), theirs: newCheckout(t, cloud)}
	if err := errors.Join(w.mine.release(t.Context()), w.mine.sync(t.Context(), false)); err != nil {
		return 0, err
	}
	for i, next := range append(slices.Clip(history), turn{}) {
		if err := w.take(t.Context(), next); err != nil {
			return i, err
		}
	}
	return len(history), nil
}

func (w *world) take(ctx context.Context, t turn) error {
	w.tree = w.tree.with(t.edit)
	who, other := *w.mine, *w.theirs
	if t.theirs {
		who, other = other, who
	}
	who.tree = w.tree
	who.codeOnly = t.codeOnly
	if t.doomed {
		who.tree = w.tree.with(tree{"doomed": 1})
	}
	if t.noCache {
		if err := os.RemoveAll(filepath.Join(who.dir, ".skiff")); err != nil {
			return err
		}
	}
	other.tree = w.tree.with(t.rival)
	w.recordLost = w.recordLost || t.console == "record"
	interfere := func() error { return other.interfere(ctx, t) }
	if t.isDisturbed() { // so it may fail, and its success may be overtaken
		return beforeCall(who.cloud, t.nth, interfere, func() { _ = who.sync(ctx, t.hotswap) })
	}
	if err := interfere(); err != nil {
		return err
	}
	switch {
	case t.doomed:
		return who.failWithoutLoss(ctx, t.hotswap, w.recordLost)
	case t.codeOnly:
		return who.sync(ctx, t.hotswap)
	}
	w.recordLost = false
	return who.converge(ctx, t.hotswap)
}

// interfere does what others do in a turn. AWS may refuse that, and a rival may find the lease taken.
func (c *checkout) interfere(ctx context.Context, t turn) error {
	if t.rival != nil {
		c.lockTimeout = time.Nanosecond
		_ = c.sync(ctx, !t.hotswap)
	}
	if t.console == "" {
		return nil
	}
	err := consoleEdits[t.console](c, ctx)
	if errors.As(err, new(smithy.APIError)) {
		return nil
	}
	return err
}

// beforeCall runs run, and holds its nth call while interfere runs. If it makes fewer, interfere follows it.
func beforeCall(cloud *sandbox.Cloud, nth int64, interfere func() error, run func()) error {
	var calls atomic.Int64
	done := make(chan error, 1)
	cloud.Intercept(func(sandbox.Call) sandbox.Fault {
		if calls.Add(1) == nth {
			done <- interfere()
		}
		return sandbox.None
	})
	defer cloud.Intercept(nil)
	run()
	if calls.Add(nth) < 2*nth {
		return interfere()
	}
	return <-done
}

// failWithoutLoss checks that a deploy fails, and that all of the tree that was live before it still is.
// Only the record tells a swap from an edit that awaits the deploy.
func (c *checkout) failWithoutLoss(ctx context.Context, hotswap, recordLost bool) error {
	before, err := c.live(ctx)
	if err != nil {
		return err
	}
	if outcome := fmt.Sprint(c.sync(ctx, hotswap)); !strings.Contains(outcome, "Custom::Fail always fails") {
		return errors.New("the deploy should have failed on Doomed, but got: " + outcome)
	}
	maps.DeleteFunc(before, func(part string, version int) bool {
		mayBeLost := recordLost && slices.Contains(settings, part)
		return mayBeLost || version != c.tree[part]
	})
	return c.checkLive(ctx, slices.Sorted(maps.Keys(before))...)
}

// TestHistories has two people and the console work on one stack at random.
// It prints a history that fails as a case for TestStories.
func TestHistories(t *testing.T) {
	var group errgroup.Group
	group.SetLimit(8)
	for i := range *histories {
		group.Go(func() error {
			seed := *firstSeed + i
			history := randomHistory(seed)
			if passed, err := play(t, history); err != nil {
				t.Errorf("-seed %d: turn %d: %v\n%v", seed, passed, err, history[:min(passed+1, len(history))])
			}
			return nil
		})
	}
	_ = group.Wait()
}

func TestTwoRunnersAtOnce(t *testing.T) {
	cloud := newCloud(t)
	runners := []*checkout{newCheckout(t, cloud), newCheckout(t, cloud)}
	for _, edit := range []tree{{}, {"plain": 1}, {"layer": 1, "rest": 1}, {"queue": 1, "aliased": 1}} {
		var group errgroup.Group
		for _, runner := range runners {
			runner.tree = runner.tree.with(edit)
			group.Go(func() error { return runner.sync(t.Context(), false) })
		}
		if err := errors.Join(group.Wait(), runners[0].checkLive(t.Context())); err != nil {
			t.Fatalf("after %v: %v", edit, err)
		}
	}
}
