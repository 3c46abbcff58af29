package ssm

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"golang.org/x/sync/errgroup"

	"skiff/internal/awsclient"
	"skiff/internal/direct"
)

func (c *client) Peek(ctx context.Context, name string) (*direct.Instance, error) {
	live, err := c.get(ctx, name, false)
	if live == nil {
		return nil, err
	}
	return &direct.Instance{ID: name, Attributes: attributes(live)}, nil
}

func (c *client) Read(ctx context.Context, name string) (*direct.Instance, error) {
	live, err := c.get(ctx, name, true)
	if live == nil {
		return nil, err
	}
	name = aws.ToString(live.Name) // it may have been an ARN

	var tags map[string]string
	var metadata types.ParameterMetadata
	var reads errgroup.Group
	reads.Go(func() (err error) {
		tags, err = c.listTags(ctx, name)
		return err
	})
	reads.Go(func() (err error) {
		metadata, err = c.describe(ctx, name)
		return err
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	p := parameter{
		Name:           name,
		Value:          aws.ToString(live.Value),
		Type:           live.Type,
		Tier:           metadata.Tier,
		Description:    aws.ToString(metadata.Description),
		AllowedPattern: aws.ToString(metadata.AllowedPattern),
		DataType:       aws.ToString(live.DataType),
		KeyID:          aws.ToString(metadata.KeyId),
		Tags:           tags,
	}
	return direct.NewInstance(Parameter(), name, p, attributes(live))
}

func (c *client) Find(ctx context.Context, name string) ([]*direct.Instance, error) {
	return direct.AtMostOne(c.Read(ctx, name))
}

// get returns nil if there is no such parameter.
func (c *client) get(ctx context.Context, name string, decrypt bool) (*types.Parameter, error) {
	reply, err := c.api.GetParameter(ctx, &ssm.GetParameterInput{Name: &name, WithDecryption: &decrypt})
	if awsclient.Is(err, "ParameterNotFound") {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return reply.Parameter, nil
}

func (c *client) listTags(ctx context.Context, name string) (map[string]string, error) {
	reply, err := c.api.ListTagsForResource(ctx, &ssm.ListTagsForResourceInput{
		ResourceType: types.ResourceTypeForTaggingParameter,
		ResourceId:   &name,
	})
	if err != nil {
		return nil, err
	}
	tags := map[string]string{}
	for _, tag := range reply.TagList {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return tags, nil
}

func (c *client) describe(ctx context.Context, name string) (types.ParameterMetadata, error) {
	named := []types.ParameterStringFilter{{Key: new("Name"), Option: new("Equals"), Values: []string{name}}}
	pages := ssm.NewDescribeParametersPaginator(c.api, &ssm.DescribeParametersInput{ParameterFilters: named})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return types.ParameterMetadata{}, err
		}
		if len(page.Parameters) > 0 {
			return page.Parameters[0], nil
		}
	}
	return types.ParameterMetadata{}, nil
}
