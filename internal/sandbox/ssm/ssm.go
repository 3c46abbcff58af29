// Package ssm is the sandbox's Parameter Store.
package ssm

import (
	"cmp"
	"path"
	"strconv"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/schemas"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"skiff/internal/sandbox/wire"
)

// Service returns the service's routes and providers.
func Service() wire.Service {
	return wire.Service{
		Name:     "ssm",
		Protocol: wire.RPCJSON,
		Router: wire.Operations{
			wire.On(schemas.GetParameter, getParameter),
			wire.On(schemas.GetParameters, getParameters),
			wire.On(schemas.PutParameter, putParameter),
			wire.On(schemas.DeleteParameter, deleteParameter),
			wire.On(schemas.DescribeParameters, describeParameters),
			wire.On(schemas.ListTagsForResource, listTags),
			wire.On(schemas.AddTagsToResource, addTags),
			wire.On(schemas.RemoveTagsFromResource, removeTags),
		},
		Providers: map[string]wire.Provider{
			"AWS::SSM::Parameter": {Apply: applyParameter, Delete: wire.DeleteFrom(parameters)},
		},
	}
}

type parameter struct {
	Metadata types.ParameterMetadata
	Value    string
	Earlier  wire.Table[string] `json:",omitempty"` // values, by version
	Tags     wire.Table[string]
}

func parameters(r *wire.Region) wire.Table[*parameter] {
	return wire.RegionalTable[*parameter](r, "Parameters")
}

// lookUp returns a parameter, or nil. Every region counts as bootstrapped for the CDK, under any qualifier.
func lookUp(r *wire.Region, name string) *parameter {
	isVersion, _ := path.Match("/cdk-bootstrap/*/version", name)
	if isVersion && parameters(r)[name] == nil {
		r.Account.Changed = true
		return store(r, &sdk.PutParameterInput{Name: &name, Value: new("99")})
	}
	return parameters(r)[name]
}

// Resolve reads a parameter for a stack. One that does not exist is made up and
// stored, so that a real project can be tried and then reads as in sync. For the
// same reason, a version that it never had means the newest, as "" does.
func Resolve(r *wire.Region, name, version string) string {
	p := lookUp(r, name)
	if p == nil {
		p = store(r, &sdk.PutParameterInput{Name: &name, Value: new(wire.Placeholder)})
		p.Metadata.LastModifiedDate = new(time.Unix(0, 0)) // as if it were older than the stack
	}
	return cmp.Or(p.Earlier[version], p.Value)
}

func store(r *wire.Region, in *sdk.PutParameterInput) *parameter {
	name := wire.Value(in.Name)
	p := cmp.Or(parameters(r)[name], &parameter{})
	old := p.Metadata
	if old.Version > 0 {
		p.Earlier.Put(strconv.FormatInt(old.Version, 10), p.Value)
	}
	p.Value = wire.Value(in.Value)
	p.Metadata = types.ParameterMetadata{
		Name:             in.Name,
		ARN:              new(r.ARN("ssm", "parameter/"+strings.TrimPrefix(name, "/"))),
		Type:             cmp.Or(in.Type, old.Type, types.ParameterTypeString),
		Tier:             cmp.Or(in.Tier, old.Tier, types.ParameterTierStandard),
		DataType:         cmp.Or(in.DataType, old.DataType, new("text")),
		Description:      cmp.Or(in.Description, old.Description),
		AllowedPattern:   cmp.Or(in.AllowedPattern, old.AllowedPattern),
		KeyId:            in.KeyId,
		Version:          old.Version + 1,
		LastModifiedDate: new(time.Now()),
	}
	p.tag(in.Tags)
	parameters(r)[name] = p
	return p
}

func (p *parameter) tag(tags []types.Tag) {
	for _, tag := range tags {
		p.Tags.Put(wire.Value(tag.Key), wire.Value(tag.Value))
	}
}

func applyParameter(c wire.Change) (wire.Resource, error) {
	in := wire.Decode[sdk.PutParameterInput](c.Properties.With(nil, "Tags"))
	in.Name = new(c.Name("Name"))
	in.Description = new(c.Text("Description")) // which resets one that was removed
	in.AllowedPattern = new(c.Text("AllowedPattern"))
	p := store(c.Region, &in)
	attributes := wire.Table[string]{"Value": p.Value, "Type": string(p.Metadata.Type), "Arn": *p.Metadata.ARN}
	return wire.Resource{PhysicalID: *in.Name, Attributes: attributes}, nil
}
