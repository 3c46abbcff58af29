package deploy

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

// Schema returns a resource type's schema, and whether the type has no update in place.
func (c *Client) Schema(ctx context.Context, resourceType string) (schema string, immutable bool, err error) {
	input := &cfn.DescribeTypeInput{Type: types.RegistryTypeResource, TypeName: &resourceType}
	found, err := c.api.DescribeType(ctx, input)
	if err != nil {
		return "", false, err
	}
	return aws.ToString(found.Schema), found.ProvisioningType == types.ProvisioningTypeImmutable, nil
}
