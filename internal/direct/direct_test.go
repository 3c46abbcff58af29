package direct

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"skiff/internal/sandbox"
	"skiff/template"
)

// samples has two sets of properties for each type. The first sets all that it
// can, and the second has the same name.
func samples() map[string][2]string {
	return map[string][2]string{
		"AWS::EMRContainers::JobTemplate": {
			`{Name: one, KmsKeyArn: key, Tags: {team: data, empty: ""}, JobTemplateData: {
				ExecutionRoleArn: role, ReleaseLabel: "${Release}", JobTags: {cost: 1},
				JobDriver: {SparkSubmitJobDriver: {EntryPoint: a.py, EntryPointArguments: [-n, 2], SparkSubmitParameters: -v}},
				ParameterConfiguration: {Release: {Type: STRING, DefaultValue: emr-7.1}},
				ConfigurationOverrides: {
					ApplicationConfiguration: [{Classification: spark-env, Configurations: [{Classification: export, Properties: {a.b: true}}]}],
					MonitoringConfiguration: {PersistentAppUI: ENABLED, S3MonitoringConfiguration: {LogUri: "s3://logs"},
						CloudWatchMonitoringConfiguration: {LogGroupName: group, LogStreamNamePrefix: etl}}}}}`,
			`{Name: one, Tags: {}, JobTemplateData: {ExecutionRoleArn: role, ReleaseLabel: emr-7.1, JobDriver: {SparkSqlJobDriver: {EntryPoint: q.sql, SparkSqlParameters: -v}}}}`,
		},
		"AWS::SSM::Parameter": {
			`{Name: /one, Value: 1, Type: StringList, Tier: Advanced, Description: first, AllowedPattern: '\d', DataType: integer, Tags: {a: b, c: d}}`,
			`{Name: /one, Value: two, Type: StringList, Tier: Advanced, DataType: text, Tags: {a: z}}`,
		},
	}
}

func parse(t *testing.T, entry string) ([]Resource, *template.Template, error) {
	t.Helper()
	text := "Resources: {Db: {Type: AWS::RDS::DBInstance}}\nMetadata:\n  R: " + strings.NewReplacer("\n", " ", "\t", "").Replace(entry)
	parsed, err := template.Parse("t.yaml", []byte(text))
	must(t, err)
	resources, err := Parse(parsed, parsed.Root.Get("Metadata"))
	return resources, parsed, err
}

