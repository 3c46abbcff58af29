package inventory

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
)

type clients struct {
	lambda *lambda.Client
	sfn    *sfn.Client
	rest   *apigateway.Client
	http   *apigatewayv2.Client
}

func newClients(cfg aws.Config) clients {
	return clients{
		lambda: lambda.NewFromConfig(cfg),
		sfn:    sfn.NewFromConfig(cfg),
		rest:   apigateway.NewFromConfig(cfg),
		http:   apigatewayv2.NewFromConfig(cfg),
	}
}

// httpStages pages by hand, since the SDK has no paginators for this service.
func (c clients) httpStages(ctx context.Context, id string) (all []types.Stage, err error) {
	input := &apigatewayv2.GetStagesInput{ApiId: &id}
	for {
		page, err := c.http.GetStages(ctx, input)
		if err != nil {
			return nil, err
		}
		all = append(all, page.Items...)
		if aws.ToString(page.NextToken) == "" {
			return all, nil
		}
		input.NextToken = page.NextToken
	}
}
