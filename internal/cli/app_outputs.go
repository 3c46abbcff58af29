package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	stdsync "sync"

	"skiff/internal/app"
	"skiff/internal/deploy"
	"skiff/internal/stack"
	"skiff/sync"
)

// A board has the outputs of an app's stacks, as they become known. It is safe for concurrent use.
type board struct {
	mu      stdsync.Mutex
	outputs app.Outputs
}

func (b *board) post(key string, outputs map[string]app.Output) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.outputs == nil {
		b.outputs = app.Outputs{}
	}
	b.outputs[key] = outputs
}

func (b *board) read() app.Outputs {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.outputs)
}

// postDeployed reads the outputs of a stack that the run leaves out, if another takes any.
func (b *board) postDeployed(ctx context.Context, a *application, m *member) error {
	isUsed := slices.ContainsFunc(a.selected(), func(user *member) bool {
		return slices.ContainsFunc(user.Uses(), func(use app.Use) bool { return use.Key == m.Key })
	})
	outputs := map[string]app.Output{}
	if isUsed {
		found, err := deploy.NewClient(m.cfg, nil).Describe(ctx, m.Name)
		if err != nil {
			return err
		}
		if m.lags(ctx) {
			m.events.Warnf("it lags behind swaps, so the outputs that it hands on may be old; add --only %s", m.Key)
		}
		if found.Created() {
			for _, o := range found.Outputs {
				inexact := strings.Contains(o.Value, "?") || strings.Contains(o.Value, stack.Mask)
				outputs[o.Key] = app.Output{Value: o.Value, Secret: m.IsSecret(o.Key), Inexact: inexact}
			}
		}
	}
	b.post(m.Key, outputs)
	return nil
}

// boardExecutor returns an executor that has its parameters from the board, and posts its outputs there.
func (r *run) boardExecutor(ctx context.Context, m *member, b *board) (*sync.Executor, error) {
	values, err := m.Arguments(b.read())
	if err != nil {
		return nil, err
	}
	post := func(outputs map[string]app.Output) { b.post(m.Key, outputs) }
	return r.memberExecutor(ctx, m, app.Member{Found: post}, values), nil
}
