package sandbox_test

import (
	"testing"

	emr "github.com/aws/aws-sdk-go-v2/service/emrcontainers"
	"github.com/aws/aws-sdk-go-v2/service/emrcontainers/types"
)

func TestJobTemplateListLags(t *testing.T) {
	f := open(t, "")
	f.SetListLag(1)
	ctx := t.Context()
	client := emr.NewFromConfig(f.config)
	listed := func() int { return len(must(client.ListJobTemplates(ctx, nil)).Templates) }
	data := &types.JobTemplateData{
		ExecutionRoleArn: new("role"),
		ReleaseLabel:     new("7"),
		JobDriver:        &types.JobDriver{SparkSqlJobDriver: &types.SparkSqlJobDriver{EntryPoint: new("${E}")}},
	}
	in := &emr.CreateJobTemplateInput{Name: new("etl"), ClientToken: new("t"), JobTemplateData: data}
	id := must(client.CreateJobTemplate(ctx, in)).Id
	equal(f, must(client.CreateJobTemplate(ctx, in)).Id, id)
	equal(f, []int{listed(), listed()}, []int{0, 1})
	described := must(client.DescribeJobTemplate(ctx, &emr.DescribeJobTemplateInput{Id: id})).JobTemplate
	equal(f, *described.JobTemplateData.JobDriver.SparkSqlJobDriver.EntryPoint, "${E}")
	must(client.DeleteJobTemplate(ctx, &emr.DeleteJobTemplateInput{Id: id}))
	equal(f, []int{listed(), listed()}, []int{1, 0})
	f.contains(refusal(client.DeleteJobTemplate(ctx, &emr.DeleteJobTemplateInput{Id: id})), "ValidationException")
}
