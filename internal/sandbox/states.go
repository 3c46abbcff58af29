package sandbox

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/schemas"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"skiff/template"
)

type stateMachine = sfn.DescribeStateMachineOutput

func stateMachineService() service {
	return newService(rpcJSON,
		on(schemas.DescribeStateMachine, (*region).describeStateMachine),
		on(schemas.UpdateStateMachine, (*region).updateStateMachine),
	)
}

func (r *region) describeStateMachine(in *sfn.DescribeStateMachineInput) (*stateMachine, error) {
	if m := r.StateMachines[value(in.StateMachineArn)]; m != nil {
		return m, nil
	}
	return nil, refuse(http.StatusBadRequest, "StateMachineDoesNotExist", "State Machine Does Not Exist: '%s'", value(in.StateMachineArn))
}

func (r *region) updateStateMachine(in *sfn.UpdateStateMachineInput) (*sfn.UpdateStateMachineOutput, error) {
	m, err := r.describeStateMachine(&sfn.DescribeStateMachineInput{StateMachineArn: in.StateMachineArn})
	if err != nil {
		return nil, err
	}
	definition := cmp.Or(in.Definition, m.Definition)
	var parsed struct {
		StartAt string
		States  map[string]struct{ Type, Resource string }
	}
	valid := json.Unmarshal([]byte(*definition), &parsed) == nil && parsed.States[parsed.StartAt].Type != ""
	for _, state := range parsed.States {
		valid = valid && !strings.Contains(state.Resource, "${") // only CloudFormation substitutes
	}
	if !valid {
		return nil, refuse(http.StatusBadRequest, "InvalidDefinition", "Invalid State Machine Definition: 'SCHEMA_VALIDATION_FAILED'")
	}
	m.Definition, m.RoleArn, m.RevisionId = definition, cmp.Or(in.RoleArn, m.RoleArn), new(randomID(26))
	return &sfn.UpdateStateMachineOutput{RevisionId: m.RevisionId, UpdateDate: new(time.Now())}, nil
}

func provideStateMachine(c change) (string, table[string], error) {
	definition, err := c.document("Definition", "DefinitionS3Location")
	if err != nil {
		return "", nil, err
	}
	if definition = cmp.Or(c.text("DefinitionString"), definition); !json.Valid([]byte(definition)) {
		parsed, err := template.ParseValue("definition", []byte(definition))
		if err != nil {
			return "", nil, err
		}
		definition = parsed.String()
	}
	for _, f := range c.properties.Get("DefinitionSubstitutions").Entries() {
		definition = strings.ReplaceAll(definition, "${"+f.Key+"}", f.Value.Text)
	}
	name := c.name("StateMachineName")
	arn := c.arn("states", "stateMachine:"+name)
	m := obtain(&c.StateMachines, arn)
	if m.CreationDate == nil {
		m.CreationDate = new(time.Now())
	} else {
		m.RevisionId = new(randomID(26)) // there is none before the first update
	}
	m.StateMachineArn, m.Name, m.Definition, m.RoleArn = &arn, &name, &definition, new(c.text("RoleArn"))
	m.Status, m.Type = types.StateMachineStatusActive, types.StateMachineType(cmp.Or(c.text("StateMachineType"), "STANDARD"))
	return arn, table[string]{"Arn": arn, "Name": name, "StateMachineRevisionId": cmp.Or(value(m.RevisionId), "INITIAL")}, nil
}
