package sandbox

import (
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/sts/schemas"
)

func identityService() service {
	return newService(query, on(schemas.GetCallerIdentity, func(*region, *sts.GetCallerIdentityInput) (*sts.GetCallerIdentityOutput, error) {
		return &sts.GetCallerIdentityOutput{Account: new(accountID), Arn: new(callerARN), UserId: new("SANDBOX")}, nil
	}))
}
