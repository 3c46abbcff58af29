package main_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"

	emr "github.com/aws/aws-sdk-go-v2/service/emrcontainers"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/rogpeppe/go-internal/testscript"

	"skiff/internal/artifact"
	"skiff/internal/sandbox"
)

func directCommands() map[string]command {
	ctx := context.Background()
	return map[string]command{
		// jobs [VARIABLE] prints each job template, oldest first, and puts the newest one's id in a variable.
		"jobs": func(ts *testscript.TestScript, _ bool, args []string) {
			reply, err := emr.NewFromConfig(accountOf(ts).cfg()).ListJobTemplates(ctx, &emr.ListJobTemplatesInput{})
			ts.Check(err)
			out := ts.Stdout()
			for _, t := range reply.Templates {
				data, err := json.Marshal(t.JobTemplateData)
				ts.Check(err)
				_, _ = fmt.Fprintf(out, "job %s %s %v %s\n", *t.Id, *t.Name, t.Tags, data)
				for _, variable := range args {
					ts.Setenv(variable, *t.Id)
				}
			}
		},
		// newjob NAME makes a job template as someone else would.
		"newjob": func(ts *testscript.TestScript, _ bool, args []string) {
			operation(emr.NewFromConfig(accountOf(ts).cfg()).CreateJobTemplate)(ts, `{"Name": "`+args[0]+`", "JobTemplateData": {
				"ExecutionRoleArn": "role", "ReleaseLabel": "emr-7.1", "JobDriver": {"SparkSqlJobDriver": {"EntryPoint": "q.sql"}}}}`)
		},
		// param NAME prints an SSM parameter's value.
		"param": func(ts *testscript.TestScript, neg bool, args []string) {
			reply, err := ssm.NewFromConfig(accountOf(ts).cfg()).GetParameter(ctx, &ssm.GetParameterInput{Name: &args[0], WithDecryption: new(true)})
			if (err != nil) != neg {
				ts.Fatalf("reading %s: %v", args[0], err)
			} else if err == nil {
				_, _ = fmt.Fprintln(ts.Stdout(), *reply.Parameter.Value)
			}
		},
		// dropparam NAME deletes an SSM parameter by hand.
		"dropparam": func(ts *testscript.TestScript, _ bool, args []string) {
			operation(ssm.NewFromConfig(accountOf(ts).cfg()).DeleteParameter)(ts, `{"Name": "`+args[0]+`"}`)
		},
		// crashafter ACTION refuses all that follows an action, but for the lease, until "deny".
		"crashafter": func(ts *testscript.TestScript, _ bool, args []string) {
			var crashed atomic.Bool
			accountOf(ts).Intercept(func(call sandbox.Call) sandbox.Fault {
				if call.Action == args[0] {
					crashed.Store(true)
				} else if crashed.Load() && !strings.Contains(call.Target, "lease") {
					return sandbox.Deny
				}
				return sandbox.None
			})
		},
		// lag LISTINGS says how many listings miss each later change of a job template.
		"lag": func(ts *testscript.TestScript, _ bool, args []string) {
			var listings int
			ts.Check(json.Unmarshal([]byte(args[0]), &listings))
			accountOf(ts).SetListLag(listings)
		},
		"loserecord": func(ts *testscript.TestScript, _ bool, _ []string) {
			key := "skiff/123456789012/us-east-1/" + stack + "/record.json"
			_, err := artifact.NewStore(accountOf(ts).cfg(), nil).S3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: new(bucket), Key: &key})
			ts.Check(err)
		},
	}
}
