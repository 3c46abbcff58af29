package main_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	lambdatypes "github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"skiff/internal/archive"
)

// smokeFacts checks what skiff assumes of AWS, where AWS's documentation does not say.
func smokeFacts(t *testing.T) {
	t.Parallel()
	for name, fact := range map[string]func(*testing.T){
		"ChangedMetadataResolvesASecretAgain":     changedMetadataResolvesASecretAgain,
		"TrailingWhitespaceIsANewRevision":        trailingWhitespaceIsANewRevision,
		"ListFunctionsGivesGetFunctionsRevision":  listFunctionsGivesGetFunctionsRevision,
		"CodeSha256IsTheHashOfTheZip":             codeSha256IsTheHashOfTheZip,
		"UpdatingSettingsKeepsPushedCode":         updatingSettingsKeepsPushedCode,
		"LayersAreReplacedWholeAndInOrder":        layersAreReplacedWholeAndInOrder,
		"EscapesInATemplateReadBack":              escapesInATemplateReadBack,
		"ListParameterWithSpacesIsNoChange":       listParameterWithSpacesIsNoChange,
		"SwapSpellsAFloatAsADeployDoes":           swapSpellsAFloatAsADeployDoes,
		"RefusedUpdateKeepsLastUpdatedTime":       refusedUpdateKeepsLastUpdatedTime,
		"RollbackRestoresTheTemplate":             rollbackRestoresTheTemplate,
		"FailedUpdateKeepsItsTemplate":            failedUpdateKeepsItsTemplate,
		"NestedChangeSetShowsItsTemplate":         nestedChangeSetShowsItsTemplate,
		"CatchUpToleratesPoliciesPutAndDeleted":   catchUpToleratesPoliciesPutAndDeleted,
		"PutTargetsReplacesATargetWhole":          putTargetsReplacesATargetWhole,
		"PutParameterKeepsTheDescription":         putParameterKeepsTheDescription,
		"NewDeploymentKeepsStageVariables":        newDeploymentKeepsStageVariables,
		"ImportKeepsTheEndpointType":              importKeepsTheEndpointType,
		"AppSyncResetsAnOmittedField":             appSyncResetsAnOmittedField,
		"LogsCanBeReadBeforeAnyFunctionHasLogged": logsCanBeReadBeforeAnyFunctionHasLogged,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fact(t)
		})
	}
}

func equal[T comparable](p project, what string, got, want T) {
	p.Helper()
	if got != want {
		p.Errorf("%s is %v, want %v", what, got, want)
	}
}

func (p project) word() string { return p.function().Environment.Variables["WORD"] }

func (p project) awaitFunction() {
	p.await("the update", func() bool { return p.function().LastUpdateStatus != lambdatypes.LastUpdateStatusInProgress })
}

func changedMetadataResolvesASecretAgain(t *testing.T) {
	p := newProject(t, "Secret: {Type: AWS::SecretsManager::Secret, Properties: {Name: !Sub '${AWS::StackName}.word'}}")
	name := p.stack + ".word"
	put := func(value string) {
		input := &secretsmanager.PutSecretValueInput{SecretId: &name, SecretString: &value}
		call(p, secretsmanager.NewFromConfig(p.cfg).PutSecretValue, input)
	}
	put("alpha")
	user := samFunction("Environment: {Variables: {WORD: '{{resolve:secretsmanager:" + name + "}}'}}")
	p.edit("template.yaml", "Resources:", "Resources:\n  "+user)
	p.sync("Deployed")
	equal(p, "the first value", p.word(), "alpha")
	put("bravo")
	p.sync("Deployed")
	equal(p, "the value after only Metadata.SkiffResolved changed", p.word(), "bravo")
}

