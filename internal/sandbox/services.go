package sandbox

import (
	"skiff/internal/sandbox/apigateway"
	"skiff/internal/sandbox/appsync"
	"skiff/internal/sandbox/cloudformation"
	"skiff/internal/sandbox/cloudfront"
	"skiff/internal/sandbox/cloudwatch"
	"skiff/internal/sandbox/ecr"
	"skiff/internal/sandbox/emr"
	"skiff/internal/sandbox/eventbridge"
	"skiff/internal/sandbox/iam"
	"skiff/internal/sandbox/lambda"
	"skiff/internal/sandbox/logs"
	"skiff/internal/sandbox/s3"
	"skiff/internal/sandbox/scheduler"
	"skiff/internal/sandbox/secretsmanager"
	"skiff/internal/sandbox/signer"
	"skiff/internal/sandbox/sqs"
	"skiff/internal/sandbox/ssm"
	"skiff/internal/sandbox/stepfunctions"
	"skiff/internal/sandbox/sts"
	"skiff/internal/sandbox/wire"
)

// services lists what the sandbox serves. A new service is a package and a row.
func services(host wire.Host, functions *lambda.Runner) []wire.Service {
	return []wire.Service{
		apigateway.RESTService(),
		apigateway.HTTPService(),
		appsync.Service(),
		cloudformation.Service(),
		cloudwatch.Service(),
		cloudfront.Service(),
		ecr.Service(host.URL()),
		emr.Service(),
		eventbridge.Service(),
		iam.Service(),
		lambda.Service(functions),
		logs.Service(),
		s3.Service(),
		scheduler.Service(),
		secretsmanager.Service(),
		signer.Service(),
		sqs.Service(),
		ssm.Service(),
		stepfunctions.Service(host, functions),
		sts.Service(),
	}
}
