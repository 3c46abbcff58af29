package flow

import (
	"context"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"skiff/internal/artifact"
	"skiff/internal/awsclient"
	"skiff/internal/state"
	"skiff/telemetry"
)

// Clients last from round to round, to keep their connections warm.
type Clients struct {
	Store        *artifact.Store
	Repositories map[string]string
	Events       *telemetry.Stream

	cfg    aws.Config
	lambda *lambda.Client
	sfn    *sfn.Client
	rest   *apigateway.Client
	http   *apigatewayv2.Client
	// layerHashes maps a layer version's ARN to its CodeSha256, which never changes.
	layerHashes sync.Map
	// directClients has the client of each type of direct resource in use.
	directClients sync.Map
}

// NewClients returns the clients for an account and region.
func NewClients(cfg aws.Config, store *artifact.Store, repositories map[string]string, events *telemetry.Stream) *Clients {
	return &Clients{
		Store: store, Repositories: repositories, Events: events, cfg: cfg,
		lambda: lambda.NewFromConfig(cfg), sfn: sfn.NewFromConfig(cfg),
		rest: apigateway.NewFromConfig(cfg), http: apigatewayv2.NewFromConfig(cfg),
	}
}

// A Cloud is AWS as one plan sees it. It makes each read once, so observing
// early, while builds run, leaves nothing to wait for when they end.
type Cloud struct {
	*Clients
	Folder artifact.Folder
	State  *state.Store

	reads sync.Map
}

// once returns the result of the first read that was made under a key.
func once[T any](c *Cloud, key string, read func() (T, error)) (T, error) {
	first, _ := c.reads.LoadOrStore(key, sync.OnceValues(read))
	return first.(func() (T, error))()
}

func isGone(err error) bool {
	return awsclient.Is(err, "ResourceNotFoundException", "NotFoundException", "StateMachineDoesNotExist")
}

// inlineLimit is the largest zip sent in the call itself. Lambda takes 50 MB,
// but past this size base64 costs more than a detour through S3.
const inlineLimit = 4 << 20

// stage returns a zip's bytes, or puts it in S3 and returns where.
func (c *Cloud) stage(ctx context.Context, path string, zip artifact.Blob) (inline []byte, bucket, key *string, err error) {
	if zip.Size <= inlineLimit {
		inline, err = zip.Bytes()
		return inline, nil, nil, err
	}
	upload := artifact.Upload{Resource: path, Blob: zip, Key: c.Folder.Key(zip.Digest.String())}
	return nil, &c.Folder.Bucket, &upload.Key, c.Store.Send(ctx, c.Folder.Bucket, upload)
}
