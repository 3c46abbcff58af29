package sync

import (
	"context"
	"errors"
	"slices"
	"time"

	"skiff/internal/artifact"
	"skiff/internal/deploy"
	"skiff/internal/packager"
	"skiff/internal/plan"
	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/internal/workspace"
	"skiff/telemetry"
	"skiff/template"
)

// deploy runs CloudFormation, which leaves pushed code alone where the template
// did not change. So the round goes on, to plan what is still to push.
func (r *round) deploy(ctx context.Context, abort context.CancelCauseFunc, p *plan.Plan) error {
	tree := r.findings.Tree
	request, uploads, err := r.request(p)
	if err != nil {
		return r.pushDespite(ctx, abort, err)
	}
	listing, _ := r.listing()
	needed := append(uploaded(tree, listing.Missing(uploads)), sent(p.Prepare)...)
	if built, err := r.build(ctx, needed); built || err != nil {
		return err
	}
	r.tell(p)
	if ready, err := r.review(ctx, abort, p); !ready {
		return err
	}
	if err := r.prepareDeploy(ctx, p); err != nil {
		return err
	}
	if record := r.view.record; !tree.Stack.Created() { // so that it is known as skiff's, however this ends
		request.Started = func(id string) {
			record.Bind(state.Binding{StackID: id})
			_ = record.Update(ctx, func(r *state.Record) { r.Incomplete = false }) // the end of the round tries again
		}
	}
	read := r.afterDeployReader(ctx)
	request.Ending = func(now *deploy.Stack) { read(now) }
	var deployed *deploy.Stack
	r.inBackground(p.Keys, func() {
		err = r.send(ctx, tree, listing, uploads)
		if err == nil && !r.appWatch().MayDeploy() {
			err = errSuperseded
		}
		if err == nil {
			err = r.publish(ctx, &request)
		}
		if err == nil {
			deployed, err = r.update(ctx, tree.Stack, request, p.Deploy)
		}
	})
	if failure, failed := errors.AsType[*deploy.Failure](err); failed && failure.Stack.Complete() {
		return r.recover(ctx, abort, failure, read(failure.Stack))
	} else if err != nil {
		return r.pushDespite(ctx, abort, err)
	}
	r.sent = state.Deploy{Sent: true, Role: request.RoleARN, Secrets: tree.Hashes(), Values: tree.Digests()}
	if deployed.Same(tree.Stack) {
		r.sent.Checked = time.Now().UTC()
	}
	r.result.Deployed = true
	r.applyPolicy = false
	r.follow(read(deployed), plan.AfterDeploy)
	return nil
}

// send uploads what a deploy needs, and first makes the repositories that it is to make.
func (e *engine) send(ctx context.Context, t *stack.Tree, listing artifact.Listing, uploads []artifact.Upload) error {
	if e.options.Storage.ResolveImageRepositories {
		if err := e.companion(t.Account).Provide(ctx, t.Folder, uploads); err != nil {
			return err
		}
	}
	return e.store.SendAll(ctx, listing, uploads)
}

// prepareDeploy clears away what skiff has left that CloudFormation would fail on, or would not notice.
func (r *round) prepareDeploy(ctx context.Context, p *plan.Plan) error {
	if err := r.undoSwaps(ctx, p.Undo); err != nil {
		return err
	}
	r.noteHandovers(ctx)
	_, err := r.runner().Run(ctx, p.Prepare)
	return err
}

// noteHandovers has a later sync look for the policies that the deploy may delete, should this one not get to.
func (r *round) noteHandovers(ctx context.Context) {
	if !r.findings.Tree.Stack.Created() {
		return
	}
	handovers := r.findings.Handovers(r.flows)
	if len(handovers) == 0 {
		return
	}
	err := r.view.record.Update(ctx, func(record *state.Record) {
		for path, names := range handovers {
			record.Edit(path, state.HandOver(names))
		}
	})
	if err != nil {
		r.events.Warnf("a policy passes between resources, and no later sync will know if this deploy loses it: %v", err)
	}
}

// update runs the stack's operation, and says why.
func (r *round) update(
	ctx context.Context, from *deploy.Stack, request deploy.Request, why []telemetry.Reason,
) (*deploy.Stack, error) {
	for _, reason := range why {
		r.events.Emit(telemetry.Event{Type: telemetry.DeployReason, Reason: &reason})
	}
	end := r.events.Start(telemetry.InfraSyncExecute, "")
	deployed, err := r.stacks.Deploy(ctx, from, request)
	if failure, failed := errors.AsType[*deploy.Failure](err); failed {
		failure.Locate = r.project.Locate
	}
	end("", err)
	return deployed, err
}

// request packages the project, and returns the deploy with all that it will read.
func (r *round) request(p *plan.Plan) (deploy.Request, []artifact.Upload, error) {
	o := r.options
	tree := r.findings.Tree
	request := deploy.Request{
		Name:             o.StackName,
		Parameters:       map[string]string{},
		Tags:             o.Tags,
		NotificationARNs: o.NotificationARNs,
		RoleARN:          o.RoleARN,
		Capabilities:     o.Capabilities,
		Express:          o.Express,
		DisableRollback:  o.DisableRollback,
	}
	for _, a := range tree.Arguments {
		if a.Kept {
			request.Previous = append(request.Previous, a.Name)
		} else {
			request.Parameters[a.Name] = a.Text
		}
		if a.NoEcho {
			request.Secrets = append(request.Secrets, a.Text, a.Default.Scalar())
		}
	}
	pack := packager.Packager{
		Folder:       tree.Folder,
		Repositories: o.Storage.ImageRepositories,
		Deployed:     tree.Deployed,
		Keys:         p.Keys,
	}
	if o.Storage.ResolveImageRepositories {
		pack.Repositories = r.companion(tree.Account).Complete(pack.Repositories, tree.Assembly)
	}
	root, uploads, err := pack.Package(touched(r.assemble(), p.Touch))
	if err != nil {
		return request, nil, err
	}
	body, err := pack.Template(root, root.Name)
	if body.Blob.Size <= deploy.MaxBody || r.project.CDK.TemplateAsset() != nil { // publish may yet move it
		request.Body = string(body.Blob.Data)
		return request, uploads, err
	}
	request.URL = tree.Folder.URL(body.Key)
	return request, append(uploads, body), err
}

// touched marks some resources with the time, since CloudFormation reads a
// dynamic reference again only in a resource that has changed.
func touched(a *workspace.Assembly, resources []*stack.Resource) *workspace.Assembly {
	now := template.NewString(time.Now().UTC().Format(time.RFC3339Nano))
	for s := range a.Root.All() {
		for _, resource := range resources {
			if resource.Stack.Path == s.Path && resource.Written.ID != "" {
				s.Template = s.Template.With(now, "Resources", resource.Written.ID, "Metadata", "SkiffResolved")
			}
		}
	}
	return a
}

// uploaded returns the artifacts whose content some uploads send.
func uploaded(tree *stack.Tree, uploads []artifact.Upload) []*workspace.Artifact {
	return slices.DeleteFunc(slices.Clone(tree.Artifacts), func(a *workspace.Artifact) bool {
		return !slices.ContainsFunc(uploads, func(u artifact.Upload) bool { return u.Blob.Digest == a.Blob.Digest })
	})
}
