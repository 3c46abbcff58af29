package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"skiff/internal/state"
	"skiff/telemetry"
)

// A Plan is what the flows would do, and what they cannot.
type Plan struct {
	*Snapshot
	Steps []Step
	// Deploy has the changes that no flow can make.
	Deploy []telemetry.Reason
	// Held has the steps that wait for a build or a deploy.
	Held []telemetry.Reason
	// Unread has those of Deploy's reasons that are a failure to read.
	Unread []telemetry.Reason
	// Notes and Drift are for the user. Drift is what differs from the template, and stays.
	Notes, Drift []telemetry.Reason
	// Rewrite has the paths whose artifacts a deploy must write again.
	Rewrite map[string]bool

	swapping bool
	stepped  map[string][]string // the kinds of the steps on each path
	keep     map[string]func(context.Context, *Cloud) (bool, error)
	remember []func(*state.Record)
}

// Plan diffs what is live with what is wanted, with no I/O. With swapping, the
// hot properties that differ from the deployed template are wanted too.
func (s *Snapshot) Plan(swapping bool) (*Plan, error) {
	p := &Plan{
		Snapshot: s, swapping: swapping,
		Rewrite: map[string]bool{}, stepped: map[string][]string{}, keep: map[string]func(context.Context, *Cloud) (bool, error){},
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
			if t.hold(held, "a deploy"); o.err != nil {
				p.Unread = append(p.Unread, reason)
			}
		}
		if v.remember != nil && len(v.steps) == 0 && held[t.path] == "" {
			p.remember = append(p.remember, v.remember)
		}
		for i, step := range v.steps {
			step.Kind = o.kind.name
			if i == len(v.steps)-1 && v.remember != nil {
				step.remember = v.remember
			}
			p.Steps, p.stepped[step.Path] = append(p.Steps, step), append(p.stepped[step.Path], step.Kind)
		}
		p.Held = append(p.Held, v.held...)
		p.Notes, p.Drift = append(p.Notes, t.about(v.notes)...), append(p.Drift, t.about(v.drift)...)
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

func (t *Target) about(remarks []string) (reasons []telemetry.Reason) {
	for _, remark := range remarks {
		reasons = append(reasons, telemetry.Reason{Resource: t.path, What: remark})
	}
	return reasons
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
func (p *Plan) Lone() bool { return len(p.Steps) == 1 && p.Steps[0].Kind == codeKind }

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
