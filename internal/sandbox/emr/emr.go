// Package emr is the sandbox's EMR on EKS, which has only job templates.
package emr

import (
	"cmp"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/emrcontainers"
	"github.com/aws/aws-sdk-go-v2/service/emrcontainers/schemas"
	"github.com/aws/aws-sdk-go-v2/service/emrcontainers/types"

	"skiff/internal/sandbox/wire"
)

// Service returns the service's routes.
func Service() wire.Service {
	return wire.Service{
		Name:     "emr-containers",
		Protocol: wire.RESTJSON,
		Router: wire.Operations{
			wire.On(schemas.CreateJobTemplate, createJobTemplate),
			wire.On(schemas.DescribeJobTemplate, describeJobTemplate),
			wire.On(schemas.DeleteJobTemplate, deleteJobTemplate),
			wire.On(schemas.ListJobTemplates, listJobTemplates),
		},
	}
}

type jobTemplate struct {
	Template types.JobTemplate
	Token    string
	Deleted  bool
	Lag      int `json:"Unseen"` // counts down with each listing; at 0 they show the last change
}

func jobTemplates(r *wire.Region) *[]*jobTemplate {
	return wire.Regional[[]*jobTemplate](r, "JobTemplates")
}

func listLag(a *wire.Account) *int { return wire.Global[int](a, "ListLag") }

// SetListLag sets how many listings miss each later creation or deletion.
func SetListLag(a *wire.Account, listings int) { *listLag(a) = listings }

// find returns nil for a template that does not exist.
func find(r *wire.Region, id string) *jobTemplate {
	for _, j := range *jobTemplates(r) {
		if *j.Template.Id == id && !j.Deleted {
			return j
		}
	}
	return nil
}

// createJobTemplate answers a token that it has seen with the same id, even if
// that template has been deleted since.
func createJobTemplate(r *wire.Region, in *sdk.CreateJobTemplateInput) (*sdk.CreateJobTemplateOutput, error) {
	all := jobTemplates(r)
	token := wire.Value(in.ClientToken)
	for _, j := range *all {
		if j.Token == token {
			return created(j.Template), nil
		}
	}
	if name := wire.Value(in.Name); name == "" || len(name) > 64 {
		return nil, wire.BadRequest("ValidationException", "name must have from 1 to 64 characters")
	}
	id := wire.RandomID(25)
	t := types.JobTemplate{
		Id:              &id,
		Arn:             new(r.ARN("emr-containers", "/jobtemplates/"+id)),
		CreatedAt:       new(time.Now()),
		CreatedBy:       new(wire.CallerARN),
		Name:            in.Name,
		JobTemplateData: in.JobTemplateData,
		KmsKeyArn:       in.KmsKeyArn,
		Tags:            in.Tags,
	}
	*all = append(*all, &jobTemplate{Template: t, Token: token, Lag: *listLag(r.Account) + 1})
	return created(t), nil
}

func created(t types.JobTemplate) *sdk.CreateJobTemplateOutput {
	return &sdk.CreateJobTemplateOutput{Id: t.Id, Arn: t.Arn, Name: t.Name, CreatedAt: t.CreatedAt}
}

func describeJobTemplate(r *wire.Region, in *sdk.DescribeJobTemplateInput) (*sdk.DescribeJobTemplateOutput, error) {
	j := find(r, *in.Id)
	if j == nil {
		return nil, wire.BadRequest("ResourceNotFoundException", "Job template %s does not exist.", *in.Id)
	}
	return &sdk.DescribeJobTemplateOutput{JobTemplate: &j.Template}, nil
}

func deleteJobTemplate(r *wire.Region, in *sdk.DeleteJobTemplateInput) (*sdk.DeleteJobTemplateOutput, error) {
	j := find(r, *in.Id)
	if j == nil {
		return nil, wire.BadRequest("ValidationException", "Job template %s does not exist.", *in.Id)
	}
	j.Deleted = true
	j.Lag = *listLag(r.Account) + 1
	return &sdk.DeleteJobTemplateOutput{Id: in.Id}, nil
}

func listJobTemplates(r *wire.Region, in *sdk.ListJobTemplatesInput) (*sdk.ListJobTemplatesOutput, error) {
	var listed []types.JobTemplate
	for _, j := range *jobTemplates(r) {
		if in.NextToken == nil && j.Lag > 0 {
			j.Lag--
			r.Account.Changed = true
		}
		shown := !j.Deleted
		if j.Lag > 0 {
			shown = !shown
		}
		if shown {
			listed = append(listed, j.Template)
		}
	}
	listed, next := wire.Page(listed, in.NextToken, int(cmp.Or(wire.Value(in.MaxResults), 50)))
	return &sdk.ListJobTemplatesOutput{Templates: listed, NextToken: next}, nil
}
