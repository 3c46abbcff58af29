package apigateway

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/apigateway/types"

	"skiff/internal/flow"
	"skiff/telemetry"
)

const restType = "AWS::ApiGateway::RestApi"

// REST is the flow of a REST API's definition.
func REST(cfg aws.Config, events *telemetry.Stream) flow.Flow {
	dropped := []string{
		"ApiKeySourceType", "BinaryMediaTypes", "DisableExecuteApiEndpoint", "Domain", "EndpointAccessMode",
		"EndpointConfiguration", "MinimumCompressionSize", "Parameters", "Policy", "SecurityPolicy",
	}
	client := flow.Lazy(apigateway.NewFromConfig, cfg)
	return api{gateway: rest{client}, name: "RestApi", events: events, dropped: dropped}.flow(restType)
}

type rest struct{ api func() *apigateway.Client }

func (r rest) stages(ctx context.Context, id string) (stages, error) {
	reply, err := r.api().GetStages(ctx, &apigateway.GetStagesInput{RestApiId: &id})
	if err != nil {
		return nil, err
	}
	found := stages{}
	for _, s := range reply.Item {
		found[aws.ToString(s.StageName)] = stage{deployment: aws.ToString(s.DeploymentId), cached: s.CacheClusterEnabled}
	}
	return found, nil
}

func (r rest) importBody(ctx context.Context, t flow.Target, body []byte) ([]string, error) {
	input := &apigateway.PutRestApiInput{
		RestApiId:      &t.PhysicalID,
		Body:           body,
		Mode:           types.PutModeOverwrite, // merging would keep removed routes
		FailOnWarnings: failsOnWarnings(t),
	}
	if t.Wanted.Get("Mode").Scalar() == string(types.PutModeMerge) {
		input.Mode = types.PutModeMerge
	}
	reply, err := r.api().PutRestApi(ctx, input)
	if err != nil {
		return nil, err
	}
	return reply.Warnings, nil
}

// release leaves old deployments alone, since the stack may own them.
func (r rest) release(ctx context.Context, t flow.Target, current stages) (stages, error) {
	if len(current) == 0 {
		return current, nil
	}
	input := &apigateway.CreateDeploymentInput{RestApiId: &t.PhysicalID, Description: aws.String("skiff sync")}
	made, err := r.api().CreateDeployment(ctx, input)
	if err != nil {
		return nil, err
	}
	served := stages{}
	for name, s := range current {
		s.deployment = aws.ToString(made.Id)
		if err := r.moveStage(ctx, t.PhysicalID, name, s); err != nil {
			return nil, err
		}
		served[name] = s
	}
	return served, nil
}

func (r rest) moveStage(ctx context.Context, id, name string, to stage) error {
	move := []types.PatchOperation{{Op: types.OpReplace, Path: aws.String("/deploymentId"), Value: &to.deployment}}
	update := &apigateway.UpdateStageInput{RestApiId: &id, StageName: &name, PatchOperations: move}
	_, err := r.api().UpdateStage(ctx, update)
	if err != nil {
		return err
	}
	flush := &apigateway.FlushStageAuthorizersCacheInput{RestApiId: &id, StageName: &name}
	_, err = r.api().FlushStageAuthorizersCache(ctx, flush)
	if err != nil || !to.cached {
		return err
	}
	_, err = r.api().FlushStageCache(ctx, &apigateway.FlushStageCacheInput{RestApiId: &id, StageName: &name})
	return err
}
