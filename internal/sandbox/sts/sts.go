// Package sts is the sandbox's STS, which knows one caller.
package sts

import (
	"net/http"
	"path"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/sts/schemas"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"

	"skiff/internal/sandbox/wire"
)

// Service returns the service's routes.
func Service() wire.Service {
	return wire.Service{
		Name:     "sts",
		Protocol: wire.Query,
		Router: wire.Operations{
			wire.On(schemas.AssumeRole, assumeRole),
			wire.On(schemas.GetCallerIdentity, getCallerIdentity),
		},
	}
}

func getCallerIdentity(*wire.Region, *sdk.GetCallerIdentityInput) (*sdk.GetCallerIdentityOutput, error) {
	return &sdk.GetCallerIdentityOutput{
		Account: new(wire.AccountID),
		Arn:     new(wire.CallerARN),
		UserId:  new("SANDBOX"),
	}, nil
}

// assumeRole grants any role. The session's token has the role's name.
func assumeRole(_ *wire.Region, in *sdk.AssumeRoleInput) (*sdk.AssumeRoleOutput, error) {
	return &sdk.AssumeRoleOutput{Credentials: &types.Credentials{
		AccessKeyId:     new("sandbox"),
		SecretAccessKey: new("sandbox"),
		SessionToken:    new(tokenPrefix + path.Base(wire.Value(in.RoleArn))),
		Expiration:      new(time.Now().Add(time.Hour)),
	}}, nil
}

const tokenPrefix = "role:"

// RoleOf returns the name of the assumed role that has signed a request, or "".
func RoleOf(req *http.Request) string {
	_, name, _ := strings.Cut(req.Header.Get("X-Amz-Security-Token"), tokenPrefix)
	return name
}
