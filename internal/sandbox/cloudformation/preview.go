package cloudformation

import (
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/sandbox/wire"
	"skiff/template"
)

const (
	noChanges = "The submitted information didn't contain changes. Submit different information to create a change set."
	unknown   = "{{changeSet:KNOWN_AFTER_APPLY}}"
)

// A preview is an UPDATE change set of one stack. It can be read, and not executed.
type preview struct {
	Root                string // the change set that was asked for: this one, or one above it
	StackID             string
	Original, Processed string
	Changes             []types.Change
	Failure             string // why its status is FAILED
}

// A previewer makes the change sets of one request.
type previewer struct {
	region        *wire.Region
	includeNested bool
	root          string
	made          wire.Table[*preview] // by ARN
}

func createPreview(r *wire.Region, in *sdk.CreateChangeSetInput) (*sdk.CreateChangeSetOutput, error) {
	statuses := append(updatableStatuses(), "CREATE_FAILED", "UPDATE_FAILED")
	s, err := findReady(r, in.StackName, nil, "updated", statuses...)
	if err != nil {
		return nil, err
	}
	rev, err := newRevision(r, s, changeSetRequest(in))
	if err != nil {
		return nil, err
	}
	id := changeSetARN(r, wire.Value(in.ChangeSetName))
	pv := &previewer{region: r, includeNested: wire.Value(in.IncludeNestedStacks), root: id}
	if err := pv.stack(id, s, rev); err != nil {
		pv.made[id].Failure = err.Error()
	}
	for made, p := range pv.made {
		s.Previews.Put(made, p)
	}
	return &sdk.CreateChangeSetOutput{Id: &id, StackId: &s.ID}, nil
}

// stack makes the change set that has the ARN id.
func (pv *previewer) stack(id string, s *stack, rev revision) error {
	result := &preview{Root: pv.root, StackID: s.ID, Original: rev.Body}
	pv.made.Put(id, result)
	source, err := process(pv.region, s, rev)
	if err != nil {
		return err
	}
	result.Processed = source.body()
	c := &comparison{processed: source, previewer: pv, changes: wire.Table[*types.ResourceChange]{}}
	for _, res := range source.template.Resources() {
		if err := c.compare(res.ID); err != nil {
			return err
		}
	}
	for old, res := range s.Resources {
		if _, stays := c.changes[old]; !stays {
			c.changes[old] = resourceChange(old, res, types.ChangeActionRemove)
		}
	}
	for _, changed := range c.changes.Keys() {
		if change := c.changes[changed]; change != nil {
			result.Changes = append(result.Changes, types.Change{Type: types.ChangeTypeResource, ResourceChange: change})
		}
	}
	if len(result.Changes) == 0 && source.sameOutputsAndTags(s.Revision) {
		result.Failure = noChanges
	}
	return nil
}

// sameOutputsAndTags covers the changes that a change set does not list.
func (p *processed) sameOutputsAndTags(rev revision) bool {
	old, err := process(p.region, p.stack, rev)
	return err == nil && old.stackFingerprint(nil) == p.stackFingerprint(nil)
}

// A comparison finds what a revision would do to one stack's resources.
type comparison struct {
	*processed
	previewer *previewer
	changes   wire.Table[*types.ResourceChange] // nil for a resource that stays as it is
}

func resourceChange(id string, res *resource, action types.ChangeAction) *types.ResourceChange {
	return &types.ResourceChange{
		Action:             action,
		LogicalResourceId:  &id,
		PhysicalResourceId: wire.Optional(res.PhysicalID),
		ResourceType:       &res.Type,
	}
}

// lookup serves Ref and Fn::GetAtt. What is yet to be made has no known value.
func (c *comparison) lookup(id, attribute string) (*template.Node, error) {
	if err := c.compare(id); err != nil {
		return nil, err
	}
	res := c.stack.Resources[id]
	if res == nil || wire.Value(c.changes[id]).Replacement == types.ReplacementTrue {
		return text(unknown), nil
	}
	value, err := res.attribute(c.region, attribute)
	if err != nil { // a nested stack's new output
		return text(unknown), nil
	}
	return value, nil
}

func (c *comparison) compare(id string) error {
	if _, started := c.changes[id]; started {
		return nil
	}
	spec, declared := c.template.Resource(id)
	scope := c.scope(c.lookup)
	if holds, err := scope.Holds(spec.Condition); err != nil || !holds || !declared {
		return err
	}
	old := c.stack.Resources[id]
	if old == nil {
		c.changes[id] = resourceChange(id, &resource{Type: spec.Type}, types.ChangeActionAdd)
		return nil
	}
	c.changes[id] = nil
	properties, err := scope.Evaluate(spec.Properties)
	if err != nil {
		return fmt.Errorf("%s: %w", id, err)
	}
	changed := changedKeys(old.Fingerprints, fingerprints(properties))
	if len(changed) == 0 && spec.Type != stackType { // a nested stack is always listed
		return nil
	}
	change := resourceChange(id, old, types.ChangeActionModify)
	change.Replacement = types.ReplacementFalse
	if slices.ContainsFunc(changed, func(property string) bool { return replaces(spec.Type, property) }) {
		change.Replacement = types.ReplacementTrue
	}
	c.changes[id] = change
	child := stacks(c.region)[old.PhysicalID]
	if child == nil || !c.previewer.includeNested {
		return nil
	}
	rev, err := newRevision(c.region, child, nestedRequest(wire.Change{Properties: properties}, c.revision))
	if err != nil {
		return fmt.Errorf("%s: %w", id, err)
	}
	change.ChangeSetId = new(changeSetARN(c.region, child.Name))
	return c.previewer.stack(*change.ChangeSetId, child, rev)
}

// replaces reports whether a new value of a property makes a new resource. It
// knows of names, and of the types that cannot be updated at all.
func replaces(resourceType, property string) bool {
	switch resourceType {
	case layerType, "AWS::Lambda::Version", "AWS::Lambda::Permission":
		return true
	case "AWS::ApiGateway::RestApi", "AWS::ApiGatewayV2::Api":
		return false
	}
	noun := resourceType[strings.LastIndex(resourceType, ":")+1:]
	return slices.Contains([]string{"Name", noun + "Name", "PackageType", "FifoQueue", "KeySchema"}, property)
}

// findPreview takes an ARN, or a name and a stack. It returns nil if there is none.
func findPreview(r *wire.Region, reference, stackName *string) (owner *stack, id string, _ *preview) {
	for _, s := range stacks(r) {
		for id, p := range s.Previews {
			if namesChangeSet(r, reference, stackName, p.StackID, id) {
				return s, id, p
			}
		}
	}
	return nil, "", nil
}

func (p *preview) describe(id string, token *string) *sdk.DescribeChangeSetOutput {
	out := &sdk.DescribeChangeSetOutput{
		ChangeSetId:     &id,
		StackId:         &p.StackID,
		Status:          types.ChangeSetStatusCreateComplete,
		ExecutionStatus: types.ExecutionStatusUnavailable,
		StatusReason:    wire.Optional(p.Failure),
	}
	if p.Failure != "" {
		out.Status = types.ChangeSetStatusFailed
	}
	out.Changes, out.NextToken = wire.Page(p.Changes, token, pageSize)
	return out
}
