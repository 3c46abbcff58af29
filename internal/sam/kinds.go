package sam

import (
	"cmp"

	"skiff/template"
)

// A kind says how a SAM type is spelled in CloudFormation.
type kind struct {
	resourceType string
	code         []location // the first that is written counts
	reserved     []string   // CloudFormation's properties that SAM lacks, or gives another meaning
	expand       func(*resource)
}

// A location is a SAM property that holds or names code, and where it goes.
type location struct{ written, property, key string }

var kinds = map[string]kind{
	"AWS::Serverless::Function": {
		resourceType: "AWS::Lambda::Function",
		code: []location{
			{"ImageUri", "Code", "ImageUri"},
			{"InlineCode", "Code", "ZipFile"},
			{"CodeUri", "Code", ""},
		},
		reserved: []string{
			"CapacityProviderConfig", "Code", "DeadLetterConfig", "FunctionScalingConfig", "Tags", "TracingConfig",
		},
		expand: (*resource).function,
	},
	"AWS::Serverless::LayerVersion": {
		resourceType: "AWS::Lambda::LayerVersion",
		code:         []location{{"ContentUri", "Content", ""}},
		reserved:     []string{"Content"},
	},
	"AWS::Serverless::Api": {
		resourceType: "AWS::ApiGateway::RestApi",
		code:         []location{{"DefinitionUri", "BodyS3Location", ""}, {"DefinitionBody", "Body", ""}},
		reserved: []string{
			"Body", "BodyS3Location", "CloneFrom", "DisableExecuteApiEndpoint", "EndpointConfiguration", "Parameters", "Tags",
		},
	},
	"AWS::Serverless::HttpApi": {
		resourceType: "AWS::ApiGatewayV2::Api",
		code:         []location{{"DefinitionUri", "BodyS3Location", ""}, {"DefinitionBody", "Body", ""}},
		reserved: []string{
			"Body", "BodyS3Location", "CorsConfiguration", "Description", "DisableExecuteApiEndpoint", "Name", "Tags",
		},
	},
	"AWS::Serverless::StateMachine": {
		resourceType: "AWS::StepFunctions::StateMachine",
		code:         []location{{"DefinitionUri", "DefinitionS3Location", ""}},
		reserved: []string{
			"DefinitionS3Location", "DefinitionString", "EncryptionConfiguration", "LoggingConfiguration", "RoleArn",
			"StateMachineName", "StateMachineType", "Tags", "TracingConfiguration",
		},
		expand: (*resource).stateMachine,
	},
	"AWS::Serverless::Application": {
		resourceType: "AWS::CloudFormation::Stack",
		code:         []location{{"Location", "TemplateURL", ""}},
		reserved:     []string{"Tags", "TemplateURL"},
	},
	"AWS::Serverless::SimpleTable": {
		resourceType: "AWS::DynamoDB::Table",
		reserved:     []string{"AttributeDefinitions", "BillingMode", "KeySchema", "Tags"},
	},
}

// Property returns the top-level CloudFormation property that holds the code
// location which a SAM type has under written. Any other name is returned as it is.
func Property(resourceType, written string) string {
	for _, l := range kinds[resourceType].code {
		if l.written == written {
			return l.property
		}
	}
	return written
}

// moveCode renames the code location that the transform uses. Globals often
// give a function a second one, which is left behind.
func (r *resource) moveCode(k kind) {
	zip := r.left.get("PackageType").Scalar() != "Image"
	zipped := r.left.get("CodeUri") != nil || r.left.get("InlineCode") != nil
	for _, l := range k.code {
		ignored := l.written == "ImageUri" && zip && zipped
		if ignored || r.left.get(l.written) == nil {
			continue
		}
		value := r.left.take(l.written)
		if l.key != "" {
			value = template.NewMap(field(l.key, value))
		}
		r.made.set(l.property, value)
		return
	}
}

// Type returns the CloudFormation type that Expand gives a SAM type. Any other type is returned as it is.
func Type(written string) string { return cmp.Or(kinds[written].resourceType, written) }
