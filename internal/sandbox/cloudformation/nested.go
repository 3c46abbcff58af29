package cloudformation

import (
	"cmp"
	"fmt"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/sandbox/wire"
)

// applyNested creates or updates a nested stack. It has no row among the
// providers, since it is a part of its parent's operation.
func (d *deployment) applyNested(c wire.Change) (wire.Resource, error) {
	parent := d.stack
	location := c.Text("TemplateURL")
	for above := parent; above != nil; above = stacks(d.region)[above.Parent] {
		if location != "" && above.TemplateURL == location {
			return wire.Resource{}, fmt.Errorf("the template %s nests itself", location)
		}
	}
	child := stacks(d.region)[c.PhysicalID]
	if child != nil && child.Held != "" {
		return wire.Resource{}, fmt.Errorf("embedded stack %s is in %s state and can not be updated", child.ID, child.Status)
	}
	p := d.phase
	if child == nil {
		child = newStack(d.region, fmt.Sprintf("%s-%s-%s", parent.Name, c.LogicalID, strings.ToUpper(wire.RandomID(12))))
		child.Parent = parent.ID
		child.Root = cmp.Or(parent.Root, parent.ID)
		p = phaseCreate
	}
	rev, err := newRevision(d.region, child, nestedRequest(c, parent.Revision))
	if err != nil {
		return wire.Resource{}, err
	}
	child.TemplateURL = location
	child.joinOperation(parent)
	stacks(d.region)[child.ID] = child
	res := wire.Resource{PhysicalID: child.ID}
	if err := d.operation.run(child, p, rev, "User Initiated"); err != nil {
		done := "updated"
		if p == phaseCreate {
			done = "created"
		}
		return res, fmt.Errorf("embedded stack %s was not successfully %s: %w", child.ID, done, err)
	}
	if isPublishedApplication(c) {
		return res, nil // with nil attributes, any output is made up
	}
	res.Attributes = wire.Table[string]{}
	for _, o := range child.Outputs {
		res.Attributes["Outputs."+*o.OutputKey] = *o.OutputValue
	}
	return res, nil
}

// isPublishedApplication reports whether a stack is from the Serverless Application Repository.
func isPublishedApplication(c wire.Change) bool { return c.Properties.Get("Application") != nil }

func nestedRequest(c wire.Change, parent revision) *sdk.UpdateStackInput {
	in := &sdk.UpdateStackInput{Capabilities: parent.Capabilities, Tags: parent.Tags}
	if isPublishedApplication(c) {
		in.TemplateBody = new("Resources: {Application: {Type: Custom::Placeholder}}")
		return in
	}
	in.TemplateURL = wire.Optional(c.Text("TemplateURL"))
	for _, f := range c.Properties.Get("Parameters").Entries() {
		value := commaJoined(f.Value)
		in.Parameters = append(in.Parameters, types.Parameter{ParameterKey: &f.Key, ParameterValue: &value})
	}
	return in
}

func (s *stack) joinOperation(parent *stack) {
	s.OperationID = parent.OperationID
	s.Token = parent.Token
	s.DisableRollback = parent.DisableRollback
}

func (op *operation) removeNested(parent *stack, res *resource) error {
	child := stacks(op.region)[res.PhysicalID]
	child.joinOperation(parent)
	return op.run(child, phaseDelete, child.Revision, "")
}
