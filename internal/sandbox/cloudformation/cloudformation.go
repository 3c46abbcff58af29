// Package cloudformation is the sandbox's CloudFormation. It evaluates
// templates, and has the other services' providers make the resources. A type
// with no provider gets a placeholder.
package cloudformation

import (
	"cmp"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/schemas"

	"skiff/internal/sandbox/wire"
)

const (
	stackType = "AWS::CloudFormation::Stack"
	failType  = "Custom::Fail"
	layerType = "AWS::Lambda::LayerVersion"
)

// Service returns the service's routes and providers.
func Service() wire.Service {
	return wire.Service{
		Name:     "cloudformation",
		Protocol: wire.Query,
		Router: wire.Operations{
			wire.On(schemas.CreateStack, createStack),
			wire.On(schemas.UpdateStack, updateStack),
			wire.On(schemas.DeleteStack, deleteStack),
			wire.On(schemas.RollbackStack, rollbackStack),
			wire.On(schemas.ContinueUpdateRollback, continueUpdateRollback),
			wire.On(schemas.UpdateTerminationProtection, updateTerminationProtection),
			wire.On(schemas.CreateChangeSet, createChangeSet),
			wire.On(schemas.DescribeChangeSet, describeChangeSet),
			wire.On(schemas.DeleteChangeSet, deleteChangeSet),
			wire.On(schemas.ExecuteChangeSet, executeChangeSet),
			wire.On(schemas.DescribeStacks, describeStacks),
			wire.On(schemas.DescribeStackEvents, describeStackEvents),
			wire.On(schemas.DescribeEvents, describeEvents),
			wire.On(schemas.DescribeType, describeType),
			wire.On(schemas.ListStackResources, listStackResources),
			wire.On(schemas.ListExports, listExports),
			wire.On(schemas.GetTemplate, getTemplate),
			wire.On(schemas.GetTemplateSummary, getTemplateSummary),
		},
		Providers: map[string]wire.Provider{failType: {Apply: fail}},
	}
}

// fail provides Custom::Fail, with which a test's template fails at a chosen point.
func fail(c wire.Change) (wire.Resource, error) {
	return wire.Resource{}, errors.New(cmp.Or(c.Text("Reason"), "Custom::Fail always fails"))
}

func invalid(format string, args ...any) error {
	return wire.BadRequest("ValidationError", format, args...)
}
