package sync

import (
	"context"
	"errors"
	"time"

	"skiff/internal/artifact"
	"skiff/internal/deploy"
	"skiff/internal/project"
	"skiff/internal/state"
	"skiff/nested"
	"skiff/telemetry"
)

// deploy runs CloudFormation, which leaves pushed code alone where the template
// did not change. So it returns the decision on what is still to push.
func (r *round) deploy(ctx context.Context, d *decision, stored artifact.Listing) (*decision, error) {
	request, err := r.upload(ctx, d, stored)
	if err != nil {
		return nil, err
	}
	for _, why := range d.deploy {
		r.events.Emit(telemetry.Event{Type: telemetry.DeployReason, Reason: &why})
	}
	before := r.remote
	secrets := before.hashes(d.arguments)
	if !before.stack.Created() { // so that it is known as skiff's, however this ends
		request.Started = func(id string) {
			before.state.Bind(id, time.Time{})
			r.record(ctx, func(*state.Record) {})
		}
	}
	end := r.events.Start(telemetry.InfraSyncExecute, "")
	stack, err := r.stacks.Deploy(ctx, before.stack, request)
	if failure := (*deploy.Failure)(nil); errors.As(err, &failure) {
		failure.Locate = r.project.Locate
		if known := before.state.Record().Deploy; failure.Stack.Complete() { // it was rolled back, so what was known holds again
			known.Changed = failure.Stack.Changed
			before.state.Bind(failure.Stack.ID, known.Changed)
			r.record(ctx, func(record *state.Record) { record.Deploy = known })
		}
	}
	if end("", err); err != nil {
		return nil, err
	}
	r.result.Deployed, r.first, r.only = true, false, nil

	before.state.Bind(stack.ID, stack.Changed)
	r.cloud, r.remote = nil, &remote{
		stack: stack, deployed: nested.Read(ctx, r.stacks, stack.ID),
		account: before.account, folder: before.folder, state: before.state,
	}
	after, err := r.plan(ctx, d.flows)
	if err != nil {
		return nil, err
	}
	r.record(ctx, func(record *state.Record) {
		record.Deploy.Unseen, record.Deploy.Secrets = after.unseen, secrets
		if stack.Same(before.stack) {
			record.Deploy.Checked = time.Now().UTC()
		}
		after.remember(record)
	})
	return after, nil
}

// upload packages the project and sends what the deploy will read.
func (r *round) upload(ctx context.Context, d *decision, stored artifact.Listing) (deploy.Request, error) {
	o, folder := r.options, r.remote.folder
	request := deploy.Request{
		Name: o.StackName, Parameters: map[string]string{}, Tags: o.Tags, NotificationARNs: o.NotificationARNs,
		RoleARN: o.RoleARN, Capabilities: o.Capabilities, Express: o.Express,
	}
	for _, a := range d.arguments {
		if a.kept {
			request.Previous = append(request.Previous, a.Name)
		} else {
			request.Parameters[a.Name] = a.value
		}
		if a.NoEcho {
			request.Secrets = append(request.Secrets, a.value, a.Default.Scalar())
		}
	}
	keep, err := d.flows.Keep(ctx, r.cloud)
	if err != nil {
		return request, err
	}
	packager := project.Packager{Folder: folder, Repositories: o.Storage.ImageRepositories, Deployed: r.remote.deployed, Keep: keep, Rewrite: d.flows.Rewrite}
	root, uploads, err := packager.Package(d.flows.Assembly)
	if err != nil {
		return request, err
	}
	body, err := packager.Template(root, root.Name)
	if err != nil {
		return request, err
	}
	if body.Blob.Size <= deploy.MaxBody {
		request.Body = string(body.Blob.Data)
	} else {
		request.URL, uploads = folder.URL(body.Key), append(uploads, body)
	}
	return request, r.store.SendAll(ctx, stored, uploads)
}
