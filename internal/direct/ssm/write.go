package ssm

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"skiff/internal/awsclient"
	"skiff/internal/direct"
	"skiff/template"
)

// Create needs no token, since it does not overwrite.
func (c *client) Create(ctx context.Context, properties *template.Node, _ string) (*direct.Instance, error) {
	p, err := direct.Decode[parameter](properties)
	if err != nil {
		return nil, err
	}
	if err := c.cooldown.wait(ctx, p.Name); err != nil {
		return nil, err
	}
	input := p.putInput()
	input.Tags = p.tagList()
	return c.put(ctx, p, input)
}

func (c *client) Update(
	ctx context.Context, live *direct.Instance, wanted *template.Node, _ string,
) (*direct.Instance, error) {
	p, err := direct.Decode[parameter](wanted)
	if err != nil {
		return nil, err
	}
	if !live.Properties.Get("Tags").Equal(wanted.Get("Tags")) {
		if err := c.updateTags(ctx, live, p); err != nil {
			return nil, err
		}
	}
	input := p.putInput()
	input.Overwrite = new(true)
	return c.put(ctx, p, input)
}

func (c *client) Delete(ctx context.Context, instance *direct.Instance, _ string) error {
	_, err := c.api.DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: &instance.ID})
	if err != nil && !awsclient.Is(err, "ParameterNotFound") {
		return err
	}
	c.cooldown.start(instance.ID)
	return nil
}

func (c *client) updateTags(ctx context.Context, live *direct.Instance, wanted parameter) error {
	var dropped []string
	for _, tag := range live.Properties.Get("Tags").Entries() {
		if _, kept := wanted.Tags[tag.Key]; !kept {
			dropped = append(dropped, tag.Key)
		}
	}
	if len(dropped) > 0 {
		_, err := c.api.RemoveTagsFromResource(ctx, &ssm.RemoveTagsFromResourceInput{
			ResourceType: types.ResourceTypeForTaggingParameter,
			ResourceId:   &live.ID,
			TagKeys:      dropped,
		})
		if err != nil {
			return err
		}
	}
	if len(wanted.Tags) == 0 {
		return nil
	}
	_, err := c.api.AddTagsToResource(ctx, &ssm.AddTagsToResourceInput{
		ResourceType: types.ResourceTypeForTaggingParameter,
		ResourceId:   &live.ID,
		Tags:         wanted.tagList(),
	})
	return err
}

func (p parameter) tagList() []types.Tag {
	var tags []types.Tag
	for key, value := range p.Tags {
		tags = append(tags, types.Tag{Key: &key, Value: &value})
	}
	return tags
}

// putInput has every setting, since SSM keeps one that is left out.
func (p parameter) putInput() *ssm.PutParameterInput {
	input := &ssm.PutParameterInput{
		Name:           &p.Name,
		Value:          &p.Value,
		Type:           cmp.Or(p.Type, types.ParameterTypeString),
		Tier:           cmp.Or(p.Tier, types.ParameterTierStandard),
		Description:    &p.Description,
		AllowedPattern: &p.AllowedPattern,
		DataType:       new(cmp.Or(p.DataType, "text")),
	}
	if p.KeyID != "" || p.Type == types.ParameterTypeSecureString {
		input.KeyId = new(cmp.Or(p.KeyID, "alias/aws/ssm"))
	}
	return input
}

func (c *client) put(ctx context.Context, p parameter, input *ssm.PutParameterInput) (*direct.Instance, error) {
	reply, err := c.api.PutParameter(ctx, input)
	if err != nil {
		return nil, redact(p.Value, err)
	}
	// SSM checks some data types only after it has accepted the value.
	var live *types.Parameter
	err = awsclient.Poll(ctx, "SSM to accept the value of "+p.Name, time.Minute, func() (done bool, err error) {
		live, err = c.get(ctx, p.Name, false)
		return live != nil && live.Version >= reply.Version, err
	})
	if err != nil {
		return nil, err
	}
	return direct.NewInstance(Parameter(), p.Name, p, attributes(live))
}

// redact takes a value out of an error, in which AWS may have quoted it.
func redact(value string, err error) error {
	// This fails only for text that is not UTF-8, which was not sent as it is.
	quoted, _ := regexp.Compile(`(^|\W)` + regexp.QuoteMeta(value) + `(\W|$)`)
	if quoted == nil || !quoted.MatchString(err.Error()) {
		return err
	}
	return errors.New(quoted.ReplaceAllString(err.Error(), "$1****$2"))
}
