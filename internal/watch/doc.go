// Package watch keeps a stack in step with the working tree: it notices changes
// to the inputs of a sync, and schedules the rounds that make them live.
package watch
