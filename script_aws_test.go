package main_test

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/rogpeppe/go-internal/testscript"
)

// aws OPERATION JSON makes a call as someone else would, and prints the reply.
func callAWS(ts *testscript.TestScript, _ bool, args []string) {
	cfg := accountOf(ts).cfg()
	functions := lambda.NewFromConfig(cfg)
	stacks := cloudformation.NewFromConfig(cfg)
	machines := sfn.NewFromConfig(cfg)
	operations := map[string]jsonCall{
		"CreateStack":                 operation(stacks.CreateStack),
		"UpdateStack":                 operation(stacks.UpdateStack),
		"DescribeStacks":              operation(stacks.DescribeStacks),
		"GetTemplate":                 operation(stacks.GetTemplate),
		"UpdateTerminationProtection": operation(stacks.UpdateTerminationProtection),
		"DeleteFunction":              operation(functions.DeleteFunction),
		"GetFunction":                 operation(functions.GetFunction),
		"GetAlias":                    operation(functions.GetAlias),
		"UpdateAlias":                 operation(functions.UpdateAlias),
		"UpdateFunctionConfiguration": operation(functions.UpdateFunctionConfiguration),
		"DescribeStateMachine":        operation(machines.DescribeStateMachine),
		"UpdateStateMachine":          operation(machines.UpdateStateMachine),
		"PutSecretValue":              operation(secretsmanager.NewFromConfig(cfg).PutSecretValue),
		"PutParameter":                operation(ssm.NewFromConfig(cfg).PutParameter),
	}
	maps.Copy(operations, eventOperations(cfg))
	maps.Copy(operations, settingsOperations(cfg))
	call, known := operations[args[0]]
	if !known {
		ts.Fatalf("aws knows no operation %s", args[0])
	}
	call(ts, args[1])
}

// A jsonCall makes a call from JSON, in which <Path> is a resource's physical
// id and @file@ is a file's text. It prints the reply.
type jsonCall func(ts *testscript.TestScript, input string)

var reference = regexp.MustCompile(`<(\S+?)>|@\S+@`)

func operation[In, Out, Options any](call func(context.Context, *In, ...func(*Options)) (Out, error)) jsonCall {
	return func(ts *testscript.TestScript, text string) {
		text = reference.ReplaceAllStringFunc(text, func(match string) string {
			name := match[1 : len(match)-1]
			if match[0] == '<' {
				return accountOf(ts).physical(name)
			}
			return strconv.Quote(ts.ReadFile(name))
		})
		input := new(In)
		ts.Check(json.Unmarshal([]byte(text), input))
		reply, err := call(context.Background(), input)
		ts.Check(err)
		ts.Check(json.NewEncoder(ts.Stdout()).Encode(reply))
	}
}
