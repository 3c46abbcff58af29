package main_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	emr "github.com/aws/aws-sdk-go-v2/service/emrcontainers"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/rogpeppe/go-internal/testscript"
)

// jobs [VARIABLE] prints each job template, oldest first, and puts the newest one's id in a variable.
func printJobs(ts *testscript.TestScript, _ bool, args []string) {
	client := emr.NewFromConfig(accountOf(ts).cfg())
	reply, err := client.ListJobTemplates(context.Background(), &emr.ListJobTemplatesInput{})
	ts.Check(err)
	out := ts.Stdout()
	for _, t := range reply.Templates {
		data, err := json.Marshal(t.JobTemplateData)
		ts.Check(err)
		fmt.Fprintf(out, "job %s %s %v %s\n", *t.Id, *t.Name, t.Tags, data)
		for _, variable := range args {
			ts.Setenv(variable, *t.Id)
		}
	}
}

// newjob NAME makes a job template as someone else would.
func createJob(ts *testscript.TestScript, _ bool, args []string) {
	create := operation(emr.NewFromConfig(accountOf(ts).cfg()).CreateJobTemplate)
	create(ts, `{"Name": "`+args[0]+`", "JobTemplateData": {
		"ExecutionRoleArn": "role",
		"ReleaseLabel": "emr-7.1",
		"JobDriver": {"SparkSqlJobDriver": {"EntryPoint": "q.sql"}}
	}}`)
}

// param NAME prints an SSM parameter's value.
func printParameter(ts *testscript.TestScript, neg bool, args []string) {
	input := &ssm.GetParameterInput{Name: &args[0], WithDecryption: new(true)}
	reply, err := ssm.NewFromConfig(accountOf(ts).cfg()).GetParameter(context.Background(), input)
	if failed := err != nil; failed != neg {
		ts.Fatalf("reading %s: %v", args[0], err)
	}
	if err == nil {
		fmt.Fprintln(ts.Stdout(), *reply.Parameter.Value)
	}
}

// dropparam NAME deletes an SSM parameter by hand.
func deleteParameter(ts *testscript.TestScript, _ bool, args []string) {
	remove := operation(ssm.NewFromConfig(accountOf(ts).cfg()).DeleteParameter)
	remove(ts, `{"Name": "`+args[0]+`"}`)
}

// lag LISTINGS says how many listings miss each later change of a job template.
func setListLag(ts *testscript.TestScript, _ bool, args []string) {
	listings, err := strconv.Atoi(args[0])
	ts.Check(err)
	accountOf(ts).SetListLag(listings)
}
