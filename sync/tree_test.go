package sync_test

import (
	"fmt"
	"maps"
	"strings"

	"skiff/internal/blob"
)

// A tree is a working tree with every kind of flow: the version of each part.
type tree map[string]int

// released is the version of a source that the template names in S3, and not by a local path.
const released = 3

// sources has the file of each part that has one.
var sources = map[string]string{
	"plain":   "plain/app.py",
	"aliased": "aliased/app.py",
	"child":   "child/app.py",
	"layer":   "layer/lib.py",
	"machine": "machine.json",
	"opaque":  "opaque.json",
	"rest":    "rest.json",
	"http":    "http.json",
}

// settings are the parts that are in the templates. So are the switches "unaliased", "extra",
// "doomed" and "invalid".
var settings = []string{"timeout", "memory", "variable", "queue", "policy", "shorthand"}

const rootTemplate = `
Transform: AWS::Serverless-2016-10-31
Description: café
Globals: {Function: {Handler: app.h, Runtime: python3.13}}
Resources:
  Queue: {Type: AWS::SQS::Queue, Properties: {DelaySeconds: <queue>}}
  Table: {Type: AWS::DynamoDB::Table}
  Lib: {Type: AWS::Serverless::LayerVersion, Properties: {ContentUri: <layer>}}
  Plain:
    Type: AWS::Serverless::Function
    Properties: {CodeUri: <plain>, Timeout: 1<timeout>, Policies: [<statement>]}
  Aliased:
    Type: AWS::Serverless::Function
    Properties: {CodeUri: <aliased>, MemorySize: 20<memory>, Layers: [!Ref Lib], AutoPublishAlias: live}
  Child:
    Type: AWS::Serverless::Application
    Properties: {Location: child.yaml, Parameters: {Lib: !Ref Lib, Level: v<variable>}}
  Machine:
    Type: AWS::Serverless::StateMachine
    Properties: {DefinitionUri: <machine>, DefinitionSubstitutions: {Target: !GetAtt Plain.Arn}}
  Opaque:
    Type: AWS::Serverless::StateMachine
    Properties: {DefinitionUri: opaque.json, DefinitionSubstitutions: {Target: !GetAtt Table.StreamArn}}
  Rest: {Type: AWS::Serverless::Api, Properties: {StageName: dev, DefinitionUri: <rest>}}
  Http: {Type: AWS::Serverless::HttpApi, Properties: {DefinitionUri: <http>}}
`

const childTemplate = `
Transform: AWS::Serverless-2016-10-31
Parameters: {Lib: {Type: String}, Level: {Type: String}}
Resources:
  Fn:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: <child>
      Handler: app.h
      Runtime: python3.13
      Layers: [!Ref Lib]
      Environment: {Variables: {LEVEL: !Ref Level}}
      Policies: [{S3ReadPolicy: {BucketName: v<shorthand>}}]
`

// source returns the text of a part's file.
func source(part string, version int) string {
	switch part {
	case "machine", "opaque":
		const states = `{"Go": {"Type": "Task", "Resource": "${Target}", "End": true}}`
		return fmt.Sprintf(`{"Comment": "v%d", "StartAt": "Go", "States": %s}`, version, states)
	case "rest", "http":
		return fmt.Sprintf(`{"openapi": "3.0.1", "info": {"title": "t"}, "paths": {"/v%d": {}}}`, version)
	}
	return fmt.Sprintf("h = 'v%d'", version)
}

// releaseKey is a key as a packager would choose it.
func releaseKey(part string) string { return blob.Sum([]byte(part)).String()[:32] }

func (v tree) files() map[string]string {
	files := map[string]string{}
	var pairs []string
	for part, name := range sources {
		location, _, _ := strings.Cut(name, "/")
		if v[part] == released {
			location = "s3://" + bucket + "/" + releaseKey(part)
		}
		files[name] = source(part, v[part])
		pairs = append(pairs, "<"+part+">", location)
	}
	for _, part := range settings {
		pairs = append(pairs, "<"+part+">", fmt.Sprint(v[part]))
	}
	statement := ""
	if v["policy"] > 0 { // so that a swap adds and removes a policy too
		statement = fmt.Sprintf(`{Statement: [{Effect: Allow, Action: "s3:GetObject", Resource: v%d}]}`, v["policy"])
	}
	pairs = append(pairs, "<statement>", statement)
	if v["unaliased"] > 0 {
		pairs = append(pairs, ", AutoPublishAlias: live", "")
	}
	root := rootTemplate
	for i := range v["extra"] {
		root += fmt.Sprintf("  Extra%d: {Type: AWS::SNS::Topic}\n", i+1)
	}
	if v["doomed"] > 0 { // it comes last, so that there is most to roll back
		root += "  Doomed: {Type: Custom::Fail, DependsOn: [Plain, Aliased, Child, Machine, Opaque, Rest, Http]}\n"
	}
	if v["invalid"] > 0 {
		root += "  Invalid: {Type: AWS::SNS::Topic, Properties: {DisplayName: !Ref Misspelled}}\n"
	}
	fill := strings.NewReplacer(pairs...)
	files["template.yaml"] = fill.Replace(root)
	files["child.yaml"] = fill.Replace(childTemplate)
	return files
}

func (v tree) with(changes tree) tree {
	edited := tree{}
	maps.Copy(edited, v)
	maps.Copy(edited, changes)
	return edited
}
