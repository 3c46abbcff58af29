package template_test

import (
	"fmt"
	"log"

	"skiff/template"
)

func Example() {
	t, err := template.Parse("template.yaml", []byte(`
Globals:
  Function: {CodeUri: src}
Resources:
  Api:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${Stage}-api
`))
	if err != nil {
		log.Fatal(err)
	}
	scope := template.Scope{Template: t, Lookup: func(string, string) (*template.Node, error) {
		return template.NewString("dev"), nil
	}}
	for _, artifact := range t.Artifacts() {
		name, _ := scope.Text(artifact.Resource.Properties.Get("FunctionName"))
		fmt.Println(t.Position(artifact.Value), name, artifact.Value.Text)
	}
	// Output: template.yaml:3 dev-api src
}
