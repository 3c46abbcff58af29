package sandbox_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	rest "github.com/aws/aws-sdk-go-v2/service/apigateway"
	resttypes "github.com/aws/aws-sdk-go-v2/service/apigateway/types"
	v2 "github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	emr "github.com/aws/aws-sdk-go-v2/service/emrcontainers"
	emrtypes "github.com/aws/aws-sdk-go-v2/service/emrcontainers/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
)

func TestObjects(t *testing.T) {
	w := open(t, "")
	ctx, bucket, key := t.Context(), new("b"), new("a b/lease")
	put := func(match, noneMatch *string) (*s3.PutObjectOutput, error) {
		return w.s3.PutObject(ctx, &s3.PutObjectInput{Bucket: bucket, Key: key, Body: strings.NewReader("x"), IfMatch: match, IfNoneMatch: noneMatch})
	}
	equal(w, *must(w.s3.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: bucket})).BucketRegion, "us-east-1")
	w.contains(refusal(w.s3.HeadObject(ctx, &s3.HeadObjectInput{Bucket: bucket, Key: key})), "NotFound")
	w.contains(refusal(put(new(`"1"`), nil)), "NoSuchKey")
	tag := must(put(nil, new("*"))).ETag
	w.contains(refusal(put(nil, new("*"))), "PreconditionFailed")
	w.contains(refusal(put(new(`"1"`), nil)), "PreconditionFailed")
	w.contains(refusal(put(new("*"), nil)), "NotImplemented")
	w.contains(refusal(w.s3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: bucket, Key: key, IfMatch: new(`"1"`)})), "PreconditionFailed")
	must(put(tag, nil))

	big := bytes.Repeat([]byte("0123456"), 1<<20)
	uploader := transfermanager.New(w.s3, func(o *transfermanager.Options) { o.MultipartUploadThreshold, o.PartSizeBytes = 5<<20, 5<<20 })
	must(uploader.UploadObject(ctx, &transfermanager.UploadObjectInput{Bucket: bucket, Key: new("big"), Body: bytes.NewReader(big)}))
	equal(w, w.Calls()[len(w.Calls())-1].Action, "s3:CompleteMultipartUpload")
	got := must(w.s3.GetObject(ctx, &s3.GetObjectInput{Bucket: bucket, Key: new("big")}))
	equal(w, bytes.Equal(must(io.ReadAll(got.Body)), big) && got.LastModified != nil, true)

	var keys []string
	for pages := s3.NewListObjectsV2Paginator(w.s3, &s3.ListObjectsV2Input{Bucket: bucket, MaxKeys: new(int32(1))}); pages.HasMorePages(); {
		listed := must(pages.NextPage(ctx)).Contents[0].Key
		deleted := must(w.s3.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: bucket, Delete: &s3types.Delete{Objects: []s3types.ObjectIdentifier{{Key: listed}}}}))
		keys = append(keys, *deleted.Deleted[0].Key)
	}
	equal(w, keys, []string{*key, "big"})
	w.contains(refusal(w.s3.GetObject(ctx, &s3.GetObjectInput{Bucket: bucket, Key: key})), "NoSuchKey")
}

