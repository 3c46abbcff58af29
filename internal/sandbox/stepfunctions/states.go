package stepfunctions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"skiff/internal/sandbox/wire"
)

const lambdaInvoke = "arn:aws:states:::lambda:invoke"

// A state has the only fields that the sandbox can run.
type state struct {
	name string

	Type, Comment, Next string
	End                 bool
	Result              json.RawMessage
	Error, Cause        string
	Resource            string
	OutputPath          string
	Parameters          *struct {
		FunctionName string
		Payload      json.RawMessage
		PayloadPath  string `json:"Payload.$"`
	}
}

// statesOf returns the states that an execution passes, in order. With no Choice
// there is one way through, so what cannot be run is refused before anything is.
func statesOf(definition string) ([]state, error) {
	var machine struct {
		StartAt, QueryLanguage string
		States                 map[string]json.RawMessage
	}
	if err := json.Unmarshal([]byte(definition), &machine); err != nil {
		return nil, err
	}
	if machine.QueryLanguage == "JSONata" {
		return nil, cannotRun(errors.New("it uses JSONata"))
	}
	var states []state
	for name := machine.StartAt; ; {
		if slices.ContainsFunc(states, func(s state) bool { return s.name == name }) {
			return nil, cannotRun(fmt.Errorf("the state %q is in a loop", name))
		}
		s, err := parseState(name, machine.States[name])
		if err != nil {
			return nil, cannotRun(fmt.Errorf("the state %q %w", name, err))
		}
		states = append(states, s)
		if s.Next == "" {
			return states, nil
		}
		name = s.Next
	}
}

func cannotRun(cause error) error {
	const format = "cannot run this state machine: %v. The sandbox runs only plain Pass, Succeed and Fail states, " +
		"and a Task that calls a function; start it on AWS"
	return wire.BadRequest("SandboxUnsupported", format, cause)
}

func parseState(name string, text json.RawMessage) (state, error) {
	s := state{name: name}
	if text == nil {
		return s, errors.New("does not exist")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&s) // goes on past a field that it does not know
	callsFunction := s.Resource == lambdaInvoke || strings.HasPrefix(s.Resource, "arn:aws:lambda:")
	switch {
	case !slices.Contains([]string{"Pass", "Succeed", "Fail", "Task"}, s.Type):
		return s, fmt.Errorf("is of type %q", s.Type)
	case s.Type == "Task" && !callsFunction:
		return s, fmt.Errorf("calls %s", s.Resource)
	case err != nil:
		return s, fmt.Errorf("has %s", strings.Replace(err.Error(), "json: unknown field", "the field", 1))
	}
	return s, s.checkData()
}

// checkData allows only the usual ways to pass a payload to lambda:invoke, and to take it back.
func (s state) checkData() error {
	isInvoke := s.Resource == lambdaInvoke
	parameters := wire.Value(s.Parameters)
	takesPayload := isInvoke && s.OutputPath == "$.Payload"
	switch {
	case isInvoke && s.Parameters == nil:
		return errors.New("has no Parameters")
	case !isInvoke && s.Parameters != nil:
		return errors.New("has Parameters")
	case cmp.Or(parameters.PayloadPath, "$") != "$", bytes.Contains(parameters.Payload, []byte(`.$"`)):
		return errors.New("has a path in its Payload")
	case cmp.Or(s.OutputPath, "$") != "$" && !takesPayload:
		return errors.New("has an OutputPath")
	}
	return nil
}

// call returns the function that a Task calls, and its event.
func (s state) call(input string) (function, event string) {
	switch p := s.Parameters; {
	case p == nil:
		return s.Resource, input
	case p.PayloadPath != "":
		return p.FunctionName, input
	default:
		return p.FunctionName, cmp.Or(string(p.Payload), "{}")
	}
}
