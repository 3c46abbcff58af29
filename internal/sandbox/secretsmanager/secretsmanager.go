// Package secretsmanager is the sandbox's Secrets Manager. It keeps each secret's current value.
package secretsmanager

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/schemas"

	"skiff/internal/sandbox/wire"
)

// Service returns the service's routes.
func Service() wire.Service {
	return wire.Service{
		Name:     "secretsmanager",
		Protocol: wire.RPCJSON,
		Router: wire.Operations{
			wire.On(schemas.GetSecretValue, getSecretValue),
			wire.On(schemas.PutSecretValue, putSecretValue),
		},
	}
}

type secret struct {
	Value   string
	Created time.Time
}

// secrets are by name.
func secrets(r *wire.Region) wire.Table[secret] { return wire.RegionalTable[secret](r, "Secrets") }

func getSecretValue(r *wire.Region, in *sdk.GetSecretValueInput) (*sdk.GetSecretValueOutput, error) {
	s, exists := secrets(r)[wire.Value(in.SecretId)]
	if !exists {
		return nil, wire.BadRequest("ResourceNotFoundException", "Secrets Manager can't find the specified secret.")
	}
	return &sdk.GetSecretValueOutput{Name: in.SecretId, SecretString: &s.Value, CreatedDate: &s.Created}, nil
}

// putSecretValue also creates the secret.
func putSecretValue(r *wire.Region, in *sdk.PutSecretValueInput) (*sdk.PutSecretValueOutput, error) {
	secrets(r)[wire.Value(in.SecretId)] = secret{Value: wire.Value(in.SecretString), Created: time.Now()}
	return &sdk.PutSecretValueOutput{Name: in.SecretId}, nil
}

// Resolve reads name:SecretString:key for a stack. What does not exist is made up.
func Resolve(r *wire.Region, selector string) string {
	name, key, _ := strings.Cut(selector, ":SecretString:")
	value := secrets(r)[name].Value
	var fields map[string]string
	if key != "" && json.Unmarshal([]byte(value), &fields) == nil {
		value = fields[key]
	}
	return cmp.Or(value, wire.Placeholder)
}
