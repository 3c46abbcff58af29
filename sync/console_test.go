package sync_test

import (
	"bytes"
	"context"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"skiff/internal/archive"
	"skiff/internal/artifact"
)

// byHand is the version of whatever is edited in the console. No tree has it.
const byHand = 9

// consoleEdits are the changes that someone makes past skiff, and that a sync must mend.
var consoleEdits = map[string]func(*checkout, context.Context) error{
	"plain":   func(c *checkout, ctx context.Context) error { return c.editCode(ctx, "Plain") },
	"aliased": func(c *checkout, ctx context.Context) error { return c.editCode(ctx, "Aliased") },
	"child":   func(c *checkout, ctx context.Context) error { return c.editCode(ctx, "Child/Fn") },
	"machine": func(c *checkout, ctx context.Context) error { return c.editDefinition(ctx, "Machine") },
	"opaque":  func(c *checkout, ctx context.Context) error { return c.editDefinition(ctx, "Opaque") },
	"alias":   (*checkout).pointAliasBack,
	"rest":    (*checkout).editAPI,
	"stack":   (*checkout).deployAgain,
	"nested":  (*checkout).updateChild,
	"record":  (*checkout).loseRecord,
}

// content returns a part's source as AWS takes it: a zip, or a definition.
func content(ctx context.Context, part string, version int) ([]byte, error) {
	text := []byte(source(part, version))
	if path.Ext(sources[part]) == ".json" {
		return text, nil
	}
	var zip bytes.Buffer
	err := archive.Write(ctx, &zip, []archive.Entry{archive.Literal(path.Base(sources[part]), text)})
	return zip.Bytes(), err
}

func (c *checkout) s3() *s3.Client { return artifact.NewStore(c.cloud.Config(""), nil).S3 }

// release puts the released version of each source in S3.
func (c *checkout) release(ctx context.Context) error {
	client := c.s3()
	for part := range sources {
		data, err := content(ctx, part, released)
		if err != nil {
			return err
		}
		object := &s3.PutObjectInput{Bucket: new(bucket), Key: new(releaseKey(part)), Body: bytes.NewReader(data)}
		if _, err := client.PutObject(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func (c *checkout) editCode(ctx context.Context, function string) error {
	zip, err := content(ctx, "plain", byHand)
	if err != nil {
		return err
	}
	input := &lambda.UpdateFunctionCodeInput{FunctionName: c.physical(function), ZipFile: zip}
	_, err = lambda.NewFromConfig(c.cloud.Config("")).UpdateFunctionCode(ctx, input)
	return err
}

func (c *checkout) pointAliasBack(ctx context.Context) error {
	input := &lambda.UpdateAliasInput{FunctionName: c.physical("Aliased"), Name: new("live"), FunctionVersion: new("1")}
	_, err := lambda.NewFromConfig(c.cloud.Config("")).UpdateAlias(ctx, input)
	return err
}

func (c *checkout) editDefinition(ctx context.Context, machine string) error {
	definition := strings.ReplaceAll(source("machine", byHand), "${Target}", "arn:task")
	input := &sfn.UpdateStateMachineInput{StateMachineArn: c.physical(machine), Definition: &definition}
	_, err := sfn.NewFromConfig(c.cloud.Config("")).UpdateStateMachine(ctx, input)
	return err
}

func (c *checkout) editAPI(ctx context.Context) error {
	client := apigateway.NewFromConfig(c.cloud.Config(""))
	id := c.physical("Rest")
	body := &apigateway.PutRestApiInput{RestApiId: id, Mode: "overwrite", Body: []byte(source("rest", byHand))}
	if _, err := client.PutRestApi(ctx, body); err != nil {
		return err
	}
	_, err := client.CreateDeployment(ctx, &apigateway.CreateDeploymentInput{RestApiId: id, StageName: new("dev")})
	return err
}

func (c *checkout) deployAgain(ctx context.Context) error { return c.updateStack(ctx, new(stackName)) }

func (c *checkout) updateChild(ctx context.Context) error {
	kept := types.Parameter{ParameterKey: new("Lib"), UsePreviousValue: new(true)}
	edited := types.Parameter{ParameterKey: new("Level"), ParameterValue: new("v9")}
	return c.updateStack(ctx, c.physical("Child"), kept, edited)
}

func (c *checkout) updateStack(ctx context.Context, name *string, parameters ...types.Parameter) error {
	_, err := cfn.NewFromConfig(c.cloud.Config("")).UpdateStack(ctx, &cfn.UpdateStackInput{
		StackName:           name,
		UsePreviousTemplate: new(true),
		Parameters:          parameters,
		Capabilities:        []types.Capability{"CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"},
	})
	return err
}

func (c *checkout) loseRecord(ctx context.Context) error {
	key := "skiff/123456789012/us-east-1/" + stackName + "/record.json"
	_, err := c.s3().DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: new(bucket), Key: &key})
	return err
}
