package sync

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"skiff/internal/artifact"
	"skiff/internal/awsclient"
	"skiff/internal/blob"
	"skiff/internal/deploy"
	"skiff/internal/plan"
	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/nested"
	"skiff/template"
)

// processed has templates as CloudFormation's transforms made them, by their
// stacks' paths. Those of the local templates are kept in the stack's folder
// under their digest, since a change set takes AWS 6 to 15 s.
type processed struct {
	Version   int               `json:"version"`
	Templates map[string]string `json:"templates"`
}

const processedVersion = 1

// A cachedExpansion is the last one that a round made, and what it was made of.
type cachedExpansion struct {
	deployed state.Binding
	wanted   blob.Digest
	*stack.Expansion
}

// expand gives the round the processed templates, and reports whether it could without a change set.
func (r *round) expand(ctx context.Context, p *plan.Plan) bool {
	tree := r.findings.Tree
	if last := r.lastExpansion; last.deployed == tree.Binding() && last.wanted == inputDigest(tree) {
		r.expansion = last.Expansion
		return true
	}
	var wanted processed
	if p.Edited {
		data, err := r.store.Fetch(ctx, processedObject(tree))
		if err != nil || json.Unmarshal(data, &wanted) != nil || wanted.Version != processedVersion {
			return false
		}
	}
	deployed, err := r.readProcessed(ctx, tree)
	if !p.Edited {
		wanted.Templates = deployed
	}
	r.setExpansion(deployed, wanted.Templates, err)
	return true
}

// expandByChangeSet is expand for templates that no change set has shown yet.
func (r *round) expandByChangeSet(ctx context.Context) error {
	r.events.Noticef("Asking CloudFormation what the template expands to")
	tree := r.findings.Tree
	preview, err := r.previewer()
	if err != nil {
		return err
	}
	var deployed, wanted map[string]string
	var changed deploy.Preview
	var previewErr error
	r.inBackground(nil, func() {
		changed, previewErr = preview(ctx)
		err = previewErr
		if err == nil {
			deployed, err = r.readProcessed(ctx, tree)
		}
		if err == nil {
			wanted = maps.Clone(deployed) // a change set leaves out the stacks that stay as they are
			maps.Copy(wanted, changed.Processed)
			err = r.keepProcessed(ctx, tree, wanted)
		}
	})
	isNeeded := r.preview != nil && previewErr != nil
	if isNeeded || awsclient.Unreachable(err) {
		return err
	}
	if r.preview != nil {
		r.preview = &changed
	}
	r.setExpansion(deployed, wanted, err)
	if r.superseded != nil {
		return errSuperseded
	}
	return nil
}

// previewer returns the call that asks CloudFormation what a deploy of the
// templates would do. The code stays as it is deployed, so none is uploaded.
func (r *round) previewer() (func(context.Context) (deploy.Preview, error), error) {
	tree := r.findings.Tree
	keys := map[string]artifact.KeyChoice{}
	for _, a := range tree.Artifacts {
		keys[a.ResourcePath] = artifact.Keep
	}
	request, uploads, err := r.request(&plan.Plan{Keys: keys})
	return func(ctx context.Context) (deploy.Preview, error) {
		if err := r.publish(ctx, &request); err != nil {
			return deploy.Preview{}, err
		}
		if err := r.send(ctx, tree, r.store.List(ctx, tree.Folder), uploads); err != nil {
			return deploy.Preview{}, err
		}
		return r.stacks.Preview(ctx, tree.Stack, request)
	}, err
}

func (e *engine) keepProcessed(ctx context.Context, tree *stack.Tree, templates map[string]string) error {
	if mayHoldSecrets(tree) {
		return nil
	}
	data, _ := json.Marshal(processed{processedVersion, templates}) // text always encodes
	object := processedObject(tree)
	upload := artifact.Upload{Resource: "the template", Blob: blob.New(data), Key: object.Key}
	return e.store.Send(ctx, object.Bucket, upload)
}

// mayHoldSecrets reports whether a transform besides SAM's may have put a NoEcho value in a processed template.
func mayHoldSecrets(tree *stack.Tree) bool {
	var hasSecrets, hasOthers bool
	for s := range tree.Root.All() {
		if s.Template != nil {
			isSecret := func(p template.Parameter) bool { return p.NoEcho }
			hasSecrets = hasSecrets || slices.ContainsFunc(s.Template.Parameters(), isSecret)
			hasOthers = hasOthers || len(s.Template.Root.Get("Transform").Elements()) > 1
		}
	}
	return hasSecrets && hasOthers
}

// setExpansion parses both sides. If either cannot be had, the round goes on without.
func (r *round) setExpansion(deployed, wanted map[string]string, err error) {
	expansion := &stack.Expansion{}
	if err == nil {
		expansion.Deployed, err = parseAll(deployed)
	}
	if err == nil {
		expansion.Wanted, err = parseAll(wanted)
	}
	if err != nil {
		r.warn("what only SAM's transform can compute is neither swapped nor checked: " + err.Error())
		r.cannotExpand = true
		return
	}
	r.expansion = expansion
	r.lastExpansion = cachedExpansion{r.findings.Tree.Binding(), inputDigest(r.findings.Tree), expansion}
}

func (e *engine) readProcessed(ctx context.Context, tree *stack.Tree) (map[string]string, error) {
	all := map[string]string{}
	var mu sync.Mutex
	var reads errgroup.Group
	for s := range tree.Root.All() {
		deployed := tree.Deployed.At(s.Path)
		if deployed.Written("Transform") == nil {
			continue
		}
		reads.Go(func() error {
			text, err := e.stacks.ProcessedTemplate(ctx, deployed.ID)
			mu.Lock()
			defer mu.Unlock()
			all[s.Path] = text
			return err
		})
	}
	err := reads.Wait()
	return all, err
}

func parseAll(texts map[string]string) (map[string]*template.Template, error) {
	all := map[string]*template.Template{}
	for path, text := range texts {
		parsed, err := template.Parse("the processed template", []byte(text))
		if err != nil {
			return nil, err
		}
		all[path] = parsed
	}
	return all, nil
}

// inputDigest covers all that a transform sees: the templates, and the values of their parameters.
func inputDigest(tree *stack.Tree) blob.Digest {
	var text []byte
	for s := range tree.Root.All() {
		if s.Template != nil {
			text = fmt.Appendf(text, "%q %s ", s.Path, s.Template.Root)
		}
	}
	for _, a := range tree.Artifacts {
		if !a.IsCode() {
			text = fmt.Append(text, a.Blob.Digest)
		}
	}
	for _, a := range tree.Arguments {
		if !a.NoEcho {
			text = fmt.Appendf(text, "%q %q %q ", a.Name, a.Text, tree.Stack.Resolved[a.Name])
		}
	}
	return blob.Sum(text)
}

func processedObject(tree *stack.Tree) nested.Object {
	return nested.Object{Bucket: tree.Folder.Bucket, Key: tree.Folder.Key(inputDigest(tree).String() + ".processed")}
}
