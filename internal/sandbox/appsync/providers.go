package appsync

import (
	"cmp"
	"path"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/appsync"

	"skiff/internal/sandbox/s3"
	"skiff/internal/sandbox/wire"
	"skiff/template"
)

func applyAPI(c wire.Change) (wire.Resource, error) {
	arn := cmp.Or(c.PhysicalID, c.Region.ARN("appsync", "apis/"+wire.RandomID(26)))
	id := path.Base(arn)
	if c.IsNew() {
		apis(c.Region)[id] = &schema{}
	}
	url := "https://" + id + ".appsync-api." + c.Region.Name + ".amazonaws.com/graphql"
	return wire.Resource{PhysicalID: arn, Attributes: wire.Table[string]{"ApiId": id, "Arn": arn, "GraphQLUrl": url}}, nil
}

func removeAPI(r *wire.Region, res wire.Resource) { delete(apis(r), path.Base(res.PhysicalID)) }

// withFiles returns the properties with each file's text under the name that it has inline.
func withFiles(c wire.Change) (*template.Node, error) {
	properties := c.Properties
	for _, f := range c.Properties.Entries() {
		if name, isFile := strings.CutSuffix(f.Key, "S3Location"); isFile {
			data, err := s3.ReadURL(c.Region.Account, f.Value.Text)
			if err != nil {
				return nil, err
			}
			properties = properties.With(template.NewString(string(data)), name)
		}
	}
	return properties, nil
}

// applySchema takes any API for one that exists, since it may be from a real account.
func applySchema(c wire.Change) (wire.Resource, error) {
	properties, err := withFiles(c)
	if err != nil {
		return wire.Resource{}, err
	}
	apis(c.Region)[c.Text("ApiId")] = &schema{Text: properties.Get("Definition").Scalar()}
	return wire.Resource{PhysicalID: c.Text("ApiId") + "GraphQLSchema"}, nil
}

func applyResolver(c wire.Change) (wire.Resource, error) {
	properties, err := withFiles(c)
	if err != nil {
		return wire.Resource{}, err
	}
	in := wire.Decode[sdk.UpdateResolverInput](properties)
	arn := resolverARN(c.Region, in.ApiId, in.TypeName, in.FieldName)
	if _, err := find(resolvers(c.Region), arn); err != nil && arn == c.PhysicalID {
		return wire.Resource{}, err
	}
	putResolver(c.Region, arn, &in)
	attributes := wire.Table[string]{"ResolverArn": arn, "TypeName": c.Text("TypeName"), "FieldName": c.Text("FieldName")}
	return wire.Resource{PhysicalID: arn, Attributes: attributes}, nil
}

func applyFunction(c wire.Change) (wire.Resource, error) {
	properties, err := withFiles(c)
	if err != nil {
		return wire.Resource{}, err
	}
	in := wire.Decode[sdk.UpdateFunctionInput](properties)
	in.FunctionId = new(path.Base(cmp.Or(c.PhysicalID, wire.RandomID(26))))
	arn := functionARN(c.Region, in.ApiId, in.FunctionId)
	putFunction(c.Region, arn, &in)
	attributes := wire.Table[string]{"FunctionArn": arn, "FunctionId": *in.FunctionId, "Name": c.Text("Name")}
	return wire.Resource{PhysicalID: arn, Attributes: attributes}, nil
}