func trailingWhitespaceIsANewRevision(t *testing.T) {
	p := newProject(t, machine)
	update := func(suffix string) string {
		definition := `{"StartAt":"Go","States":{"Go":{"Type":"Succeed"}}}` + suffix
		input := &sfn.UpdateStateMachineInput{StateMachineArn: p.id("Machine"), Definition: &definition}
		return aws.ToString(call(p, sfn.NewFromConfig(p.cfg).UpdateStateMachine, input).RevisionId)
	}
	withBlanks := update("\n\t \n")
	if plain := update(""); plain == withBlanks {
		t.Errorf("both definitions have the revision %q", plain)
	}
}

func listFunctionsGivesGetFunctionsRevision(t *testing.T) {
	p := newProject(t, samFunction(""))
	listed := func() string {
		name := *p.id("Fn")
		for pages := lambda.NewListFunctionsPaginator(p.functions(), nil); pages.HasMorePages(); {
			page, err := pages.NextPage(t.Context())
			p.check(err)
			for _, f := range page.Functions {
				if *f.FunctionName == name {
					return aws.ToString(f.RevisionId)
				}
			}
		}
		return "not listed"
	}
	// There is no wait: a listing that lags behind a push would pass old code for new.
	equal(p, "the listed revision", listed(), *p.function().RevisionId)
	p.edit("fn/app.py", "alpha", "bravo")
	p.sync("Synced")
	equal(p, "the listed revision after a push", listed(), *p.function().RevisionId)
}

func codeSha256IsTheHashOfTheZip(t *testing.T) {
	p := newProject(t, samFunction(""))
	var zip bytes.Buffer
	p.check(archive.Write(t.Context(), &zip, []archive.Entry{archive.Literal("app.py", []byte("# bravo"))}))
	input := &lambda.UpdateFunctionCodeInput{FunctionName: p.id("Fn"), ZipFile: zip.Bytes()}
	reply := call(p, p.functions().UpdateFunctionCode, input)
	p.awaitFunction()
	sum := sha256.Sum256(zip.Bytes())
	equal(p, "CodeSha256", *reply.CodeSha256, base64.StdEncoding.EncodeToString(sum[:]))
}

func updatingSettingsKeepsPushedCode(t *testing.T) {
	p := newProject(t, samFunction("Timeout: 4"))
	p.edit("fn/app.py", "alpha", "bravo")
	p.sync("Synced")
	pushed := *p.function().CodeSha256
	p.update(strings.Replace(p.template(), "Timeout: 4", "Timeout: 5", 1), false)
	equal(p, "the timeout", *p.function().Timeout, 5)
	equal(p, "the code", *p.function().CodeSha256, pushed)
}

func layersAreReplacedWholeAndInOrder(t *testing.T) {
	resources := samFunction("Layers: [!Ref A, !Ref B, !Ref C]")
	for _, id := range []string{"A", "B", "C"} {
		resources += "\n" + id + ": {Type: AWS::Serverless::LayerVersion, " +
			"Properties: {ContentUri: fn, LayerName: !Sub '${AWS::StackName}-" + id + "'}}"
	}
	p := newProject(t, resources)
	layers := func() (arns []string) {
		for _, layer := range p.function().Layers {
			arns = append(arns, *layer.Arn)
		}
		return arns
	}
	want := []string{layers()[2], layers()[0]}
	input := &lambda.UpdateFunctionConfigurationInput{FunctionName: p.id("Fn"), Layers: want}
	call(p, p.functions().UpdateFunctionConfiguration, input)
	p.awaitFunction()
	if got := layers(); !slices.Equal(got, want) {
		t.Errorf("the layers are %v, want %v", got, want)
	}
}

func escapesInATemplateReadBack(t *testing.T) {
	p := newProject(t, queue)
	p.update(`{"Resources": {"Queue": {"Type": "AWS::SQS::Queue"},
  "Word": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": "caf\u00e9"}}}}`, false)
	if got := p.template(); !strings.Contains(got, `caf\u00e9`) {
		t.Errorf("the template reads back as %s", got)
	}
}

func listParameterWithSpacesIsNoChange(t *testing.T) {
	p := emptyProject(t)
	p.write("template.yaml", samTemplate(queue)+"Parameters: {Sizes: {Type: List<Number>}}\n")
	p.sync("Deployed", "--parameter-overrides", `Sizes="1, 2"`)
	p.sync("Up to date", "--parameter-overrides", `Sizes="1, 2"`)
}

