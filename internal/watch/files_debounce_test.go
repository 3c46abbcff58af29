package watch

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestDebounce(t *testing.T) {
	var many []string
	for i := range maxPaths + 1 {
		many = append(many, strconv.Itoa(i))
	}
	a := Change{Paths: []string{"a"}}
	b := Change{Paths: []string{"b"}}
	both := Change{Paths: []string{"a", "b"}}
	for name, test := range map[string]struct {
		sent      []Change
		gap, wait time.Duration // before each send; from the last one to delivery
		want      Change
	}{
		"a burst is merged":           {[]Change{a, b, a}, quietTime / 2, quietTime, both},
		"a busy receiver misses none": {[]Change{a, b}, time.Hour, 0, both},
		"lost events stay lost":       {[]Change{a, {All: true}, b}, 0, quietTime, Change{All: true}},
		"too many paths become all":   {[]Change{{Paths: many}, a}, 0, quietTime, Change{All: true}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				in, out := make(chan Change), make(chan Change)
				go debounce(in, out, t.Context().Done())
				for range 2 { // nothing is carried over
					for _, change := range test.sent {
						<-time.After(test.gap)
						in <- change
					}
					start := time.Now()
					if diff := cmp.Diff(test.want, <-out); diff != "" {
						t.Errorf("change (-want +got):\n%s", diff)
					}
					if waited := time.Since(start); waited != test.wait {
						t.Errorf("came after %v, want %v", waited, test.wait)
					}
				}
			})
		})
	}
}

func TestDebounceDeliversDuringASteadyStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, out := make(chan Change), make(chan Change)
		go debounce(in, out, t.Context().Done())
		start := time.Now()
		for time.Since(start) <= maxDelay {
			in <- Change{Paths: []string{"a"}}
			select {
			case <-out:
				if waited := time.Since(start); waited != maxDelay {
					t.Errorf("came after %v, want %v", waited, maxDelay)
				}
				return
			case <-time.After(quietTime - time.Millisecond):
			}
		}
		t.Error("no change came")
	})
}