func TestAPIs(t *testing.T) {
	w := open(t, "")
	const before, after = "{openapi: 3.0.1, paths: {/old: {}}}", "{openapi: 3.0.1, info: {title: renamed}, paths: {/new: {}}}"
	w.put("api", []byte(before))
	w.create(`
Transform: AWS::Serverless-2016-10-31
Resources:
  Rest: {Type: AWS::Serverless::Api, Properties: {StageName: dev, OpenApiVersion: 3.0.1, DefinitionUri: s3://b/api}}
  Http: {Type: AWS::Serverless::HttpApi, Properties: {DefinitionUri: s3://b/api}}
  Manual: {Type: AWS::ApiGatewayV2::Stage, Properties: {ApiId: !Ref Http, StageName: manual}}`)
	ctx, client, id, dev := t.Context(), rest.NewFromConfig(w.config), new(w.Physical("app", "Rest")), new("dev")
	equal(w, *must(client.PutRestApi(ctx, &rest.PutRestApiInput{RestApiId: id, Body: []byte(after)})).Name, "renamed")
	must(client.CreateDeployment(ctx, &rest.CreateDeploymentInput{RestApiId: id, StageName: dev}))
	w.contains(w.Served(*id, "dev"), `{"/new":{},"/old":{}}`)
	must(client.PutRestApi(ctx, &rest.PutRestApiInput{RestApiId: id, Body: []byte(after), Mode: "overwrite"}))
	deployment := must(client.CreateDeployment(ctx, &rest.CreateDeploymentInput{RestApiId: id})).Id
	w.contains(w.Served(*id, "dev"), "/old")
	old := &rest.DeleteDeploymentInput{RestApiId: id, DeploymentId: must(client.GetStages(ctx, &rest.GetStagesInput{RestApiId: id})).Item[0].DeploymentId}
	w.contains(refusal(client.DeleteDeployment(ctx, old)), "Active stages")
	must(client.UpdateStage(ctx, &rest.UpdateStageInput{RestApiId: id, StageName: dev,
		PatchOperations: []resttypes.PatchOperation{{Op: "replace", Path: new("/deploymentId"), Value: deployment}}}))
	must(client.FlushStageAuthorizersCache(ctx, &rest.FlushStageAuthorizersCacheInput{RestApiId: id, StageName: dev}))
	must(client.DeleteDeployment(ctx, old))
	equal(w, w.Served(*id, "dev"), after)

	http, id := v2.NewFromConfig(w.config), new(w.Physical("app", "Http"))
	w.contains(refusal(http.ReimportApi(ctx, &v2.ReimportApiInput{ApiId: id, Body: new("{}")})), "BadRequestException")
	must(http.ReimportApi(ctx, &v2.ReimportApiInput{ApiId: id, Body: new(after)}))
	equal(w, []string{w.Served(*id, "$default"), w.Served(*id, "manual")}, []string{after, ""})
	equal(w, *must(http.GetStages(ctx, &v2.GetStagesInput{ApiId: id})).Items[0].AutoDeploy, true)
	made := must(http.CreateDeployment(ctx, &v2.CreateDeploymentInput{ApiId: id}))
	must(http.UpdateStage(ctx, &v2.UpdateStageInput{ApiId: id, StageName: new("manual"), DeploymentId: made.DeploymentId}))
	equal(w, w.Served(*id, "manual"), after)
}

func TestStateMachines(t *testing.T) {
	w := open(t, "")
	const source = `{StartAt: A, States: {A: {Type: Task, Resource: "${Arn}"}}}`
	w.put("flow", []byte(source))
	w.create(`
Transform: AWS::Serverless-2016-10-31
Resources: {Flow: {Type: AWS::Serverless::StateMachine, Properties: {DefinitionUri: s3://b/flow, DefinitionSubstitutions: {Arn: one}}}}`)
	client, arn := sfn.NewFromConfig(w.config), new(w.Physical("app", "Flow"))
	live := must(client.DescribeStateMachine(t.Context(), &sfn.DescribeStateMachineInput{StateMachineArn: arn}))
	equal(w, *live.Definition, `{"StartAt":"A","States":{"A":{"Type":"Task","Resource":"one"}}}`)
	w.contains(refusal(client.UpdateStateMachine(t.Context(), &sfn.UpdateStateMachineInput{StateMachineArn: arn, Definition: new(source)})), "InvalidDefinition")
	edited := new(strings.Replace(*live.Definition, "one", "two", 1))
	updated := must(client.UpdateStateMachine(t.Context(), &sfn.UpdateStateMachineInput{StateMachineArn: arn, Definition: edited}))
	live = must(client.DescribeStateMachine(t.Context(), &sfn.DescribeStateMachineInput{StateMachineArn: arn}))
	equal(w, []string{*live.Definition, *live.RevisionId}, []string{*edited, *updated.RevisionId})
}

