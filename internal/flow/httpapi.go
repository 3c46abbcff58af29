package flow

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2/types"

	"skiff/internal/awsclient"
)

type httpAPI struct{}

func observeHTTPAPI(ctx context.Context, c *Cloud, _ *World, t *Target) (live, error) {
	if t.artifact == nil {
		return nil, nil
	}
	return once(c, "http "+t.physical, func() (live, error) {
		found, _, err := c.httpStages(ctx, t.physical)
		return api{httpAPI{}, found, []string{"BasePath", "CorsConfiguration", "DisableExecuteApiEndpoint"}}, err
	})
}

// httpStages also returns the message of an automatic deployment that failed.
func (c *Cloud) httpStages(ctx context.Context, id string) (found stages, failure string, err error) {
	found = stages{}
	for input := (&apigatewayv2.GetStagesInput{ApiId: &id}); ; {
		page, err := c.http.GetStages(ctx, input)
		if err != nil {
			return nil, "", err
		}
		for _, s := range page.Items {
			found[aws.ToString(s.StageName)] = stage{deployment: aws.ToString(s.DeploymentId), automatic: aws.ToBool(s.AutoDeploy)}
			if message := aws.ToString(s.LastDeploymentStatusMessage); aws.ToBool(s.AutoDeploy) && strings.Contains(strings.ToLower(message), "fail") {
				failure = message
			}
		}
		if input.NextToken = page.NextToken; aws.ToString(page.NextToken) == "" {
			return found, failure, nil
		}
	}
}

func (httpAPI) importBody(ctx context.Context, c *Cloud, t *Target, body []byte) ([]string, error) {
	reply, err := c.http.ReimportApi(ctx, &apigatewayv2.ReimportApiInput{ApiId: &t.physical, Body: new(string(body)), FailOnWarnings: new(failsOnWarnings(t))})
	if err != nil {
		return nil, err
	}
	return reply.Warnings, nil
}

func (httpAPI) release(ctx context.Context, c *Cloud, t *Target, current stages) (served stages, err error) {
	for name, s := range current {
		if !s.automatic {
			if err := c.deployHTTPStage(ctx, t.physical, name); err != nil {
				return nil, err
			}
		}
	}
	// An import that changed nothing makes no deployment, so the wait has to end without one.
	const automaticDelay = 20 * time.Second
	var failure string
	began := time.Now()
	err = awsclient.Poll(ctx, "the stages", time.Minute, func() (bool, error) {
		served, failure, err = c.httpStages(ctx, t.physical)
		for name, s := range served {
			if s.automatic && s.deployment == current[name].deployment && time.Since(began) < automaticDelay {
				return false, nil
			}
		}
		return true, err
	})
	if err == nil && time.Since(began) > automaticDelay {
		c.Events.Warnf("%s: no automatic deployment followed the import, so it is taken to have changed nothing", t.path)
	}
	if err == nil && failure != "" {
		err = fmt.Errorf("%s; fix the definition", failure)
	}
	return served, err
}

func (c *Cloud) deployHTTPStage(ctx context.Context, id, name string) error {
	made, err := c.http.CreateDeployment(ctx, &apigatewayv2.CreateDeploymentInput{ApiId: &id, StageName: &name, Description: aws.String("skiff sync")})
	if err != nil {
		return err
	}
	return awsclient.Poll(ctx, "stage "+name, 5*time.Minute, func() (bool, error) {
		deployment, err := c.http.GetDeployment(ctx, &apigatewayv2.GetDeploymentInput{ApiId: &id, DeploymentId: made.DeploymentId})
		if err != nil {
			return false, err
		}
		if deployment.DeploymentStatus == types.DeploymentStatusFailed {
			return false, fmt.Errorf("stage %s: %s; fix the definition", name, aws.ToString(deployment.DeploymentStatusMessage))
		}
		return deployment.DeploymentStatus == types.DeploymentStatusDeployed, nil
	})
}
