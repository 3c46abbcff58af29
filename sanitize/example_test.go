package sanitize_test

import (
	"fmt"
	"log"

	"skiff/sanitize"
	"skiff/template"
)

func Example() {
	read := func(properties string) *template.Template {
		t, err := template.Parse(
			"template.yaml",
			[]byte("Resources: {Api: {Type: AWS::Serverless::Function, Properties: "+properties+"}}"),
		)
		if err != nil {
			log.Fatal(err)
		}
		return t
	}
	deployed := read("{CodeUri: s3://bucket/0123456789abcdef0123456789abcdef, Timeout: 3}")
	for _, d := range sanitize.Compare(deployed, read("{Timeout: 10, CodeUri: src}")) {
		fmt.Println(d.Path, d.Old, "→", d.New)
	}
	// Output: [Resources Api Properties Timeout] 3 → 10
}