func TestParameters(t *testing.T) {
	w := open(t, "")
	ctx, client, name := t.Context(), ssm.NewFromConfig(w.config), new("/p")
	in := &ssm.PutParameterInput{Name: name, Value: new("v"), Tags: []ssmtypes.Tag{{Key: new("a"), Value: new("1")}}}
	must(client.PutParameter(ctx, in))
	w.contains(refusal(client.PutParameter(ctx, in)), "ParameterAlreadyExists")
	in.Overwrite = new(true)
	w.contains(refusal(client.PutParameter(ctx, in)), "tags and overwrite")
	must(client.AddTagsToResource(ctx, &ssm.AddTagsToResourceInput{ResourceType: "Parameter", ResourceId: name, Tags: []ssmtypes.Tag{{Key: new("b"), Value: new("2")}}}))
	must(client.RemoveTagsFromResource(ctx, &ssm.RemoveTagsFromResourceInput{ResourceType: "Parameter", ResourceId: name, TagKeys: []string{"a"}}))
	equal(w, *must(client.ListTagsForResource(ctx, &ssm.ListTagsForResourceInput{ResourceType: "Parameter", ResourceId: name})).TagList[0].Key, "b")
	filters := []ssmtypes.ParameterStringFilter{{Key: new("Name"), Values: []string{"/p"}}}
	equal(w, must(client.DescribeParameters(ctx, &ssm.DescribeParametersInput{ParameterFilters: filters})).Parameters[0].Version, 1)
	equal(w, must(client.GetParameters(ctx, &ssm.GetParametersInput{Names: []string{"/p", "/q"}})).InvalidParameters, []string{"/q"})
	w.contains(refusal(ssm.NewFromConfig(w.Config("eu-west-1")).GetParameter(ctx, &ssm.GetParameterInput{Name: name})), "ParameterNotFound")
}

func TestJobTemplateListLags(t *testing.T) {
	w := open(t, "")
	w.SetListLag(1)
	ctx, client := t.Context(), emr.NewFromConfig(w.config)
	listed := func() int { return len(must(client.ListJobTemplates(ctx, nil)).Templates) }
	in := &emr.CreateJobTemplateInput{Name: new("etl"), ClientToken: new("t"), JobTemplateData: &emrtypes.JobTemplateData{
		ExecutionRoleArn: new("role"), ReleaseLabel: new("7"), JobDriver: &emrtypes.JobDriver{SparkSqlJobDriver: &emrtypes.SparkSqlJobDriver{EntryPoint: new("${E}")}},
	}}
	id := must(client.CreateJobTemplate(ctx, in)).Id
	equal(w, must(client.CreateJobTemplate(ctx, in)).Id, id)
	equal(w, []int{listed(), listed()}, []int{0, 1})
	described := must(client.DescribeJobTemplate(ctx, &emr.DescribeJobTemplateInput{Id: id})).JobTemplate
	equal(w, *described.JobTemplateData.JobDriver.SparkSqlJobDriver.EntryPoint, "${E}")
	must(client.DeleteJobTemplate(ctx, &emr.DeleteJobTemplateInput{Id: id}))
	equal(w, []int{listed(), listed()}, []int{1, 0})
	w.contains(refusal(client.DeleteJobTemplate(ctx, &emr.DeleteJobTemplateInput{Id: id})), "ValidationException")
}

func TestLogs(t *testing.T) {
	w := open(t, "")
	client, in := cloudwatchlogs.NewFromConfig(w.config), &cloudwatchlogs.FilterLogEventsInput{LogGroupName: new("g"), FilterPattern: new("ERROR")}
	w.contains(refusal(client.FilterLogEvents(t.Context(), in)), "ResourceNotFoundException")
	w.AddLog("g", "fine")
	w.AddLog("g", "ERROR here")
	equal(w, *must(client.FilterLogEvents(t.Context(), in)).Events[0].Message, "ERROR here")
}