func swapSpellsAFloatAsADeployDoes(t *testing.T) {
	p := newProject(t, samFunction("Environment: {Variables: {WORD: 1.10}}"))
	deployed := p.word()
	p.edit("template.yaml", "1.10", "2.10")
	p.skiff("sync", "--hotswap")
	equal(p, "the swapped value", p.word(), "2"+deployed[1:])
}

func refusedUpdateKeepsLastUpdatedTime(t *testing.T) {
	p := newProject(t, queue)
	// With a transform, CloudFormation accepts an update that changes nothing.
	const plain = "Resources: {Queue: {Type: AWS::SQS::Queue, Properties: {DelaySeconds: 1}}}"
	p.update(plain, false)
	before := *p.describe().LastUpdatedTime
	_, err := p.stacks().UpdateStack(t.Context(), &cloudformation.UpdateStackInput{
		StackName:    &p.stack,
		TemplateBody: new(plain),
	})
	if err == nil || !strings.Contains(err.Error(), "No updates are to be performed") {
		t.Fatalf("the same template again gave: %v", err)
	}
	equal(p, "LastUpdatedTime", p.describe().LastUpdatedTime.String(), before.String())
}

// failUpdate adds a version of a function that has not changed since its last, which Lambda refuses.
func failUpdate(t *testing.T, disableRollback bool) project {
	p := newProject(t, samFunction("AutoPublishAlias: live"))
	const version = "\nResources:\n  Twin: {Type: AWS::Lambda::Version, Properties: {FunctionName: !Ref Fn}}\n"
	p.update(strings.Replace(p.template(), "\nResources:\n", version, 1), disableRollback)
	return p
}

func rollbackRestoresTheTemplate(t *testing.T) {
	p := failUpdate(t, false)
	equal(p, "the status", p.describe().StackStatus, types.StackStatusUpdateRollbackComplete)
	equal(p, "whether the failed template reads back", strings.Contains(p.template(), "Twin"), false)
}

func failedUpdateKeepsItsTemplate(t *testing.T) {
	p := failUpdate(t, true)
	equal(p, "the status", p.describe().StackStatus, types.StackStatusUpdateFailed)
	equal(p, "whether the failed template reads back", strings.Contains(p.template(), "Twin"), true)
}

func nestedChangeSetShowsItsTemplate(t *testing.T) {
	p := emptyProject(t)
	const child = "Child: {Type: AWS::Serverless::Application, Properties: {Location: child.yaml}}"
	p.write("template.yaml", samTemplate(child))
	p.write("child.yaml", samTemplate(samFunction("Policies: [{S3ReadPolicy: {BucketName: alpha}}]")))
	p.sync("Deployed")
	p.edit("child.yaml", "alpha", "bravo")
	p.sync("Synced", "--hotswap")
	swapKind{read: readPolicies("Child/FnRole")}.awaitLive(p, "bravo", "alpha")
}

func catchUpToleratesPoliciesPutAndDeleted(t *testing.T) {
	policy := "PolicyDocument: " + strings.ReplaceAll(statement, "alpha", "bucket")
	renamed := swapKind{
		resources: role("Policies: [{PolicyName: alpha, "+policy+"}]") + strings.Replace(role(""), "Role:", "Other:", 1) +
			"\nPolicy: {Type: AWS::IAM::Policy, Properties: {PolicyName: alpha, Roles: [!Ref Other], " + policy + "}}",
		from: "alpha",
		to:   "bravo",
		read: func(p project) any { return []any{readPolicies("Role")(p), readPolicies("Other")(p)} },
	}
	renamed.try(newProject(t, renamed.resources))
}

func putTargetsReplacesATargetWhole(t *testing.T) {
	p := newProject(t, ruleWithTarget)
	p.edit("template.yaml", `, Input: '"alpha"'`, "")
	p.sync("Synced", "--hotswap")
	swapKind{read: readTargets}.awaitLive(p, `"Id":"queue"`, "alpha")
}

