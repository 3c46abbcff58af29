package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"skiff/internal/state"
	"skiff/sanitize"
	"skiff/telemetry"
)

// A Plan is what the flows would do, and what they cannot.
type Plan struct {
	*Snapshot
	Steps []Step
	// Deploy has the changes that no flow can make.
	Deploy []telemetry.Reason
	// Held has the steps that wait for a build or a deploy.
	Held  []telemetry.Reason
	Notes []telemetry.Reason
	// Rewrite has the paths whose artifacts a deploy must write again.
	Rewrite map[string]bool

	swapping bool
	stepped  map[string]bool
	keep     map[string]func(context.Context, *Cloud) (bool, error)
	remember []func(*state.Record)
}

// Plan diffs what is live with what is wanted, with no I/O. With swapping, the
// hot properties that differ from the deployed template are wanted too.
func (s *Snapshot) Plan(swapping bool) (*Plan, error) {
	p := &Plan{
		Snapshot: s, swapping: swapping,
		Rewrite: map[string]bool{}, stepped: map[string]bool{}, keep: map[string]func(context.Context, *Cloud) (bool, error){},
	}
	var problems []error
	held := map[string]string{} // path to what it waits for
	for _, o := range s.found {
		t := o.target
		if t.selected && t.unbuilt() {
			t.hold(held, "its build")
			continue
		}
		v := o.verdict(p)
		if v.err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", t.path, v.err))
		}
		if reason := (telemetry.Reason{Resource: t.path, What: v.deploy}); v.deploy != "" && !slices.Contains(p.Deploy, reason) {
			p.Deploy = append(p.Deploy, reason)
			t.hold(held, "a deploy")
		}
		if v.remember != nil && len(v.steps) == 0 && held[t.path] == "" {
			p.remember = append(p.remember, v.remember)
		}
		for i, step := range v.steps {
			if step.Kind = o.kind.name; i == len(v.steps)-1 {
				step.remember = v.remember
			}
			p.Steps, p.stepped[step.Path] = append(p.Steps, step), true
		}
		p.Held = append(p.Held, v.held...)
		for _, note := range v.notes {
			p.Notes = append(p.Notes, telemetry.Reason{Resource: t.path, What: note})
		}
		p.Rewrite[t.path] = p.Rewrite[t.path] || v.rewrite
		if v.keep != nil {
			p.keep[t.path] = v.keep
		}
	}
	p.Steps = slices.DeleteFunc(p.Steps, func(step Step) bool {
		if held[step.Path] != "" {
			p.Held = append(p.Held, telemetry.Reason{Resource: step.Path, What: step.What + ", but waits for " + held[step.Path]})
		}
		return held[step.Path] != ""
	})
	return p, errors.Join(problems...)
}

// hold keeps steps off a target, and off the users of a layer.
func (t *Target) hold(held map[string]string, cause string) {
	held[t.path] = cause
	for _, user := range t.users {
		held[user.path] = "layer " + t.path
	}
}

// Resources returns the paths of the stack's resources that have steps, each once.
func (p *Plan) Resources() []string {
	var paths []string
	for _, step := range p.Steps {
		if step.Kind != directKind {
			paths = append(paths, step.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Lone reports whether the plan is one push of a function's code, which its
// RevisionId guards as well as a lease would.
func (p *Plan) Lone() bool { return len(p.Steps) == 1 && p.Steps[0].Kind == "Function" }

// Remember puts in the record what the plan found to be in sync.
func (p *Plan) Remember(record *state.Record) {
	for _, edit := range p.remember {
		edit(record)
	}
}

// Keep returns the paths whose deployed code location a deploy must not change.
func (p *Plan) Keep(ctx context.Context, c *Cloud) (map[string]bool, error) {
	kept := map[string]bool{}
	for path, keep := range p.keep {
		var err error
		if kept[path], err = keep(ctx, c); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return kept, nil
}

// Swappable reports whether flows can apply all of a stack's differences.
func (s *Snapshot) Swappable(stack string, differences []sanitize.Difference) bool {
	for _, d := range differences {
		if !s.isHot(stack, d.Path) {
			return false
		}
	}
	return !slices.ContainsFunc(s.found, func(o *observation) bool {
		return o.target.stack.Path == stack && o.kind.swappable != nil && !o.kind.swappable(o.target)
	})
}

func (s *Snapshot) isHot(stack string, path []string) bool {
	return len(path) > 2 && slices.ContainsFunc(s.found, func(o *observation) bool {
		t := o.target
		property, own := strings.CutPrefix(strings.Join(path, ".")+".", "Resources."+t.ID+".Properties.")
		if !own && t.Type == serverlessFunction {
			property, own = strings.CutPrefix(property, "Globals.Function.")
		}
		return own && t.stack.Path == stack && slices.ContainsFunc(o.kind.hot, func(hot string) bool { return strings.HasPrefix(property, hot+".") })
	})
}

// before returns what was live for a target before the deploy that just ended.
func before[L live](p *Plan, t *Target) (found L, ok bool) {
	for _, o := range p.Before.found {
		if found, ok = o.live.(L); ok && o.target.path == t.path {
			return found, true
		}
	}
	return found, false
}

// justDeployed reports whether a deploy has just made the target's definition
// live: it either was so already, or was given a new location.
func (p *Plan) justDeployed(t *Target) bool {
	if p.Before == nil {
		return false
	}
	stack := p.Before.Deployed.At(t.stack.Path)
	return stack == nil || stack.Err == nil
}
