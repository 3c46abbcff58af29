package sandbox

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/schemas"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
)

type parameter struct {
	Metadata types.ParameterMetadata
	Value    string
	Tags     table[string]
}

func parameterService() service {
	return newService(rpcJSON,
		on(schemas.GetParameter, (*region).getParameter),
		on(schemas.GetParameters, (*region).getParameters),
		on(schemas.PutParameter, (*region).putParameter),
		on(schemas.DeleteParameter, (*region).deleteParameter),
		on(schemas.DescribeParameters, (*region).describeParameters),
		on(schemas.ListTagsForResource, (*region).listParameterTags),
		on(schemas.AddTagsToResource, (*region).addParameterTags),
		on(schemas.RemoveTagsFromResource, (*region).removeParameterTags),
	)
}

// parameterValue reads a parameter for a stack. One that does not exist is made
// up and stored, so that a real project can be tried and then reads as in sync.
func (r *region) parameterValue(name string) string {
	if r.Parameters[name] == nil {
		r.storeParameter(&ssm.PutParameterInput{Name: &name, Value: new(placeholder)})
	}
	return r.Parameters[name].Value
}

func (r *region) parameter(name *string, absentCode string) (*parameter, error) {
	if p := r.Parameters[value(name)]; p != nil {
		return p, nil
	}
	return nil, refuse(http.StatusBadRequest, absentCode, "Parameter %s not found.", value(name))
}

func (r *region) getParameter(in *ssm.GetParameterInput) (*ssm.GetParameterOutput, error) {
	p, err := r.parameter(in.Name, "ParameterNotFound")
	if err != nil {
		return nil, err
	}
	m, shown := p.Metadata, p.Value
	if m.Type == types.ParameterTypeSecureString && !value(in.WithDecryption) {
		shown = fingerprint(text(shown))
	}
	return &ssm.GetParameterOutput{Parameter: &types.Parameter{
		Name: m.Name, ARN: m.ARN, Type: m.Type, DataType: m.DataType, Version: m.Version, LastModifiedDate: m.LastModifiedDate, Value: &shown,
	}}, nil
}

func (r *region) getParameters(in *ssm.GetParametersInput) (*ssm.GetParametersOutput, error) {
	if len(in.Names) == 0 || len(in.Names) > 10 {
		return nil, refuse(http.StatusBadRequest, "ValidationException", "GetParameters takes from 1 to 10 names")
	}
	out := &ssm.GetParametersOutput{}
	for _, name := range in.Names {
		if one, err := r.getParameter(&ssm.GetParameterInput{Name: &name, WithDecryption: in.WithDecryption}); err == nil {
			out.Parameters = append(out.Parameters, *one.Parameter)
		} else {
			out.InvalidParameters = append(out.InvalidParameters, name)
		}
	}
	return out, nil
}

func (r *region) putParameter(in *ssm.PutParameterInput) (*ssm.PutParameterOutput, error) {
	switch overwrite := value(in.Overwrite); {
	case overwrite && len(in.Tags) > 0:
		return nil, refuse(http.StatusBadRequest, "ValidationException", "Invalid request: tags and overwrite can't be used together.")
	case !overwrite && r.Parameters[value(in.Name)] != nil:
		return nil, refuse(http.StatusBadRequest, "ParameterAlreadyExists", "The parameter already exists.")
	case in.Tier == types.ParameterTierStandard && value(r.Parameters[value(in.Name)]).Metadata.Tier == types.ParameterTierAdvanced:
		return nil, refuse(http.StatusBadRequest, "ValidationException", "An advanced parameter cannot become a standard one.")
	case !matchesPattern(value(in.AllowedPattern), value(in.Value)):
		return nil, refuse(http.StatusBadRequest, "ParameterPatternMismatchException", "The value %s does not match %s.", value(in.Value), *in.AllowedPattern)
	}
	m := r.storeParameter(in).Metadata
	return &ssm.PutParameterOutput{Version: m.Version, Tier: m.Tier}, nil
}

func matchesPattern(pattern, text string) bool {
	matched, err := regexp.MatchString(pattern, text)
	return matched || err != nil // AWS reads more patterns than Go does
}

func (r *region) storeParameter(in *ssm.PutParameterInput) *parameter {
	p := obtain(&r.Parameters, value(in.Name))
	old := p.Metadata
	p.Value, p.Metadata = value(in.Value), types.ParameterMetadata{
		Name:             in.Name,
		ARN:              new(r.arn("ssm", "parameter/"+strings.TrimPrefix(value(in.Name), "/"))),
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
	return p
}

func (p *parameter) tag(tags []types.Tag) {
	for _, tag := range tags {
		p.Tags.put(value(tag.Key), value(tag.Value))
	}
}

func (r *region) deleteParameter(in *ssm.DeleteParameterInput) (*nothing, error) {
	_, err := r.parameter(in.Name, "ParameterNotFound")
	delete(r.Parameters, value(in.Name))
	return nil, err
}

func (r *region) describeParameters(in *ssm.DescribeParametersInput) (*ssm.DescribeParametersOutput, error) {
	names := r.Parameters.keys()
	for _, filter := range in.ParameterFilters {
		if value(filter.Key) != "Name" || cmp.Or(value(filter.Option), "Equals") != "Equals" {
			return nil, unsupported("filters of parameters other than Name Equals")
		}
		names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(filter.Values, name) })
	}
	if len(in.Filters) > 0 {
		return nil, unsupported("the deprecated Filters of DescribeParameters")
	}
	out := &ssm.DescribeParametersOutput{}
	names, out.NextToken = page(names, in.NextToken, int(cmp.Or(value(in.MaxResults), 10)))
	for _, name := range names {
		out.Parameters = append(out.Parameters, r.Parameters[name].Metadata)
	}
	return out, nil
}

func (r *region) listParameterTags(in *ssm.ListTagsForResourceInput) (*ssm.ListTagsForResourceOutput, error) {
	p, err := r.parameter(in.ResourceId, "InvalidResourceId")
	out := &ssm.ListTagsForResourceOutput{}
	for _, key := range value(p).Tags.keys() {
		out.TagList = append(out.TagList, types.Tag{Key: &key, Value: new(p.Tags[key])})
	}
	return out, err
}

func (r *region) addParameterTags(in *ssm.AddTagsToResourceInput) (*nothing, error) {
	p, err := r.parameter(in.ResourceId, "InvalidResourceId")
	if err == nil {
		p.tag(in.Tags)
	}
	return nil, err
}

func (r *region) removeParameterTags(in *ssm.RemoveTagsFromResourceInput) (*nothing, error) {
	p, err := r.parameter(in.ResourceId, "InvalidResourceId")
	for _, key := range in.TagKeys {
		delete(value(p).Tags, key)
	}
	return nil, err
}

func provideParameter(c change) (string, table[string], error) {
	in := decode[ssm.PutParameterInput](c.properties.With(nil, "Tags"))
	in.Name = new(c.name("Name"))
	p := c.storeParameter(in)
	return *in.Name, table[string]{"Value": p.Value, "Type": string(p.Metadata.Type), "Arn": *p.Metadata.ARN}, nil
}
