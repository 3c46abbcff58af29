// Package ssm provides SSM parameters as direct resources. Their ids are their names.
package ssm

import (
	_ "embed"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"skiff/internal/direct"
	"skiff/telemetry"
)

//go:embed parameter.schema.json
var schema string

// Parameter returns the type AWS::SSM::Parameter.
func Parameter() direct.Type {
	return direct.Type{
		Schema:     []byte(schema),
		Attributes: []string{"Name", "Arn", "Type", "Value"},
		Immutable:  []string{"Name", "Type"},
		NameIsID:   true,
		DataSource: true,
		NewClient:  newClient,
	}
}

// A parameter holds the properties that the schema describes.
type parameter struct {
	Name           string
	Value          string
	Type           types.ParameterType
	Tier           types.ParameterTier
	Description    string
	AllowedPattern string
	DataType       string
	KeyID          string `json:"KeyId"`
	Tags           map[string]string
}

// attributes leaves a secret out, so that it cannot spread.
func attributes(p *types.Parameter) map[string]string {
	all := map[string]string{"Name": aws.ToString(p.Name), "Arn": aws.ToString(p.ARN), "Type": string(p.Type)}
	if p.Type != types.ParameterTypeSecureString {
		all["Value"] = aws.ToString(p.Value)
	}
	return all
}

type client struct {
	api      *ssm.Client
	cooldown *cooldown
}

func newClient(cfg aws.Config, events *telemetry.Stream) direct.Client {
	api := ssm.NewFromConfig(cfg)
	period := awsCooldown
	if api.Options().BaseEndpoint != nil { // an emulator frees a name at once
		period = 0
	}
	return &client{api: api, cooldown: &cooldown{period: period, events: events, ends: map[string]time.Time{}}}
}