func putParameterKeepsTheDescription(t *testing.T) {
	p := newProject(t, "Word: {Type: AWS::SSM::Parameter, Properties: {Type: String, Value: alpha, Description: kept}}")
	client := ssm.NewFromConfig(p.cfg)
	name := p.id("Word")
	call(p, client.PutParameter, &ssm.PutParameterInput{Name: name, Value: new("bravo"), Overwrite: new(true)})
	filter := ssmtypes.ParameterStringFilter{Key: new("Name"), Option: new("Equals"), Values: []string{*name}}
	input := &ssm.DescribeParametersInput{ParameterFilters: []ssmtypes.ParameterStringFilter{filter}}
	var found []ssmtypes.ParameterMetadata
	p.await("the second version", func() bool {
		found = call(p, client.DescribeParameters, input).Parameters
		return len(found) == 1 && found[0].Version == 2
	})
	equal(p, "the description", aws.ToString(found[0].Description), "kept")
}

func newDeploymentKeepsStageVariables(t *testing.T) {
	p := newProject(t, restAPI)
	variable := func() string {
		input := &apigateway.GetStagesInput{RestApiId: p.id("Api")}
		for _, stage := range call(p, apigateway.NewFromConfig(p.cfg).GetStages, input).Item {
			if *stage.StageName == "dev" {
				return stage.Variables["kept"]
			}
		}
		return ""
	}
	if variable() == "" {
		p.skipOnStandIn("it keeps no stage variables")
	}
	p.edit("template.yaml", "alpha", "bravo")
	p.sync("Synced", "--hotswap")
	equal(p, "the variable", variable(), "yes")
}

func importKeepsTheEndpointType(t *testing.T) {
	p := newProject(t, restAPI+"\n    EndpointConfiguration: REGIONAL")
	p.edit("template.yaml", "alpha", "bravo")
	p.sync("Synced", "--hotswap")
	api := call(p, apigateway.NewFromConfig(p.cfg).GetRestApi, &apigateway.GetRestApiInput{RestApiId: p.id("Api")})
	if api.EndpointConfiguration == nil {
		p.skipOnStandIn("it keeps no endpoint type")
	}
	equal(p, "the endpoint type", api.EndpointConfiguration.Types[0], "REGIONAL")
}

func appSyncResetsAnOmittedField(t *testing.T) {
	p := newProject(t, pipelineStep)
	equal(p, "the description", aws.ToString(readPipelineStep(p).FunctionConfiguration.Description), "a step")
	p.edit("template.yaml", "Description: a step", "")
	p.sync("Synced", "--hotswap")
	equal(p, "the removed description", aws.ToString(readPipelineStep(p).FunctionConfiguration.Description), "")
}

func logsCanBeReadBeforeAnyFunctionHasLogged(t *testing.T) {
	newProject(t, samFunction("")).skiff("logs")
}

// template returns the stack's template, as it was sent.
func (p project) template() string {
	input := &cloudformation.GetTemplateInput{StackName: &p.stack, TemplateStage: types.TemplateStageOriginal}
	return *call(p, p.stacks().GetTemplate, input).TemplateBody
}

// update deploys a template without skiff, and waits until that has succeeded or failed.
func (p project) update(body string, disableRollback bool) {
	p.Helper()
	before := aws.ToTime(p.describe().LastUpdatedTime)
	call(p, p.stacks().UpdateStack, &cloudformation.UpdateStackInput{
		StackName:       &p.stack,
		TemplateBody:    &body,
		DisableRollback: &disableRollback,
		Capabilities:    []types.Capability{types.CapabilityCapabilityIam, types.CapabilityCapabilityAutoExpand},
	})
	p.await("the update to end", func() bool {
		now := p.describe()
		return aws.ToTime(now.LastUpdatedTime).After(before) && !strings.HasSuffix(string(now.StackStatus), "_IN_PROGRESS")
	})
}
