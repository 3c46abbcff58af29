package apigateway

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2/types"

	"skiff/internal/awsclient"
	"skiff/internal/flow"
	"skiff/telemetry"
)

// HTTP is the flow of an HTTP API's definition.
func HTTP(cfg aws.Config, events *telemetry.Stream) flow.Flow {
	dropped := []string{"BasePath", "CorsConfiguration", "DisableExecuteApiEndpoint"}
	client := flow.Lazy(apigatewayv2.NewFromConfig, cfg)
	gateway := httpAPI{client, events}
	return api{gateway: gateway, name: "HttpApi", events: events, dropped: dropped}.flow("AWS::ApiGatewayV2::Api")
}

type httpAPI struct {
	api    func() *apigatewayv2.Client
	events *telemetry.Stream
}

func (h httpAPI) stages(ctx context.Context, id string) (stages, error) {
	found, _, err := h.stagesAndFailure(ctx, id)
	return found, err
}

// stagesAndFailure also returns the message of an automatic deployment that failed.
func (h httpAPI) stagesAndFailure(ctx context.Context, id string) (_ stages, failure string, _ error) {
	found := stages{}
	input := &apigatewayv2.GetStagesInput{ApiId: &id}
	for {
		page, err := h.api().GetStages(ctx, input)
		if err != nil {
			return nil, "", err
		}
		for _, s := range page.Items {
			automatic := aws.ToBool(s.AutoDeploy)
			found[aws.ToString(s.StageName)] = stage{deployment: aws.ToString(s.DeploymentId), automatic: automatic}
			message := aws.ToString(s.LastDeploymentStatusMessage)
			if automatic && strings.Contains(strings.ToLower(message), "fail") {
				failure = message
			}
		}
		if aws.ToString(page.NextToken) == "" {
			return found, failure, nil
		}
		input.NextToken = page.NextToken
	}
}

func (h httpAPI) importBody(ctx context.Context, t flow.Target, body []byte) ([]string, error) {
	reply, err := h.api().ReimportApi(ctx, &apigatewayv2.ReimportApiInput{
		ApiId:          &t.PhysicalID,
		Body:           new(string(body)),
		FailOnWarnings: new(failsOnWarnings(t)),
	})
	if err != nil {
		return nil, err
	}
	return reply.Warnings, nil
}

func (h httpAPI) release(ctx context.Context, t flow.Target, current stages) (stages, error) {
	for name, s := range current {
		if s.automatic {
			continue
		}
		if err := h.deployStage(ctx, t.PhysicalID, name); err != nil {
			return nil, err
		}
	}
	return h.awaitAutomatic(ctx, t, current)
}

// awaitAutomatic returns the stages once those that deploy by themselves have.
func (h httpAPI) awaitAutomatic(ctx context.Context, t flow.Target, before stages) (served stages, err error) {
	// An import that changed nothing makes no deployment, so the wait has to end without one.
	const automaticDelay = 20 * time.Second
	var failure string
	began := time.Now()
	err = awsclient.Poll(ctx, "the stages", time.Minute, func() (bool, error) {
		served, failure, err = h.stagesAndFailure(ctx, t.PhysicalID)
		for name, s := range served {
			if s.automatic && s.deployment == before[name].deployment && time.Since(began) < automaticDelay {
				return false, nil
			}
		}
		return true, err
	})
	switch {
	case err != nil:
		return nil, err
	case failure != "":
		return nil, fmt.Errorf("%s; fix the definition", failure)
	case time.Since(began) > automaticDelay:
		h.events.Warnf("%s: no automatic deployment followed the import, so it is taken to have changed nothing", t.Path)
	}
	return served, nil
}

func (h httpAPI) deployStage(ctx context.Context, id, name string) error {
	input := &apigatewayv2.CreateDeploymentInput{ApiId: &id, StageName: &name, Description: aws.String("skiff sync")}
	made, err := h.api().CreateDeployment(ctx, input)
	if err != nil {
		return err
	}
	return awsclient.Poll(ctx, "stage "+name, 5*time.Minute, func() (bool, error) {
		input := &apigatewayv2.GetDeploymentInput{ApiId: &id, DeploymentId: made.DeploymentId}
		now, err := h.api().GetDeployment(ctx, input)
		if err != nil {
			return false, err
		}
		if now.DeploymentStatus == types.DeploymentStatusFailed {
			return false, fmt.Errorf("stage %s: %s; fix the definition", name, aws.ToString(now.DeploymentStatusMessage))
		}
		return now.DeploymentStatus == types.DeploymentStatusDeployed, nil
	})
}
