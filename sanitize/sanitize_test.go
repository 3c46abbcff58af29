package sanitize_test

import (
	"strings"
	"testing"

	"skiff/sanitize"
	"skiff/template"
)

func TestWhatIsSetAside(t *testing.T) {
	const md5 = "0123456789abcdef0123456789abcdef"
	for _, c := range []struct {
		kind, deployed, local string
		same                  bool
	}{
		{"Serverless::Function", "{CodeUri: s3://b/p/" + md5 + "}, Metadata: {SamResourceId: A}", "{CodeUri: src}", true},
		{"Serverless::Function", "{CodeUri: s3://b/" + md5 + md5 + "}", "{}", true},
		{"Serverless::Function", "{CodeUri: s3://b/mine.zip}", "{CodeUri: src}", false},
		{"Serverless::Function", "{CodeUri: s3://b/" + md5 + "}", "{CodeUri: s3://b/f" + md5[1:] + "}", false},
		{"Serverless::Function", "{InlineCode: a}", "{InlineCode: b}", false},
		{
			"Serverless::Function",
			"{PackageType: Image, ImageUri: 'r/app:a-0123456789ab-latest'}",
			"{PackageType: Image, ImageUri: ./a.tar}",
			true,
		},
		{
			"Serverless::Function",
			"{PackageType: Image, ImageUri: 'r/app:1'}",
			"{PackageType: Image, ImageUri: 'r/app:2'}",
			false,
		},
		{"Lambda::Function", "{Code: {S3Bucket: b, S3Key: " + md5 + ", S3ObjectVersion: v}}", "{Code: src}", true},
		{"Lambda::Function", "{Code: {ZipFile: a}}", "{Code: src}", false},
		{"Serverless::StateMachine", "{DefinitionUri: {Bucket: b, Key: " + md5 + "}}", "{DefinitionUri: m.json}", true},
		{"AppSync::GraphQLSchema", "{DefinitionS3Location: s3://b/" + md5 + "}", "{DefinitionS3Location: s.graphql}", false},
		{"CloudFormation::Stack", "{TemplateURL: https://s3.amazonaws.com/b/k}", "{TemplateURL: child.yaml}", true},
		{
			"Serverless::Application",
			"{Location: {ApplicationId: a, SemanticVersion: 1.0.0}}",
			"{Location: {ApplicationId: a, SemanticVersion: 1.0.1}}",
			false,
		},
		{"SQS::Queue", "{Name: !Ref A}", "{Name: A}", false},
		{"SQS::Queue", "{Count: 1}", "{Count: '1'}", false},
	} {
		read := func(properties string) *template.Template {
			parsed, err := template.Parse("t", []byte("Resources: {A: {Type: AWS::"+c.kind+", Properties: "+properties+"}}"))
			if err != nil {
				t.Fatal(err)
			}
			return parsed
		}
		if got := sanitize.Compare(read(c.deployed), read(c.local)); (len(got) == 0) != c.same {
			t.Errorf("%s: got %v", strings.Join([]string{c.kind, c.deployed, c.local}, " "), got)
		}
	}
}
