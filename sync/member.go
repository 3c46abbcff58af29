package sync

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/app"
	"skiff/internal/deploy"
	"skiff/internal/flow"
	"skiff/internal/plan"
	"skiff/internal/stack"
	"skiff/internal/workspace"
)

// What an engine does for the app that its stack is a member of.

func (e *engine) newWorkspace() *workspace.Workspace {
	o := e.options
	options := workspace.Options{Root: filepath.Dir(o.Template), Settings: workspace.Settings(o.Build), Events: o.Events}
	if e.member == nil {
		return workspace.New(options)
	}
	return e.member.Workspace.For(e.member.Stack.Key, options)
}

// makeBucket returns the managed bucket, which it makes if need be.
func (e *engine) makeBucket(ctx context.Context) (string, error) {
	if m := e.member; m != nil {
		m.MakingBucket.Lock()
		defer m.MakingBucket.Unlock()
	}
	return e.reader.Stacks.ManagedBucket(ctx, true)
}

// handOn tells the app the outputs, but for those that a deploy has yet to
// change, and what the stack lacks. Beside a deploy it tells neither, since the stack counts as it was.
func (r *round) handOn(p *plan.Plan) {
	tree := r.findings.Tree
	setsValues := func(s flow.Step) bool {
		return s.Swaps || (tree.Direct.Get(s.Path) != nil && s.Type != workspace.FolderType)
	}
	if slices.ContainsFunc(p.Steps, setsValues) {
		r.appWatch().Changed()
	}
	if r.member == nil || r.running != nil {
		return
	}
	r.tellUnprotected()
	values := unmaskedOutputs(tree, p.Swapping)
	found := map[string]app.Output{}
	for key, value := range values {
		secret := app.IsSecretOutput(tree.Root, tree.Lookup, key)
		masked := secret && strings.Contains(value, stack.Mask)
		found[key] = app.Output{Value: value, Secret: secret, Inexact: masked || strings.Contains(value, "?")}
	}
	for _, written := range tree.Outputs {
		output, exists := found[written.Key]
		wanted := written.Wanted.Get("Value")
		edited := !written.Deployed.Get("Value").Equal(wanted)
		switch {
		case written.Stack.Parent != nil || !exists:
		case edited && len(p.Deploy) > 0, edited && p.Swapping && !stack.Known(wanted):
			delete(found, written.Key)
		case output.Inexact && deploy.AsRead(wanted.Scalar()) == deploy.AsRead(output.Value):
			// Skiff computes nothing from a secret, or from a text that may be altered.
			found[written.Key] = app.Output{Value: wanted.Text, Secret: output.Secret}
		}
	}
	r.member.Found(found)
}

// appWatch returns the app's side of a watch. With no app, that asks for nothing.
func (e *engine) appWatch() app.Watch {
	if e != nil && e.member != nil && e.member.Watch != nil {
		return *e.member.Watch
	}
	return app.Watch{
		Version:   func() string { return "" },
		Work:      func() func() { return func() {} },
		Changed:   func() {},
		MayDeploy: func() bool { return true },
	}
}
