package builtin

import (
	"strings"
	"testing"

	"skiff/internal/direct"
	"skiff/template"
)

// parse reads a block whose one entry, R, is on line 3.
func parse(t *testing.T, entry string) ([]direct.Resource, *template.Template, error) {
	t.Helper()
	oneLine := strings.NewReplacer("\n", " ", "\t", "").Replace(entry)
	text := "Resources: {Db: {Type: AWS::RDS::DBInstance}}\nBlock:\n  R: " + oneLine
	parsed, err := template.Parse("t.yaml", []byte(text))
	must(t, err)
	resources, err := direct.Parse(parsed, parsed.Root.Get("Block"), Types())
	return resources, parsed, err
}

func TestParseRefuses(t *testing.T) {
	const (
		parameter = "{Type: AWS::SSM::Parameter, "
		job       = "{Type: AWS::EMRContainers::JobTemplate, "
		data      = job + "Properties: {JobTemplateData: "
	)
	tests := []struct{ entry, want string }{
		{parameter + "}", "Value is missing"},
		{parameter + "Properties: []}", "Properties must be a map"},
		{parameter + "Properties: {Value: [a]}}", "Value must be text"},
		{parameter + "Properties: {Value: a, Tags: a}}", "Tags must be a map"},
		{parameter + "Properties: {Value: a, Tier: hunter2}}", "Tier must be one of Standard, Advanced"},
		{parameter + "Properties: {Value: a, Name: hunter2!}}", "Name must be letters"},
		{parameter + "Properties: {Value: !Sub '${Day}'}}", "write ${!Day}"},
		{parameter + "Properties: {Value: !ImportValue x}}", "only CloudFormation can evaluate"},
		{parameter + "Properties: {Value: !GetAtt Db.Endpoint}}", "only CloudFormation knows"},
		{parameter + "Properties: {Value: !GetAtt R.Size}}", "R has no attribute Size"},
		{parameter + "Properties: {Value: !Ref R}}", "cycle: R → R"},
		{parameter + "Properties: {Tags: {'skiff:stack': a}}}", "are skiff's"},
		{parameter + "Read: a, Import: a}", "Import has no meaning here"},
		{parameter + "Read: ''}", "Read is empty"},
		{parameter + "DeletionPolicy: Snapshot}", "must be Delete or Retain"},
		{parameter + "Condition: Prod}", "Condition must name"},
		{parameter + "ReplaceOnChanges: [Value.Size]}", `no property "Value.Size"`},
		{job + "Read: abc}", "cannot be a data source"},
		{job + "Properties: {Name: " + strings.Repeat("n", 65) + "}}", "Name must be 1 to 64"},
		{
			data + "{JobDriver: {SparkSqlJobDriver: {EntryPoint: a}, SparkSubmitJobDriver: {EntryPoint: b}}}}}",
			"JobDriver takes only one of",
		},
		{
			data + "{ConfigurationOverrides: {ApplicationConfiguration: [{Configurations: [{}]}]}}}}",
			"ApplicationConfiguration.0.Configurations.0.Classification is missing",
		},
	}
	for _, test := range tests {
		_, _, err := parse(t, test.entry)
		if err == nil {
			t.Errorf("%s passed, want %q", test.entry, test.want)
			continue
		}
		got := err.Error()
		if !strings.Contains(got, test.want) || !strings.HasPrefix(got, "t.yaml:3: ") {
			t.Errorf("%s gave %q, want %q on line 3", test.entry, got, test.want)
		}
		if strings.Contains(got, "hunter2") {
			t.Errorf("%q quotes a value", got)
		}
	}
}

// A create's client token is a digest of this text, so a retry by another release needs the same order.
func TestNormalizedForm(t *testing.T) {
	const (
		written = `{Tags: {b: "", a: 1}, Type: String, Description: "", Value: true, Name: n}`
		want    = `{"Name":"n","Value":"true","Tags":{"b":"","a":"1"}}`
	)
	if got := normalized(t, "AWS::SSM::Parameter", written).String(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
