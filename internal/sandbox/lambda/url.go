package lambda

import (
	sdk "github.com/aws/aws-sdk-go-v2/service/lambda"

	"skiff/internal/sandbox/wire"
	"skiff/template"
)

// functionURL derives a URL from its resource's physical id. Nothing answers there.
func functionURL(r *wire.Region, id string) string {
	return "https://" + wire.Fingerprint(template.NewString(id)) + ".lambda-url." + r.Name + ".on.aws/"
}

func applyURL(c wire.Change) (wire.Resource, error) {
	id := c.Name("Name")
	return wire.Resource{PhysicalID: id, Attributes: wire.Table[string]{"FunctionUrl": functionURL(c.Region, id)}}, nil
}

func getFunctionURLConfig(r *wire.Region, in *sdk.GetFunctionUrlConfigInput) (*sdk.GetFunctionUrlConfigOutput, error) {
	return &sdk.GetFunctionUrlConfigOutput{FunctionUrl: new(functionURL(r, *in.FunctionName))}, nil
}
