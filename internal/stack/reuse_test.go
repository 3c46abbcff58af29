package stack_test

import (
	"reflect"
	"slices"
	"testing"

	"skiff/internal/blob"
	"skiff/internal/stack"
	"skiff/internal/stack/stacktest"
)

func TestAgainIsResolve(t *testing.T) {
	c := stacktest.Case{
		Deployed: `
Transform: AWS::Serverless-2016-10-31
Parameters: {Stage: {Type: String}}
Resources:
  Layer: {Type: AWS::Serverless::LayerVersion, Properties: {ContentUri: <layer>}}
  Fn:
    Type: AWS::Serverless::Function
    Properties: {CodeUri: <fn>, Layers: [!Ref Layer], Handler: !Ref Stage, Description: "{{resolve:ssm:/a}}"}
Outputs: {Name: {Value: !Ref Fn}}
`,
		Parameters: map[string]string{"Stage": "dev"},
	}
	for name, change := range map[string]func(*stack.Snapshot, *stack.Options){
		"nothing else": nil,
		"a parameter":  func(_ *stack.Snapshot, o *stack.Options) { o.Overrides = map[string]string{"Stage": "prod"} },
		"a value": func(s *stack.Snapshot, _ *stack.Options) {
			s.Values = map[stack.Reference]stack.Value{"ssm:/a": {Text: "read"}}
		},
		"the stack": func(s *stack.Snapshot, _ *stack.Options) {
			s.Stack = new(*s.Stack)
			s.Stack.Parameters = map[string]string{"Stage": "test"}
		},
	} {
		earlier := c.Tree(t)
		assembly := c.Tree(t).Assembly
		assembly.Artifacts[1].Blob = blob.New([]byte("saved"))
		snapshot := earlier.Snapshot
		var options stack.Options
		if change != nil {
			change(&snapshot, &options)
		}
		got, _ := earlier.Again(snapshot, assembly, options)
		want, _ := stack.Resolve(snapshot, assembly, options)
		if !reflect.DeepEqual(got.Resources, want.Resources) || !reflect.DeepEqual(got.Outputs, want.Outputs) {
			t.Errorf("with new code and %s, the trees differ", name)
		}
		isOwn := func(r stack.Referral) bool { return r.Resource == got.Resource("Fn") }
		if !slices.ContainsFunc(got.References, isOwn) || got.Resource("Fn").Layers[0] != got.Resource("Layer") {
			t.Errorf("with new code and %s, the tree points into the earlier one", name)
		}
		if reused := got.Resource("Fn").Wanted == earlier.Resource("Fn").Wanted; reused != (change == nil) {
			t.Errorf("with new code and %s, reused is %t", name, reused)
		}
	}
}
