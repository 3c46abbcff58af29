package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/template"
)

// A resource is what a stack knows of something that it made.
type resource struct {
	Type, Status  string
	Physical      string
	GeneratedName string
	Attributes    table[string]
	Properties    table[string] // fingerprints, by name
	Retain        bool
}

// A resourceError says which resource failed. Its events say why.
type resourceError struct{ verb, id string }

func (e resourceError) Error() string {
	return fmt.Sprintf("The following resource(s) failed to %s: [%s]. ", strings.ToLower(e.verb), e.id)
}

// A convergence brings a stack's resources to its revision. Each is made when
// it is first referred to, which puts them in order.
type convergence struct {
	*processed
	phase    string
	done     table[bool] // false while a resource waits for those it refers to
	replaced table[*resource]
}

func (r *region) converge(s *stack, phase string) error {
	p, err := r.process(s, s.Revision)
	if err != nil {
		return err
	}
	c := &convergence{processed: p, phase: phase, done: table[bool]{}}
	defer func() {
		for _, id := range c.replaced.keys() {
			r.remove(s, id, c.replaced[id])
		}
	}()
	for _, res := range p.template.Resources() {
		if _, err := c.ensure(res.ID); err != nil {
			return err
		}
	}
	outputs, err := c.outputs()
	if err == nil {
		s.Outputs = outputs
		r.removeExcept(s, c.done)
	}
	return err
}

func (c *convergence) outputs() (outputs []types.Output, _ error) {
	scope := c.scope(c.lookup)
	for _, f := range c.template.Root.Get("Outputs").Entries() {
		holds, err := scope.Holds(f.Value.Get("Condition").Scalar())
		if err == nil && (!holds || f.Value.Get("Value") == nil) {
			continue
		}
		output, failure := scope.Evaluate(f.Value)
		if err := cmp.Or(err, failure); err != nil {
			return nil, fmt.Errorf("output %s: %w", f.Key, err)
		}
		outputs = append(outputs, types.Output{
			OutputKey: &f.Key, OutputValue: new(joined(output.Get("Value"))),
			Description: optional(output.Get("Description").Scalar()), ExportName: optional(output.Get("Export", "Name").Scalar()),
		})
	}
	return outputs, nil
}

func (c *convergence) lookup(id, attribute string) (*template.Node, error) {
	switch res, err := c.ensure(id); {
	case err != nil:
		return nil, err
	case res != nil:
		return c.attribute(res, attribute)
	case slices.ContainsFunc(c.prefixes, func(prefix string) bool { return strings.HasPrefix(id, prefix) }):
		return c.attribute(&resource{Physical: c.stack.Name + "-" + id}, attribute)
	}
	return nil, fmt.Errorf("unresolved resource dependencies [%s] in the template", id)
}

// ensure returns a resource once it is up to date, or nil if there is to be none.
func (c *convergence) ensure(id string) (*resource, error) {
	if finished, started := c.done[id]; finished {
		return c.stack.Resources[id], nil
	} else if started {
		return nil, fmt.Errorf("circular dependency between resources: [%s]", id)
	}
	spec, declared := c.template.Resource(id)
	scope := c.scope(c.lookup)
	if holds, err := scope.Holds(spec.Condition); err != nil || !holds || !declared {
		return nil, err
	}
	c.done[id] = false
	for other := range strings.SplitSeq(joined(spec.Node.Get("DependsOn")), ",") {
		if _, err := c.ensure(cmp.Or(c.renamed[other], other)); err != nil {
			return nil, err
		}
	}
	properties, err := scope.Evaluate(spec.Properties)
	if errors.As(err, new(resourceError)) {
		return nil, err
	}
	if err = c.apply(spec, properties, err); err != nil {
		return nil, err
	}
	c.done[id] = true
	return c.stack.Resources[id], nil
}

// apply creates or updates a resource, unless its properties could not be evaluated.
func (c *convergence) apply(spec template.Resource, properties *template.Node, err error) error {
	s, verb := c.stack, updating
	old := s.Resources[spec.ID]
	if old == nil {
		verb, old = creating, &resource{Type: spec.Type, GeneratedName: fmt.Sprintf("%.25s-%.24s-%s", s.Name, spec.ID, randomID(12))}
	}
	next := *old
	next.Properties, next.Retain = table[string]{}, strings.HasPrefix(c.early(spec.Node.Get("DeletionPolicy")).Scalar(), "Retain")
	for _, f := range properties.Entries() {
		next.Properties[f.Key] = fingerprint(f.Value)
	}
	if old.Type != spec.Type {
		err = fmt.Errorf("update of resource type is not permitted, from %s", old.Type)
	}
	if err == nil && strings.HasSuffix(old.Status, "_COMPLETE") && maps.Equal(old.Properties, next.Properties) && spec.Type != stackType {
		old.Retain = next.Retain
		return nil
	}
	if err == nil && verb == updating && s.DisableRollback && c.phase == updating && spec.Type == "AWS::Lambda::LayerVersion" {
		err = errors.New("replacement type updates not supported on stack with disable-rollback")
	}
	var physical string
	if err == nil {
		physical, next.Attributes, err = provide(change{c.region, c, spec.ID, spec.Type, properties, old, next.Properties, old.GeneratedName})
	}
	next.Physical = cmp.Or(physical, old.Physical)
	s.record(spec.ID, spec.Type, next.Physical, verb+"_IN_PROGRESS", "")
	if err != nil {
		s.record(spec.ID, spec.Type, next.Physical, verb+"_FAILED", err.Error())
		if spec.Type == stackType && physical != "" { // it is there, and is to be mended or removed
			next.Status = verb + "_FAILED"
			s.Resources.put(spec.ID, &next)
		}
		return resourceError{verb, spec.ID}
	}
	if verb == updating && old.Physical != physical {
		old.Retain = c.early(spec.Node.Get("UpdateReplacePolicy")).Scalar() == "Retain"
		c.replaced.put(spec.ID, old)
	}
	next.Status = verb + "_COMPLETE"
	s.Resources.put(spec.ID, &next)
	s.record(spec.ID, spec.Type, physical, next.Status, "")
	return nil
}

func (r *region) removeExcept(s *stack, keep table[bool]) {
	for _, id := range s.Resources.keys() {
		if !keep[id] {
			r.remove(s, id, s.Resources[id])
			delete(s.Resources, id)
		}
	}
}

func (r *region) remove(s *stack, id string, res *resource) {
	if res.Retain {
		s.record(id, res.Type, res.Physical, "DELETE_SKIPPED", "")
		return
	}
	r.destroy(s, res)
	s.record(id, res.Type, res.Physical, "DELETE_COMPLETE", "")
}
