package direct

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"golang.org/x/sync/errgroup"

	"skiff/internal/awsclient"
	"skiff/template"
)

type parameter struct {
	Name, Value                           string
	Type                                  types.ParameterType
	Tier                                  types.ParameterTier
	Description, AllowedPattern, DataType string
	KeyId                                 string //nolint:revive // as templates spell it
	Tags                                  map[string]string
}

func parameterType() Type {
	return Type{
		Client:     func(cfg aws.Config) Client { return parameters{ssm.NewFromConfig(cfg)} },
		NameIsID:   true,
		properties: reflect.TypeFor[parameter](),
		attributes: []string{"Name", "Arn", "Type", "Value"},
		immutable:  []string{"Name", "Type"},
		rules: map[string]rule{
			"parameter.Name":     {pattern: `[\w.-]+|(/[\w.-]+){1,15}`, means: "letters, digits and . - _, or a path of up to 15 such parts that starts with /"},
			"parameter.Value":    {required: true},
			"parameter.Type":     oneOf("String", "String", "StringList", "SecureString"),
			"parameter.Tier":     oneOf("Standard", "Standard", "Advanced"),
			"parameter.DataType": {implied: "text"},
			"parameter.KeyId":    {implied: "alias/aws/ssm"},
		},
	}
}

// parameters is the client of SSM parameters, whose ids are their names.
type parameters struct{ api *ssm.Client }

func (c parameters) get(ctx context.Context, name string, decrypt bool) (*types.Parameter, error) {
	reply, err := c.api.GetParameter(ctx, &ssm.GetParameterInput{Name: &name, WithDecryption: &decrypt})
	if awsclient.Is(err, "ParameterNotFound") {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return reply.Parameter, nil
}

// parameterAttributes leaves a secret out, so that it cannot spread.
func parameterAttributes(p *types.Parameter) map[string]string {
	attributes := map[string]string{"Name": aws.ToString(p.Name), "Arn": aws.ToString(p.ARN), "Type": string(p.Type)}
	if p.Type != types.ParameterTypeSecureString {
		attributes["Value"] = aws.ToString(p.Value)
	}
	return attributes
}

func (c parameters) Peek(ctx context.Context, name string) (*Instance, error) {
	live, err := c.get(ctx, name, false)
	if live == nil {
		return nil, err
	}
	return &Instance{ID: name, Attributes: parameterAttributes(live)}, nil
}

func (c parameters) Read(ctx context.Context, name string) (*Instance, error) {
	live, err := c.get(ctx, name, true)
	if live == nil {
		return nil, err
	}
	name = aws.ToString(live.Name) // it may have been an ARN
	p := parameter{Name: name, Value: aws.ToString(live.Value), Type: live.Type, DataType: aws.ToString(live.DataType), Tags: map[string]string{}}
	var reads errgroup.Group
	reads.Go(func() error {
		reply, err := c.api.ListTagsForResource(ctx, &ssm.ListTagsForResourceInput{ResourceType: types.ResourceTypeForTaggingParameter, ResourceId: &name})
		if err != nil {
			return err
		}
		for _, tag := range reply.TagList {
			p.Tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
		}
		return nil
	})
	reads.Go(func() error {
		named := []types.ParameterStringFilter{{Key: new("Name"), Option: new("Equals"), Values: []string{name}}}
		for pages := ssm.NewDescribeParametersPaginator(c.api, &ssm.DescribeParametersInput{ParameterFilters: named}); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return err
			}
			for _, m := range page.Parameters {
				p.Tier, p.KeyId, p.Description, p.AllowedPattern = m.Tier, aws.ToString(m.KeyId), aws.ToString(m.Description), aws.ToString(m.AllowedPattern)
				return nil
			}
		}
		return nil
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return newInstance(parameterType(), name, p, parameterAttributes(live))
}

func (c parameters) Find(ctx context.Context, name string) ([]*Instance, error) {
	instance, err := c.Read(ctx, name)
	if instance == nil {
		return nil, err
	}
	return []*Instance{instance}, nil
}

// Create needs no token, since it does not overwrite.
func (c parameters) Create(ctx context.Context, properties *template.Node, _ string) (*Instance, error) {
	p, err := decode[parameter](properties)
	if err != nil {
		return nil, err
	}
	return c.put(ctx, p, &ssm.PutParameterInput{Tags: p.tags()})
}

func (c parameters) Update(ctx context.Context, instance *Instance, properties *template.Node) (*Instance, error) {
	p, err := decode[parameter](properties)
	if err != nil {
		return nil, err
	}
	const kind = types.ResourceTypeForTaggingParameter
	var dropped []string
	for _, tag := range instance.Properties.Get("Tags").Entries() {
		if _, kept := p.Tags[tag.Key]; !kept {
			dropped = append(dropped, tag.Key)
		}
	}
	if dropped != nil {
		if _, err := c.api.RemoveTagsFromResource(ctx, &ssm.RemoveTagsFromResourceInput{ResourceType: kind, ResourceId: &instance.ID, TagKeys: dropped}); err != nil {
			return nil, err
		}
	}
	if len(p.Tags) > 0 && slices.ContainsFunc(Changes(instance.Properties, properties), func(path string) bool { return within(path, "Tags") }) {
		if _, err := c.api.AddTagsToResource(ctx, &ssm.AddTagsToResourceInput{ResourceType: kind, ResourceId: &instance.ID, Tags: p.tags()}); err != nil {
			return nil, err
		}
	}
	return c.put(ctx, p, &ssm.PutParameterInput{Overwrite: new(true)})
}

func (p parameter) tags() (tags []types.Tag) {
	for key, value := range p.Tags {
		tags = append(tags, types.Tag{Key: &key, Value: &value})
	}
	return tags
}

// put sends every setting, since SSM keeps one that is left out.
func (c parameters) put(ctx context.Context, p parameter, in *ssm.PutParameterInput) (*Instance, error) {
	in.Name, in.Value, in.Description, in.AllowedPattern = &p.Name, &p.Value, &p.Description, &p.AllowedPattern
	in.Type, in.Tier, in.DataType = cmp.Or(p.Type, types.ParameterTypeString), cmp.Or(p.Tier, types.ParameterTierStandard), new(cmp.Or(p.DataType, "text"))
	if p.KeyId != "" || p.Type == types.ParameterTypeSecureString {
		in.KeyId = new(cmp.Or(p.KeyId, "alias/aws/ssm"))
	}
	reply, err := c.api.PutParameter(ctx, in)
	if err != nil {
		return nil, hide(p.Value, err)
	}
	// SSM checks some data types only after it has accepted the value.
	var live *types.Parameter
	if err := awsclient.Poll(ctx, "SSM to accept the value of "+p.Name, time.Minute, func() (bool, error) {
		live, err = c.get(ctx, p.Name, false)
		return live != nil && live.Version >= reply.Version, err
	}); err != nil {
		return nil, err
	}
	return newInstance(parameterType(), p.Name, p, parameterAttributes(live))
}

// hide takes a value out of an error, in which AWS may have quoted it.
func hide(value string, err error) error {
	quoted, _ := regexp.Compile(`(^|\W)` + regexp.QuoteMeta(value) + `(\W|$)`)
	if quoted == nil || !quoted.MatchString(err.Error()) { // text that is not UTF-8 was not sent as it is
		return err
	}
	return errors.New(quoted.ReplaceAllString(err.Error(), "$1****$2"))
}

func (c parameters) Delete(ctx context.Context, instance *Instance) error {
	if _, err := c.api.DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: &instance.ID}); !awsclient.Is(err, "ParameterNotFound") {
		return err
	}
	return nil
}
