package sandbox

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	emr "github.com/aws/aws-sdk-go-v2/service/emrcontainers"
	"github.com/aws/aws-sdk-go-v2/service/emrcontainers/schemas"
	"github.com/aws/aws-sdk-go-v2/service/emrcontainers/types"
)

type jobTemplate struct {
	Template types.JobTemplate
	Token    string
	Deleted  bool
	Unseen   int // counts down with each listing; at 0 they show the last change
}

func jobTemplateService() service {
	return newService(restJSON,
		on(schemas.CreateJobTemplate, (*region).createJobTemplate),
		on(schemas.DescribeJobTemplate, (*region).describeJobTemplate),
		on(schemas.DeleteJobTemplate, (*region).deleteJobTemplate),
		on(schemas.ListJobTemplates, (*region).listJobTemplates),
	)
}

// createJobTemplate answers a token that it has seen with the same id, even if
// that template has been deleted since.
func (r *region) createJobTemplate(in *emr.CreateJobTemplateInput) (*emr.CreateJobTemplateOutput, error) {
	i := slices.IndexFunc(r.JobTemplates, func(j *jobTemplate) bool { return j.Token == value(in.ClientToken) })
	if i < 0 {
		if name := value(in.Name); name == "" || len(name) > 64 {
			return nil, refuse(http.StatusBadRequest, "ValidationException", "name must have from 1 to 64 characters")
		}
		id := randomID(25)
		i = len(r.JobTemplates)
		r.JobTemplates = append(r.JobTemplates, &jobTemplate{Token: value(in.ClientToken), Unseen: r.account.ListLag + 1, Template: types.JobTemplate{
			Id: &id, Arn: new(r.arn("emr-containers", "/jobtemplates/"+id)), CreatedAt: new(time.Now()), CreatedBy: new(callerARN),
			Name: in.Name, JobTemplateData: in.JobTemplateData, KmsKeyArn: in.KmsKeyArn, Tags: in.Tags,
		}})
	}
	t := r.JobTemplates[i].Template
	return &emr.CreateJobTemplateOutput{Id: t.Id, Arn: t.Arn, Name: t.Name, CreatedAt: t.CreatedAt}, nil
}

func (r *region) jobTemplate(id *string, absentCode string) (*jobTemplate, error) {
	for _, j := range r.JobTemplates {
		if *j.Template.Id == *id && !j.Deleted {
			return j, nil
		}
	}
	return nil, refuse(http.StatusBadRequest, absentCode, "Job template %s does not exist.", *id)
}

func (r *region) describeJobTemplate(in *emr.DescribeJobTemplateInput) (*emr.DescribeJobTemplateOutput, error) {
	j, err := r.jobTemplate(in.Id, "ResourceNotFoundException")
	return &emr.DescribeJobTemplateOutput{JobTemplate: new(value(j).Template)}, err
}

func (r *region) deleteJobTemplate(in *emr.DeleteJobTemplateInput) (*emr.DeleteJobTemplateOutput, error) {
	j, err := r.jobTemplate(in.Id, "ValidationException")
	if err == nil {
		j.Deleted, j.Unseen = true, r.account.ListLag+1
	}
	return &emr.DeleteJobTemplateOutput{Id: in.Id}, err
}

func (r *region) listJobTemplates(in *emr.ListJobTemplatesInput) (*emr.ListJobTemplatesOutput, error) {
	out := &emr.ListJobTemplatesOutput{}
	for _, j := range r.JobTemplates {
		if in.NextToken == nil && j.Unseen > 0 {
			j.Unseen--
			r.account.changed = true
		}
		if stale := j.Unseen > 0; stale == j.Deleted {
			out.Templates = append(out.Templates, j.Template)
		}
	}
	out.Templates, out.NextToken = page(out.Templates, in.NextToken, int(cmp.Or(value(in.MaxResults), 50)))
	return out, nil
}
