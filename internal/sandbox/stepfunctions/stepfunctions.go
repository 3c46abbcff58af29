// Package stepfunctions is the sandbox's Step Functions. It keeps definitions,
// and runs the simplest, so that an invocation can be tried.
package stepfunctions

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/schemas"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"skiff/internal/sandbox/lambda"
	"skiff/internal/sandbox/s3"
	"skiff/internal/sandbox/wire"
	"skiff/template"
)

// Service returns the service's routes and providers.
func Service(host wire.Host, functions *lambda.Runner) wire.Service {
	x := &executions{host: host, functions: functions}
	return wire.Service{
		Name:     "states",
		Protocol: wire.RPCJSON,
		Router: wire.Operations{
			wire.On(schemas.DescribeStateMachine, describeStateMachine),
			wire.On(schemas.UpdateStateMachine, updateStateMachine),
			wire.On(schemas.PublishStateMachineVersion, publishVersion),
			wire.On(schemas.DescribeStateMachineAlias, describeAlias),
			wire.On(schemas.UpdateStateMachineAlias, updateAlias),
			wire.On(schemas.StartExecution, x.start),
			wire.On(schemas.StartSyncExecution, x.startSync),
			wire.On(schemas.DescribeExecution, x.describe),
			wire.On(schemas.GetExecutionHistory, x.history),
		},
		Providers: map[string]wire.Provider{
			"AWS::StepFunctions::StateMachine":        {Apply: applyStateMachine, Delete: removeStateMachine},
			"AWS::StepFunctions::StateMachineVersion": {Apply: applyVersion},
			"AWS::StepFunctions::StateMachineAlias":   {Apply: applyAlias, Delete: wire.DeleteFrom(aliases)},
		},
	}
}

type stateMachine = sdk.DescribeStateMachineOutput

// stateMachines are by ARN.
func stateMachines(r *wire.Region) wire.Table[*stateMachine] {
	return wire.RegionalTable[*stateMachine](r, "StateMachines")
}

func find(r *wire.Region, arn string) (*stateMachine, error) {
	if m := cmp.Or(stateMachines(r)[arn], findQualified(r, arn)); m != nil {
		return m, nil
	}
	return nil, wire.BadRequest("StateMachineDoesNotExist", "State Machine Does Not Exist: '%s'", arn)
}

func describeStateMachine(r *wire.Region, in *sdk.DescribeStateMachineInput) (*stateMachine, error) {
	return find(r, wire.Value(in.StateMachineArn))
}

func updateStateMachine(r *wire.Region, in *sdk.UpdateStateMachineInput) (*sdk.UpdateStateMachineOutput, error) {
	m, err := find(r, wire.Value(in.StateMachineArn))
	if err != nil {
		return nil, err
	}
	definition := cmp.Or(in.Definition, m.Definition)
	if !isValid(*definition) {
		return nil, wire.BadRequest("InvalidDefinition", "Invalid State Machine Definition: 'SCHEMA_VALIDATION_FAILED'")
	}
	m.Definition = definition
	m.RoleArn = cmp.Or(in.RoleArn, m.RoleArn)
	m.RevisionId = wire.NewRevisionID()
	return &sdk.UpdateStateMachineOutput{RevisionId: m.RevisionId, UpdateDate: new(time.Now())}, nil
}

func isValid(definition string) bool {
	var parsed struct {
		StartAt string
		States  map[string]struct{ Type, Resource string }
	}
	if err := json.Unmarshal([]byte(definition), &parsed); err != nil {
		return false
	}
	for _, state := range parsed.States {
		if strings.Contains(state.Resource, "${") { // only CloudFormation substitutes
			return false
		}
	}
	return parsed.States[parsed.StartAt].Type != ""
}

// applyStateMachine sends the template's definition, whichever property changed.
func applyStateMachine(c wire.Change) (wire.Resource, error) {
	definition, err := definitionOf(c)
	if err != nil {
		return wire.Resource{}, err
	}
	name := c.Name("StateMachineName")
	arn := c.Region.ARN("states", "stateMachine:"+name)
	m := &stateMachine{
		StateMachineArn: &arn,
		Name:            &name,
		Definition:      &definition,
		RoleArn:         new(c.Text("RoleArn")),
		Status:          types.StateMachineStatusActive,
		Type:            types.StateMachineType(cmp.Or(c.Text("StateMachineType"), "STANDARD")),
		CreationDate:    new(time.Now()),
	}
	if old := stateMachines(c.Region)[arn]; old != nil {
		m.CreationDate = old.CreationDate
		m.RevisionId = old.RevisionId // there is none before the first update
		if definition != *old.Definition || c.ChangesOtherThan("Definition", "DefinitionString", "DefinitionSubstitutions") {
			m.RevisionId = wire.NewRevisionID()
		}
	}
	stateMachines(c.Region)[arn] = m
	attributes := wire.Table[string]{
		"Arn":                    arn,
		"Name":                   name,
		"StateMachineRevisionId": cmp.Or(wire.Value(m.RevisionId), "INITIAL"),
	}
	return wire.Resource{PhysicalID: arn, Attributes: attributes}, nil
}

// definitionOf returns a resource's definition as JSON, with its substitutions made.
func definitionOf(c wire.Change) (string, error) {
	definition, err := s3.Document(c, "Definition", "DefinitionS3Location")
	if err != nil {
		return "", err
	}
	definition = cmp.Or(c.Text("DefinitionString"), definition)
	if !json.Valid([]byte(definition)) {
		parsed, err := template.ParseValue("definition", []byte(definition))
		if err != nil {
			return "", err
		}
		definition = parsed.String()
	}
	for _, f := range c.Properties.Get("DefinitionSubstitutions").Entries() {
		definition = strings.ReplaceAll(definition, "${"+f.Key+"}", f.Value.Text)
	}
	return definition, nil
}

func removeStateMachine(r *wire.Region, res wire.Resource) {
	delete(stateMachines(r), res.PhysicalID)
	delete(versions(r), res.PhysicalID)
}
