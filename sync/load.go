package sync

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"skiff/internal/archive"
	"skiff/internal/flow"
	"skiff/internal/project"
	"skiff/nested"
	"skiff/template"
)

// prepare loads and builds the project while it observes the stack.
func (e *Executor) prepare(ctx context.Context, wait patience) (*round, error) {
	observed := start(func() (*remote, error) { return e.observe(ctx, wait) })
	p, err := e.load(ctx, observed)
	if err != nil {
		return nil, err
	}
	r := &round{Executor: e, project: p, outputs: project.Outputs{}, first: true, wait: wait}
	cloud := start(func() (*flow.Cloud, error) {
		found, err := observed()
		if err != nil {
			return nil, err
		}
		cloud := e.newCloud(found)
		r.readAhead(ctx, found, cloud, nil)
		return cloud, nil
	})
	known := func(key string) (digest archive.Digest, ok bool) {
		if found, err := observed(); err == nil && !e.options.Build.NoCache {
			digest, ok = found.state.Record().Builds[key]
		}
		return digest, ok
	}
	defer e.closeBuilder()
	if err := project.BuildAll(ctx, e.builder, e.options.Filter.sources(p), known, r.outputs); err != nil {
		return nil, err
	}
	if r.cloud, err = cloud(); err != nil {
		return nil, err
	}
	r.remote, _ = observed()
	r.readAhead(ctx, r.remote, r.cloud, r.outputs) // the builds may have added layers
	return r, nil
}

// readAhead starts the reads that the plan will make, but for those that need the record.
func (r *round) readAhead(ctx context.Context, found *remote, cloud *flow.Cloud, outputs project.Outputs) {
	world := r.world(found, r.project.Assemble(outputs), nil)
	world.SkipDirect = true
	go cloud.Observe(ctx, world)
}

func (e *Executor) closeBuilder() {
	if err := e.builder.Close(); err != nil {
		e.warn("the build cache was not saved: " + err.Error())
	}
}

func (e *Executor) newCloud(r *remote) *flow.Cloud {
	return &flow.Cloud{Clients: e.clients, Folder: r.folder, State: r.state}
}

// load reads the project. It waits for the stack only if it needs a value from it.
func (e *Executor) load(ctx context.Context, observed func() (*remote, error)) (*project.Project, error) {
	o := e.options
	var unreachable error
	p, err := project.Load(ctx, project.Options{
		Template: o.Template, BaseDir: o.Build.BaseDir, Fetch: e.store.Fetch, Images: o.Build.Images, ContainerEnv: o.Build.ContainerEnv,
		Lookup: func(s *nested.Stack, name, attribute string) (*template.Node, error) {
			parameter, isParameter := s.Template.Parameter(name)
			if value, given := o.Parameters[name]; isParameter && given && !parameter.FromSSM() {
				return parameter.Value(value), nil
			}
			r, err := observed()
			if err != nil {
				unreachable = err
				return nil, err
			}
			if !isParameter || s.Parent != nil {
				return r.lookup(o)(s, name, attribute)
			}
			a, err := r.argument(s.Template, parameter, o.Parameters)
			if err == nil && parameter.FromSSM() {
				a.value, err = e.readSSM(ctx, a.value)
			}
			if err != nil || a.masked {
				return nil, cmp.Or(err, fmt.Errorf("parameter %s is a secret; pass its value", name))
			}
			return parameter.Value(a.value), nil
		},
		Split: func(s *nested.Stack, id string) bool {
			if !o.Filter.narrows() {
				return o.Build.DependencyLayer && !o.Build.UseContainer
			}
			// With no deploy to come, the code has to fit the layers that are there.
			r, err := observed()
			if unreachable = cmp.Or(unreachable, err); err != nil {
				return false
			}
			return project.HasDependencyLayer(r.deployed.At(s.Path).Written("Resources", id, "Properties", "Layers"))
		},
	})
	if err = cmp.Or(unreachable, err); err != nil {
		return p, err
	}
	for _, warning := range p.Warnings() {
		e.warn(warning)
	}
	for _, name := range slices.Sorted(maps.Keys(o.Parameters)) {
		if _, declared := p.Root.Template.Parameter(name); !declared {
			e.warn(fmt.Sprintf("%s has no parameter %s, so its value is ignored", o.Template, name))
		}
	}
	return p, o.Filter.check(p)
}