func canonical(t *testing.T, kind, properties string) *template.Node {
	t.Helper()
	resources, parsed, err := parse(t, "{Type: "+kind+", Properties: "+properties+"}")
	must(t, err)
	values, err := resources[0].Evaluate(template.Scope{Template: parsed})
	must(t, err)
	return values.Properties
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openCloud(t *testing.T) *sandbox.Cloud {
	cloud, err := sandbox.Open("")
	must(t, err)
	t.Cleanup(func() { must(t, cloud.Close()) })
	return cloud
}

// TestTypes is the suite that every type passes.
func TestTypes(t *testing.T) {
	for name, kind := range Types() {
		t.Run(name, func(t *testing.T) {
			ctx, client, owner := t.Context(), kind.Client(openCloud(t).Config("")), Owner{"app", "R", true}
			first, second := canonical(t, name, samples()[name][0]), canonical(t, name, samples()[name][1])
			readsBack := func(made *Instance, wanted *template.Node) {
				t.Helper()
				found, err := client.Find(ctx, made.Name())
				if must(t, err); len(found) != 1 {
					t.Fatalf("found %d instances, want 1", len(found))
				}
				read, err := client.Read(ctx, made.ID)
				must(t, err)
				for _, got := range []*Instance{read, found[0]} {
					if changed := Changes(got.Properties, wanted); changed != nil || got.ID != made.ID || got.Owner != owner {
						t.Errorf("read %s of %v, with changes at %q", got.ID, got.Owner, changed)
					}
				}
				for _, attribute := range kind.attributes {
					if got := read.Attributes[attribute]; got == "" || got != made.Attributes[attribute] {
						t.Errorf("%s reads as %q, and was given as %q", attribute, got, made.Attributes[attribute])
					}
				}
			}

			made, err := client.Create(ctx, owner.Tag(first), "token")
			must(t, err)
			if _, err := client.Create(ctx, owner.Tag(first), "token"); err != nil && !kind.NameIsID {
				t.Errorf("a repeated create failed: %v", err)
			}
			readsBack(made, first)
			if source, ok := client.(Source); ok {
				peeked, err := source.Peek(ctx, made.ID)
				if must(t, err); peeked.Attributes["Arn"] != made.Attributes["Arn"] {
					t.Errorf("peeked at %v, want %v", peeked.Attributes, made.Attributes)
				}
			}
			if !slices.Contains(kind.immutable, "") {
				made, err = client.(Updater).Update(ctx, made, second)
				must(t, err)
				readsBack(made, second)
			}

			must(t, client.Delete(ctx, made))
			must(t, client.Delete(ctx, made))
			read, readErr := client.Read(ctx, made.ID)
			found, findErr := client.Find(ctx, made.Name())
			if must(t, errors.Join(readErr, findErr)); read != nil || found != nil {
				t.Errorf("after a delete, read %v and found %v", read, found)
			}

			made, err = client.Create(ctx, owner.Tag(second), "another")
			must(t, err)
			readsBack(made, second)
		})
	}
}

func TestLaggingList(t *testing.T) {
	const kind = "AWS::EMRContainers::JobTemplate"
	for lag, fails := range map[int]bool{0: false, 10: false, 11: true} {
		cloud := openCloud(t)
		cloud.SetListLag(lag)
		synctest.Test(t, func(t *testing.T) {
			cfg := cloud.Config("")
			// An idle connection would stop the fake clock.
			cfg.HTTPClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
			client, began := jobTemplateType().Client(cfg), time.Now()
			made, err := client.Create(t.Context(), canonical(t, kind, samples()[kind][1]), "token")
			for operation, err := range map[string]error{"create": err, "delete": client.Delete(t.Context(), made)} {
				var late *ConsistencyError
				if errors.As(err, &late) != fails || !fails && err != nil || fails && *late != (ConsistencyError{made.ID, "one", operation}) {
					t.Errorf("with a lag of %d, %s gave %v", lag, operation, err)
				}
			}
			if waited, want := time.Since(began), 2*3*time.Second*time.Duration(min(lag, 10)); waited != want {
				t.Errorf("with a lag of %d, the fake clock moved %s, want %s", lag, waited, want)
			}
		})
	}
}

func TestParseRefuses(t *testing.T) {
	const (
		parameter = "{Type: AWS::SSM::Parameter, "
		job       = "{Type: AWS::EMRContainers::JobTemplate, "
		data      = job + "Properties: {JobTemplateData: "
	)
	for entry, want := range map[string]string{
		parameter + "}":                                              "Value is missing",
		parameter + "Properties: []}":                                "Properties must be a map",
		parameter + "Properties: {Value: [a]}}":                      "Value must be text",
		parameter + "Properties: {Value: !Sub '${Day}'}}":            "write ${!Day}",
		parameter + "Properties: {Value: !ImportValue x}}":           "only CloudFormation can evaluate",
		parameter + "Properties: {Value: !GetAtt Db.Endpoint}}":      "only CloudFormation knows",
		parameter + "Properties: {Value: !GetAtt R.Size}}":           "R has no attribute Size",
		parameter + "Properties: {Value: !Ref R}}":                   "cycle: R → R",
		parameter + "Properties: {Tags: {'skiff:stack': a}}}":        "are skiff's",
		parameter + "Read: a, Import: a}":                            "Import has no meaning here",
		parameter + "Read: ''}":                                      "Read is empty",
		parameter + "DeletionPolicy: Snapshot}":                      "must be Delete or Retain",
		parameter + "Condition: Prod}":                               "Condition must name",
		parameter + "ReplaceOnChanges: [Value.Size]}":                `no property "Value.Size"`,
		job + "Read: abc}":                                           "cannot be a data source",
		job + "Properties: {Name: " + strings.Repeat("n", 65) + "}}": "Name must be 1 to 64",

		data + "{JobDriver: {SparkSqlJobDriver: {EntryPoint: a}, SparkSubmitJobDriver: {EntryPoint: b}}}}}": "JobDriver takes only one of",
		data + "{ConfigurationOverrides: {ApplicationConfiguration: [{Configurations: [{}]}]}}}}":           "ApplicationConfiguration.0.Configurations.0.Classification is missing",
	} {
		if _, _, err := parse(t, entry); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "t.yaml:3: ") {
			t.Errorf("%s gave %v, want %q on line 3", entry, err, want)
		}
	}
}

func TestGeneratedNamesFitAndDiffer(t *testing.T) {
	long := strings.Repeat("s", 128)
	if a, b := (Owner{Stack: long, Resource: "A"}).Name(), (Owner{Stack: long, Resource: "B"}).Name(); a == b || len(a) > 64 {
		t.Errorf("got %s and %s", a, b)
	}
}
