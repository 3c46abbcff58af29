package builtin

import (
	"errors"
	"slices"
	"testing"

	"skiff/internal/direct"
	"skiff/internal/sandbox"
	"skiff/template"
)

// A sample is two sets of properties with the same name. The first sets all that it can.
type sample struct{ first, second string }

func samples() map[string]sample {
	return map[string]sample{
		"AWS::EMRContainers::JobTemplate": {
			first: `{Name: one, KmsKeyArn: key, Tags: {team: data, empty: ""}, JobTemplateData: {
				ExecutionRoleArn: role,
				ReleaseLabel: "${Release}",
				JobTags: {cost: 1},
				JobDriver: {SparkSubmitJobDriver: {EntryPoint: a.py, EntryPointArguments: [-n, 2], SparkSubmitParameters: -v}},
				ParameterConfiguration: {Release: {Type: STRING, DefaultValue: emr-7.1}},
				ConfigurationOverrides: {
					ApplicationConfiguration: [
						{Classification: spark-env, Configurations: [{Classification: export, Properties: {a.b: true}}]}],
					MonitoringConfiguration: {
						PersistentAppUI: ENABLED,
						S3MonitoringConfiguration: {LogUri: "s3://logs"},
						CloudWatchMonitoringConfiguration: {LogGroupName: group, LogStreamNamePrefix: etl}}}}}`,
			second: `{Name: one, Tags: {}, JobTemplateData: {
				ExecutionRoleArn: role,
				ReleaseLabel: emr-7.1,
				JobDriver: {SparkSqlJobDriver: {EntryPoint: q.sql, SparkSqlParameters: -v}}}}`,
		},
		"AWS::SSM::Parameter": {
			first: `{Name: /one, Value: 1, Type: StringList, Tier: Advanced,
				Description: first, AllowedPattern: '\d', DataType: integer, Tags: {a: b, c: d}}`,
			second: `{Name: /one, Value: two, Type: StringList, Tier: Advanced, DataType: text, Tags: {a: z}}`,
		},
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func normalized(t *testing.T, typeName, properties string) *template.Node {
	t.Helper()
	resources, parsed, err := parse(t, "{Type: "+typeName+", Properties: "+properties+"}")
	must(t, err)
	values, err := resources[0].Evaluate(template.Scope{Template: parsed})
	must(t, err)
	return values.Properties
}

// TestClients is the suite that every type with a Name and Tags passes.
func TestClients(t *testing.T) {
	for name, definition := range Types() {
		if definition.NewClient == nil {
			continue
		}
		t.Run(name, func(t *testing.T) {
			first := normalized(t, name, samples()[name].first)
			second := normalized(t, name, samples()[name].second)
			testClient(t, definition, first, second)
		})
	}
}

func testClient(t *testing.T, definition direct.Type, first, second *template.Node) {
	ctx := t.Context()
	cloud, err := sandbox.Open("")
	must(t, err)
	t.Cleanup(func() { must(t, cloud.Close()) })
	client := definition.NewClient(cloud.Config(""), nil)
	owner := direct.Owner{Stack: "app", Resource: "R", Retain: true}

	checkReadsBack := func(made *direct.Instance, wanted *template.Node) {
		t.Helper()
		found, err := client.Find(ctx, made.Name())
		must(t, err)
		if len(found) != 1 {
			t.Fatalf("found %d instances, want 1", len(found))
		}
		read, err := client.Read(ctx, made.ID)
		must(t, err)
		for _, got := range []*direct.Instance{read, found[0]} {
			changed := direct.Changes(got.Properties, wanted)
			if changed != nil || got.ID != made.ID || got.Owner != owner {
				t.Errorf("read %s of %v, with changes at %q", got.ID, got.Owner, changed)
			}
		}
		for _, attribute := range definition.Attributes {
			if got := read.Attributes[attribute]; got == "" || got != made.Attributes[attribute] {
				t.Errorf("%s reads as %q, and was given as %q", attribute, got, made.Attributes[attribute])
			}
		}
	}

	made, err := client.Create(ctx, owner.Tag(first), "token")
	must(t, err)
	_, err = client.Create(ctx, owner.Tag(first), "token")
	if err != nil && !definition.NameIsID {
		t.Errorf("a repeated create failed: %v", err)
	}
	checkReadsBack(made, first)

	if definition.DataSource {
		peeked, err := client.(direct.Peeker).Peek(ctx, made.ID)
		must(t, err)
		if peeked.Attributes["Arn"] != made.Attributes["Arn"] {
			t.Errorf("peeked at %v, want %v", peeked.Attributes, made.Attributes)
		}
	}
	if !slices.Contains(definition.Immutable, "") {
		made, err = client.(direct.Updater).Update(ctx, made, second, "")
		must(t, err)
		checkReadsBack(made, second)
	}

	must(t, client.Delete(ctx, made, ""))
	must(t, client.Delete(ctx, made, ""))
	read, readErr := client.Read(ctx, made.ID)
	found, findErr := client.Find(ctx, made.Name())
	must(t, errors.Join(readErr, findErr))
	if read != nil || found != nil {
		t.Errorf("after a delete, read %v and found %v", read, found)
	}

	made, err = client.Create(ctx, owner.Tag(second), "another")
	must(t, err)
	checkReadsBack(made, second)
}
