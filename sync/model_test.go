package sync_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"skiff/internal/sandbox"

	"golang.org/x/sync/errgroup"
)

var histories = flag.Uint64("histories", 8, "how many random histories TestHistories plays")

// TestHistories has two people edit, undo, deploy and push to one stack at random.
func TestHistories(t *testing.T) {
	var group errgroup.Group
	group.SetLimit(8)
	for seed := range *histories {
		group.Go(func() (err error) {
			cloud, err := sandbox.Open("")
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, cloud.Close()) }() // now, to free its connections
			me, other := newCheckout(t, cloud), newCheckout(t, cloud)
			random := rand.New(rand.NewPCG(seed, 0))
			var history []string
			for range 15 {
				who := me
				if random.IntN(4) == 0 {
					who, other.tree = other, me.tree
				}
				for range 1 + random.IntN(3) { // with three versions of each part, many edits are undos
					who.tree = who.tree.with(tree{parts[random.IntN(len(parts))]: random.IntN(3)})
				}
				var forgot error
				if random.IntN(5) == 0 {
					forgot = os.RemoveAll(filepath.Join(who.dir, ".skiff"))
				}
				hotswap := random.IntN(2) == 0
				history = append(history, fmt.Sprintf("mine=%t hotswap=%t %v\n", who == me, hotswap, who.tree))
				if err := errors.Join(forgot, who.converge(t.Context(), hotswap)); err != nil {
					return fmt.Errorf("seed %d: %w, after\n%s", seed, err, history)
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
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
