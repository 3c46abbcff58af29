package flow

import (
	"context"
	"maps"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/apigateway/types"
)

type restAPI struct{}

func observeRestAPI(ctx context.Context, c *Cloud, _ *World, t *Target) (live, error) {
	if t.artifact == nil {
		return nil, nil
	}
	return once(c, "rest "+t.physical, func() (live, error) {
		reply, err := c.rest.GetStages(ctx, &apigateway.GetStagesInput{RestApiId: &t.physical})
		if err != nil {
			return nil, err
		}
		found := stages{}
		for _, s := range reply.Item {
			found[aws.ToString(s.StageName)] = stage{deployment: aws.ToString(s.DeploymentId), cached: s.CacheClusterEnabled}
		}
		return api{restAPI{}, found, []string{
			"ApiKeySourceType", "BinaryMediaTypes", "DisableExecuteApiEndpoint", "Domain", "EndpointAccessMode",
			"EndpointConfiguration", "MinimumCompressionSize", "Parameters", "Policy", "SecurityPolicy",
		}}, nil
	})
}

func (restAPI) importBody(ctx context.Context, c *Cloud, t *Target, body []byte) ([]string, error) {
	mode := types.PutModeOverwrite // merging would keep removed routes
	if given, _ := t.scope.Text(t.Properties.Get("Mode")); given == string(types.PutModeMerge) {
		mode = types.PutModeMerge
	}
	reply, err := c.rest.PutRestApi(ctx, &apigateway.PutRestApiInput{RestApiId: &t.physical, Body: body, Mode: mode, FailOnWarnings: failsOnWarnings(t)})
	if err != nil {
		return nil, err
	}
	return reply.Warnings, nil
}

// release leaves old deployments alone, since the stack may own them.
func (restAPI) release(ctx context.Context, c *Cloud, t *Target, current stages) (stages, error) {
	if len(current) == 0 {
		return current, nil
	}
	made, err := c.rest.CreateDeployment(ctx, &apigateway.CreateDeploymentInput{RestApiId: &t.physical, Description: aws.String("skiff sync")})
	if err != nil {
		return nil, err
	}
	served := maps.Clone(current)
	for name, s := range current {
		move := []types.PatchOperation{{Op: types.OpReplace, Path: aws.String("/deploymentId"), Value: made.Id}}
		_, err := c.rest.UpdateStage(ctx, &apigateway.UpdateStageInput{RestApiId: &t.physical, StageName: &name, PatchOperations: move})
		if err == nil {
			_, err = c.rest.FlushStageAuthorizersCache(ctx, &apigateway.FlushStageAuthorizersCacheInput{RestApiId: &t.physical, StageName: &name})
		}
		if err == nil && s.cached {
			_, err = c.rest.FlushStageCache(ctx, &apigateway.FlushStageCacheInput{RestApiId: &t.physical, StageName: &name})
		}
		if err != nil {
			return nil, err
		}
		served[name] = stage{deployment: aws.ToString(made.Id)}
	}
	return served, nil
}
