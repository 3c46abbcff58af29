package sandbox_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
)

func TestParameters(t *testing.T) {
	f := open(t, "")
	ctx := t.Context()
	name := new("/p")
	in := &ssm.PutParameterInput{Name: name, Value: new("v"), Tags: []types.Tag{{Key: new("a"), Value: new("1")}}}
	must(f.ssm.PutParameter(ctx, in))
	f.contains(refusal(f.ssm.PutParameter(ctx, in)), "ParameterAlreadyExists")
	in.Overwrite = new(true)
	f.contains(refusal(f.ssm.PutParameter(ctx, in)), "tags and overwrite")

	const kind = "Parameter"
	added := []types.Tag{{Key: new("b"), Value: new("2")}}
	must(f.ssm.AddTagsToResource(ctx, &ssm.AddTagsToResourceInput{ResourceType: kind, ResourceId: name, Tags: added}))
	untag := &ssm.RemoveTagsFromResourceInput{ResourceType: kind, ResourceId: name, TagKeys: []string{"a"}}
	must(f.ssm.RemoveTagsFromResource(ctx, untag))
	tags := must(f.ssm.ListTagsForResource(ctx, &ssm.ListTagsForResourceInput{ResourceType: kind, ResourceId: name}))
	equal(f, *tags.TagList[0].Key, "b")

	filters := []types.ParameterStringFilter{{Key: new("Name"), Values: []string{"/p"}}}
	described := must(f.ssm.DescribeParameters(ctx, &ssm.DescribeParametersInput{ParameterFilters: filters}))
	equal(f, described.Parameters[0].Version, 1)
	several := must(f.ssm.GetParameters(ctx, &ssm.GetParametersInput{Names: []string{"/p", "/q"}}))
	equal(f, several.InvalidParameters, []string{"/q"})
	elsewhere := ssm.NewFromConfig(f.Config("eu-west-1"))
	f.contains(refusal(elsewhere.GetParameter(ctx, &ssm.GetParameterInput{Name: name})), "ParameterNotFound")
}
