package inventory

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
)

const (
	functionURL = "AWS::Lambda::Url"
	restDomain  = "AWS::ApiGateway::DomainName"
	httpDomain  = "AWS::ApiGatewayV2::DomainName"
)

// An Endpoint is a resource that answers at some URLs.
type Endpoint struct {
	Resource
	URLs []string
}

// Endpoints returns the function URLs, the stages of APIs, and the custom
// domains among resources. With an error, it still returns what it found.
func Endpoints(ctx context.Context, cfg aws.Config, resources []Resource) ([]Endpoint, error) {
	c := newClients(cfg)
	served := OfType(resources, functionURL, restAPI, httpAPI, restDomain, httpDomain)
	return collect(served, func(r Resource) (_ []Endpoint, err error) {
		var urls []string
		switch r.Type {
		case functionURL:
			urls, err = c.functionURL(ctx, r.ID)
		case restAPI:
			urls, err = c.restURLs(ctx, r.ID)
		case httpAPI:
			urls, err = c.httpURLs(ctx, r.ID)
		default:
			urls = []string{"https://" + r.ID}
		}
		if len(urls) == 0 {
			return nil, err
		}
		slices.Sort(urls)
		return []Endpoint{{r, urls}}, nil
	})
}

// functionURL takes the physical id of a URL, which is the ARN of its function or alias.
func (c clients) functionURL(ctx context.Context, arn string) ([]string, error) {
	found, err := c.lambda.GetFunctionUrlConfig(ctx, &lambda.GetFunctionUrlConfigInput{FunctionName: &arn})
	if err != nil {
		return nil, err
	}
	return []string{aws.ToString(found.FunctionUrl)}, nil
}

func (c clients) restURLs(ctx context.Context, id string) (urls []string, err error) {
	stages, err := c.rest.GetStages(ctx, &apigateway.GetStagesInput{RestApiId: &id})
	if err != nil {
		return nil, err
	}
	// No call gives a REST API's host. It ends as that of the service does in this region.
	region := c.rest.Options().Region
	parameters := apigateway.EndpointParameters{Region: &region}
	service, err := apigateway.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, parameters)
	if err != nil {
		return nil, err
	}
	host := id + ".execute-api." + strings.TrimPrefix(service.URI.Host, "apigateway.")
	for _, stage := range stages.Item {
		urls = append(urls, "https://"+host+"/"+aws.ToString(stage.StageName))
	}
	return urls, nil
}

func (c clients) httpURLs(ctx context.Context, id string) (urls []string, err error) {
	api, err := c.http.GetApi(ctx, &apigatewayv2.GetApiInput{ApiId: &id})
	if err != nil || aws.ToBool(api.DisableExecuteApiEndpoint) {
		return nil, err
	}
	stages, err := c.httpStages(ctx, id)
	for _, stage := range stages {
		url := aws.ToString(api.ApiEndpoint) + "/" + aws.ToString(stage.StageName)
		urls = append(urls, strings.TrimSuffix(url, "/$default"))
	}
	return urls, err
}
