package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"skiff/internal/async"
	"skiff/internal/blob"
	"skiff/internal/direct/builtin"
	"skiff/internal/flow"
	"skiff/internal/sam"
	"skiff/internal/stack"
	"skiff/internal/workspace"
	"skiff/nested"
	"skiff/template"
)

// prepare loads and builds the project while it reads the stack, and returns the round that is to follow.
func (e *engine) prepare(ctx context.Context, waitIfBusy bool) (*round, error) {
	r := e.newRound(nil, nil)
	r.waitIfBusy = waitIfBusy
	r.applyPolicy = true
	opened := e.listAhead(ctx, r.reads)
	read := async.Start(ctx, func() (*view, error) { return e.readWith(ctx, waitIfBusy, opened) })
	project, err := e.load(ctx, read)
	if err != nil {
		return nil, err
	}
	r.project = project

	sources := e.filter.Sources(project)
	ahead := r.readAhead(ctx, read, sources)
	defer e.saveCache()
	r.outputs, err = e.workspace.BuildAll(ctx, sources, liveBuilds(read))
	if err != nil {
		return nil, err
	}
	ahead.built.Store(new(maps.Clone(r.outputs)))
	e.view, err = read()
	switch {
	case err != nil:
		return nil, err
	case ahead.isStale():
		r.forget()
	case e.view.Waited: // a listing may be from before that operation
		r.reads = &flow.Reads{Store: e.store}
	case ahead.lists && waitIfBusy: // the listing may be fresh, and the stack not
		r.viewIsOld = true
	}
	return r, nil
}

// liveBuilds looks builds up in the record. It waits for that only when asked.
func liveBuilds(read func() (*view, error)) workspace.Known {
	builds := sync.OnceValue(func() map[string]blob.Digest {
		v, err := read()
		if err != nil {
			return nil
		}
		return v.record.Record().Builds
	})
	return func(key string) (blob.Digest, bool) {
		digest, ok := builds()[key]
		return digest, ok
	}
}

// load reads the project. It waits for the stack only if it needs a value from it.
func (e *engine) load(ctx context.Context, read func() (*view, error)) (*workspace.Project, error) {
	l := &loader{engine: e, read: read}
	request := workspace.Request{Template: e.options.Template, Fetch: e.store.Fetch, Split: l.split}
	request.CDK = e.synthesized()
	request.Lookup = func(s *nested.Stack, name, attribute string) (*template.Node, error) {
		return l.lookup(ctx, s, name, attribute)
	}
	if !e.filter.Narrows() { // with no deploy to come, no asset is needed
		request.Exists = e.store.Exists
	}
	project, err := e.workspace.Load(ctx, request)
	if project.Direct != nil || project.Providers != nil {
		err = errors.Join(builtin.Check(project.Root.Template, project.Providers, project.Direct), err)
	}
	if failed := l.failed.Load(); failed != nil {
		return project, *failed
	} else if err != nil {
		return project, err
	}
	project.Sources = slices.DeleteFunc(project.Sources, needsMissingTransform)
	for _, warning := range project.Warnings() {
		e.warn(warning)
	}
	for _, name := range slices.Sorted(maps.Keys(e.options.Parameters)) {
		if _, declared := project.Root.Template.Parameter(name); !declared {
			e.warn(fmt.Sprintf("%s has no parameter %s, so its value is ignored", e.options.Template, name))
		}
	}
	var served []string
	for _, f := range e.flows {
		served = append(served, f.Type)
	}
	return project, errors.Join(e.filter.Check(project, served), e.signer.Check(project.Root))
}

// needsMissingTransform reports whether a source belongs to a SAM type in a
// template with no Transform. Nothing can be made of that, and a warning says so.
func needsMissingTransform(s *workspace.Source) bool {
	return sam.IsType(s.Resource.Type) && s.Stack.Template.Root.Get("Transform") == nil
}

// A loader answers what a load asks about the stack.
type loader struct {
	*engine
	read   func() (*view, error)
	failed atomic.Pointer[error] // why the stack could not be read
}

func (l *loader) stack() (*view, error) {
	v, err := l.read()
	if err != nil {
		l.failed.Store(&err)
	}
	return v, err
}

func (l *loader) lookup(ctx context.Context, s *nested.Stack, name, attribute string) (*template.Node, error) {
	overrides := l.options.Parameters
	parameter, isParameter := s.Template.Parameter(name)
	if value, given := overrides[name]; isParameter && given && !parameter.FromSSM() {
		return parameter.Value(value), nil
	}
	v, err := l.stack()
	if err != nil {
		return nil, err
	}
	if !isParameter || s.Parent != nil {
		return v.Lookup(overrides)(s, name, attribute)
	}
	snapshot := v.Snapshot
	if parameter.NoEcho {
		snapshot = snapshot.WithRecord(v.record)
	}
	a, err := snapshot.Argument(s.Template, parameter, overrides)
	if err != nil || a.Masked() {
		return nil, cmp.Or(err, fmt.Errorf("parameter %s is a secret; pass its value", name))
	}
	if !parameter.FromSSM() {
		return parameter.Value(a.Text), nil
	}
	value := l.reader.Value(ctx, stack.Reference("ssm:"+a.Text))
	if value.Err != nil {
		return nil, fmt.Errorf("SSM parameter %s: %w", a.Text, value.Err)
	}
	return parameter.Value(value.Text), nil
}

// split says whether a function's dependencies may move to a layer.
func (l *loader) split(s *nested.Stack, id string) bool {
	if function, _ := s.Template.Resource(id); l.signer.Profile(s, function) != "" { // the layer would go unsigned
		return false
	}
	if !l.filter.Narrows() {
		return l.options.Build.DependencyLayer && !l.options.Build.UseContainer
	}
	// With no deploy to come, the code has to fit the layers that are there.
	v, err := l.stack()
	layers := v.Deployed.At(s.Path).Written("Resources", id, "Properties", "Layers")
	return err == nil && workspace.HasDependencyLayer(layers)
}
