package cloudformation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"skiff/internal/sandbox/wire"
	"skiff/template"
)

// A deployment brings one stack's resources to its revision. Each is made when
// it is first referred to, which puts them in order.
type deployment struct {
	*processed
	operation *operation
	phase     phase
	done      wire.Table[bool] // false while a resource waits for those it refers to
}

// A resourceError says which resource failed. Its events say why.
type resourceError struct {
	action phase
	id     string
}

func (e resourceError) Error() string {
	return fmt.Sprintf("The following resource(s) failed to %s: [%s]. ", strings.ToLower(string(e.action)), e.id)
}

// deploy creates and updates a stack's resources, and removes none.
func (op *operation) deploy(s *stack, p phase) (*deployment, error) {
	source, err := process(op.region, s, s.Revision)
	if err != nil {
		return nil, err
	}
	d := &deployment{processed: source, operation: op, phase: p, done: wire.Table[bool]{}}
	for _, res := range d.template.Resources() {
		if _, err := d.ensure(res.ID); err != nil {
			return nil, err
		}
	}
	if p == phaseUpdate && s.FailNext {
		s.FailNext = false
		failing := template.Resource{ID: "Failure", Type: failType}
		return nil, d.fail(failing, errors.New("the sandbox was told to fail this update"))
	}
	outputs, err := d.outputs()
	if err != nil {
		return nil, err
	}
	if err := checkExports(op.region, s, outputs); err != nil {
		return nil, err
	}
	s.Outputs = outputs
	s.Imports = d.imports.Keys()
	return d, nil
}

// lookup serves Ref and Fn::GetAtt.
func (d *deployment) lookup(id, attribute string) (*template.Node, error) {
	res, err := d.ensure(id)
	if err != nil {
		return nil, err
	}
	if res == nil && d.mayBeGenerated(id) {
		res = d.stack.madeUp(id)
	}
	if res == nil {
		return nil, fmt.Errorf("unresolved resource dependencies [%s] in the template", id)
	}
	return res.attribute(d.region, attribute)
}

// ensure returns a resource once it is up to date, or nil if there is to be none.
func (d *deployment) ensure(id string) (*resource, error) {
	finished, started := d.done[id]
	if finished {
		return d.stack.Resources[id], nil
	}
	if started {
		return nil, fmt.Errorf("circular dependency between resources: [%s]", id)
	}
	spec, declared := d.template.Resource(id)
	scope := d.scope(d.lookup)
	if holds, err := scope.Holds(spec.Condition); err != nil || !holds || !declared {
		return nil, err
	}
	d.done[id] = false
	for other := range strings.SplitSeq(commaJoined(spec.Node.Get("DependsOn")), ",") {
		if _, err := d.ensure(cmp.Or(d.renamed[other], other)); err != nil {
			return nil, err
		}
	}
	properties, err := scope.Evaluate(spec.Properties)
	if errors.As(err, new(resourceError)) {
		return nil, err // another resource failed
	}
	if err != nil {
		return nil, d.fail(spec, err)
	}
	if err := d.apply(spec, properties); err != nil {
		return nil, err
	}
	d.done[id] = true
	return d.stack.Resources[id], nil
}

// current returns a resource as it is now, and whether it is to be created or updated.
func (d *deployment) current(spec template.Resource) (*resource, phase) {
	if res := d.stack.Resources[spec.ID]; res != nil {
		return res, phaseUpdate
	}
	name := fmt.Sprintf("%.25s-%.24s-%s", d.stack.Name, spec.ID, wire.RandomID(12))
	return &resource{Type: spec.Type, GeneratedName: name}, phaseCreate
}

// fail tells of a resource that failed before its provider was asked.
func (d *deployment) fail(spec template.Resource, cause error) error {
	old, action := d.current(spec)
	return d.report(spec, action, old.PhysicalID, cause)
}

// report adds the events of one creation or update, which failed if there is a cause.
func (d *deployment) report(spec template.Resource, action phase, physicalID string, cause error) error {
	d.stack.addEvent(spec.ID, spec.Type, physicalID, action.inProgress(), "")
	if cause != nil {
		d.stack.addEvent(spec.ID, spec.Type, physicalID, action.failed(), cause.Error())
		return resourceError{action: action, id: spec.ID}
	}
	d.stack.addEvent(spec.ID, spec.Type, physicalID, action.complete(), "")
	return nil
}

// apply creates or updates a resource, unless it is up to date.
func (d *deployment) apply(spec template.Resource, properties *template.Node) error {
	old, action := d.current(spec)
	if old.Type != spec.Type {
		return d.fail(spec, fmt.Errorf("update of resource type is not permitted, from %s", old.Type))
	}
	next := *old
	next.Fingerprints = fingerprints(properties)
	next.Resolved = properties.String()
	next.Retain = strings.HasPrefix(d.resolveEarly(spec.Node.Get("DeletionPolicy")).Scalar(), "Retain")
	changed := changedKeys(old.Fingerprints, next.Fingerprints)
	if len(changed) == 0 && strings.HasSuffix(old.Status, "_COMPLETE") && spec.Type != stackType {
		*old = next
		return nil
	}
	previous, err := old.properties()
	if err != nil {
		return d.fail(spec, err)
	}
	made, err := d.provide(wire.Change{
		Region:        d.region,
		LogicalID:     spec.ID,
		Type:          spec.Type,
		PhysicalID:    old.PhysicalID,
		GeneratedName: old.GeneratedName,
		Properties:    properties,
		Previous:      previous,
		Changed:       changed,
	})
	next.Resource = made
	if err != nil {
		if spec.Type == stackType && made.PhysicalID != "" { // it exists, and is to be repaired or removed
			next.Status = action.failed()
			d.stack.Resources.Put(spec.ID, &next)
		}
		return d.report(spec, action, cmp.Or(made.PhysicalID, old.PhysicalID), err)
	}
	if action == phaseUpdate && made.PhysicalID != old.PhysicalID {
		old.Retain = d.resolveEarly(spec.Node.Get("UpdateReplacePolicy")).Scalar() == "Retain"
		d.operation.noteReplaced(d.stack, spec.ID, old)
	}
	next.Status = action.complete()
	d.stack.Resources.Put(spec.ID, &next)
	return d.report(spec, action, made.PhysicalID, nil)
}

func (d *deployment) provide(c wire.Change) (wire.Resource, error) {
	replaces := c.Type == layerType && c.PhysicalID != ""
	if replaces && d.phase == phaseUpdate && d.stack.DisableRollback {
		return wire.Resource{}, errors.New("replacement type updates not supported on stack with disable-rollback")
	}
	if c.Type == stackType {
		return d.applyNested(c)
	}
	if provider, ok := d.region.Account.Providers[c.Type]; ok {
		return provider.Apply(c)
	}
	return placeholder(c), nil
}

func fingerprints(properties *template.Node) wire.Table[string] {
	all := wire.Table[string]{}
	for _, f := range properties.Entries() {
		all[f.Key] = wire.Fingerprint(f.Value)
	}
	return all
}

func changedKeys(before, after wire.Table[string]) []string {
	keys := append(before.Keys(), after.Keys()...)
	return slices.DeleteFunc(keys, func(key string) bool { return before[key] == after[key] })
}
