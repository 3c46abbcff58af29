package sandbox_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
)

const (
	flowSource   = `{StartAt: A, States: {A: {Type: Task, Resource: "${Arn}"}}}`
	flowTemplate = `
Transform: AWS::Serverless-2016-10-31
Resources:
  Flow:
    Type: AWS::Serverless::StateMachine
    Properties:
      DefinitionUri: s3://b/flow
      DefinitionSubstitutions: {Arn: one}`
)

func (f fixture) stateMachine() *sfn.DescribeStateMachineOutput {
	in := &sfn.DescribeStateMachineInput{StateMachineArn: new(f.Physical("app", "Flow"))}
	return must(sfn.NewFromConfig(f.config).DescribeStateMachine(f.Context(), in))
}

func (f fixture) definition() string { return *f.stateMachine().Definition }

func (f fixture) pushDefinition(definition string) (*sfn.UpdateStateMachineOutput, error) {
	in := &sfn.UpdateStateMachineInput{StateMachineArn: new(f.Physical("app", "Flow")), Definition: &definition}
	return sfn.NewFromConfig(f.config).UpdateStateMachine(f.Context(), in)
}

func TestStateMachines(t *testing.T) {
	f := open(t, "")
	f.put("flow", []byte(flowSource))
	f.create(flowTemplate)
	equal(f, f.definition(), `{"StartAt":"A","States":{"A":{"Type":"Task","Resource":"one"}}}`)
	f.contains(refusal(f.pushDefinition(flowSource)), "InvalidDefinition")
	edited := strings.Replace(f.definition(), "one", "two", 1)
	updated := must(f.pushDefinition(edited))
	equal(f, f.definition(), edited)
	equal(f, *f.stateMachine().RevisionId, *updated.RevisionId)
}

func TestAnyUpdateOfAStateMachineResendsItsDefinition(t *testing.T) {
	f := open(t, "")
	f.put("flow", []byte(flowSource))
	f.create(flowTemplate)
	deployed := f.definition()
	pushed := strings.Replace(deployed, "one", "two", 1)
	must(f.pushDefinition(pushed))
	f.update(flowTemplate, "UPDATE_COMPLETE")
	equal(f, f.definition(), pushed)
	f.update(flowTemplate+"\n      Tags: {team: a}", "UPDATE_COMPLETE")
	equal(f, f.definition(), deployed)
}
