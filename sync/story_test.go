package sync_test

import "testing"

// TestStories plays the shortest form of each history that once failed.
func TestStories(t *testing.T) {
	for name, history := range map[string][]turn{
		"a failed deploy that adds an alias keeps what was pushed": {
			{edit: tree{"unaliased": 1}},
			{edit: tree{"aliased": 1, "layer": 1}},
			{edit: tree{"unaliased": 0}, doomed: true},
		},
		"released code is put back, and not read again": {
			{edit: tree{"plain": released}},
			{console: "plain"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if passed, err := play(t, history); err != nil {
				t.Errorf("turn %d: %v", passed, err)
			}
		})
	}
}
