package cloudformation

import (
	"encoding/json"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/sandbox/wire"
)

// createOnly has the types that the registry knows, with the properties that cannot change in place.
var createOnly = map[string]string{
	"AWS::Events::EventBus": "Name",
	"AWS::Lambda::Url":      "Qualifier TargetFunctionArn",
	"AWS::SNS::Topic":       "FifoTopic TopicName",
}

func describeType(_ *wire.Region, in *sdk.DescribeTypeInput) (*sdk.DescribeTypeOutput, error) {
	name := wire.Value(in.TypeName)
	if createOnly[name] == "" {
		return nil, wire.NotFound("TypeNotFoundException", "The type '%s' cannot be found.", name)
	}
	var pointers []string
	for property := range strings.FieldsSeq(createOnly[name]) {
		pointers = append(pointers, "/properties/"+property)
	}
	schema, err := json.Marshal(map[string][]string{"createOnlyProperties": pointers})
	return &sdk.DescribeTypeOutput{
		TypeName:         &name,
		Schema:           new(string(schema)),
		ProvisioningType: types.ProvisioningTypeFullyMutable,
	}, err
}
