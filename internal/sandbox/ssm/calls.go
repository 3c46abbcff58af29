package ssm

import (
	"cmp"
	"regexp"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"skiff/internal/sandbox/wire"
	"skiff/template"
)

// find takes the error code for a missing parameter, since calls differ in it.
func find(r *wire.Region, name *string, code string) (*parameter, error) {
	if p := lookUp(r, wire.Value(name)); p != nil {
		return p, nil
	}
	return nil, wire.BadRequest(code, "Parameter %s not found.", wire.Value(name))
}

func (p *parameter) show(decrypt *bool) *types.Parameter {
	m := p.Metadata
	value := p.Value
	if m.Type == types.ParameterTypeSecureString && !wire.Value(decrypt) {
		value = wire.Fingerprint(template.NewString(value))
	}
	return &types.Parameter{
		Name:             m.Name,
		ARN:              m.ARN,
		Type:             m.Type,
		DataType:         m.DataType,
		Version:          m.Version,
		LastModifiedDate: m.LastModifiedDate,
		Value:            &value,
	}
}

func getParameter(r *wire.Region, in *sdk.GetParameterInput) (*sdk.GetParameterOutput, error) {
	p, err := find(r, in.Name, "ParameterNotFound")
	if err != nil {
		return nil, err
	}
	return &sdk.GetParameterOutput{Parameter: p.show(in.WithDecryption)}, nil
}

func getParameters(r *wire.Region, in *sdk.GetParametersInput) (*sdk.GetParametersOutput, error) {
	if len(in.Names) == 0 || len(in.Names) > 10 {
		return nil, wire.BadRequest("ValidationException", "GetParameters takes from 1 to 10 names")
	}
	out := &sdk.GetParametersOutput{}
	for _, name := range in.Names {
		if p := parameters(r)[name]; p != nil {
			out.Parameters = append(out.Parameters, *p.show(in.WithDecryption))
		} else {
			out.InvalidParameters = append(out.InvalidParameters, name)
		}
	}
	return out, nil
}

func putParameter(r *wire.Region, in *sdk.PutParameterInput) (*sdk.PutParameterOutput, error) {
	old := parameters(r)[wire.Value(in.Name)]
	overwrite := wire.Value(in.Overwrite)
	value := wire.Value(in.Value)
	pattern := wire.Value(in.AllowedPattern)
	switch {
	case overwrite && len(in.Tags) > 0:
		return nil, wire.BadRequest("ValidationException", "Invalid request: tags and overwrite can't be used together.")
	case !overwrite && old != nil:
		return nil, wire.BadRequest("ParameterAlreadyExists", "The parameter already exists.")
	case in.Tier == types.ParameterTierStandard && wire.Value(old).Metadata.Tier == types.ParameterTierAdvanced:
		return nil, wire.BadRequest("ValidationException", "An advanced parameter cannot become a standard one.")
	case !matchesPattern(pattern, value):
		return nil, wire.BadRequest("ParameterPatternMismatchException", "The value %s does not match %s.", value, pattern)
	}
	m := store(r, in).Metadata
	return &sdk.PutParameterOutput{Version: m.Version, Tier: m.Tier}, nil
}

func matchesPattern(pattern, text string) bool {
	matched, err := regexp.MatchString(pattern, text)
	return matched || err != nil // AWS reads more patterns than Go does
}

func deleteParameter(r *wire.Region, in *sdk.DeleteParameterInput) (*wire.Empty, error) {
	if _, err := find(r, in.Name, "ParameterNotFound"); err != nil {
		return nil, err
	}
	delete(parameters(r), wire.Value(in.Name))
	return nil, nil
}

func describeParameters(r *wire.Region, in *sdk.DescribeParametersInput) (*sdk.DescribeParametersOutput, error) {
	if len(in.Filters) > 0 {
		return nil, wire.Unsupported("the deprecated Filters of DescribeParameters")
	}
	names := parameters(r).Keys()
	for _, filter := range in.ParameterFilters {
		if wire.Value(filter.Key) != "Name" || cmp.Or(wire.Value(filter.Option), "Equals") != "Equals" {
			return nil, wire.Unsupported("filters of parameters other than Name Equals")
		}
		names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(filter.Values, name) })
	}
	names, next := wire.Page(names, in.NextToken, int(cmp.Or(wire.Value(in.MaxResults), 10)))
	out := &sdk.DescribeParametersOutput{NextToken: next}
	for _, name := range names {
		out.Parameters = append(out.Parameters, parameters(r)[name].Metadata)
	}
	return out, nil
}

func listTags(r *wire.Region, in *sdk.ListTagsForResourceInput) (*sdk.ListTagsForResourceOutput, error) {
	p, err := find(r, in.ResourceId, "InvalidResourceId")
	if err != nil {
		return nil, err
	}
	out := &sdk.ListTagsForResourceOutput{}
	for _, key := range p.Tags.Keys() {
		out.TagList = append(out.TagList, types.Tag{Key: &key, Value: new(p.Tags[key])})
	}
	return out, nil
}

func addTags(r *wire.Region, in *sdk.AddTagsToResourceInput) (*wire.Empty, error) {
	p, err := find(r, in.ResourceId, "InvalidResourceId")
	if err != nil {
		return nil, err
	}
	p.tag(in.Tags)
	return nil, nil
}

func removeTags(r *wire.Region, in *sdk.RemoveTagsFromResourceInput) (*wire.Empty, error) {
	p, err := find(r, in.ResourceId, "InvalidResourceId")
	if err != nil {
		return nil, err
	}
	p.Tags.Delete(in.TagKeys...)
	return nil, nil
}
