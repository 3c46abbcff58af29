package appsync

import (
	"context"
	"fmt"
	"strings"

	"skiff/internal/awsclient"
	"skiff/internal/blob"
	"skiff/internal/flow"
	"skiff/internal/state"
	"skiff/template"
)

// Files is the flow that pushes the texts which are in files. The record marks
// each as it does a swap, until the deployed location has the same text.
func (p Part) Files() flow.Flow {
	var properties []string
	for _, name := range p.texts {
		properties = append(properties, name+inFile)
	}
	claims := flow.Claims{Name: p.name + "Files", Type: p.resourceType, Code: properties}
	return flow.Flow{Claims: claims, Observe: p.observeFiles}
}

type files struct {
	Part
	wanted map[string]*flow.File // by the text's name
	live   *template.Node
}

type filesKey string

func (p Part) observeFiles(ctx context.Context, reads *flow.Reads, t flow.Target) (flow.Live, error) {
	if !p.isAddressable(t) {
		return nil, nil
	}
	f := files{Part: p, wanted: map[string]*flow.File{}}
	anyMarked := false
	for _, name := range p.texts {
		_, isLocal := t.Artifacts[name+inFile]
		anyMarked = anyMarked || t.Marked(name+inFile)
		mayDiffer := isLocal || t.Marked(name+inFile)
		if !mayDiffer || t.Edited(name+inFile) {
			continue
		}
		file, err := reads.File(ctx, t, name+inFile)
		if err != nil {
			return nil, err
		}
		if file != nil {
			f.wanted[name] = file
		}
	}
	if len(f.wanted) == 0 && !anyMarked {
		return nil, nil
	}
	var err error
	f.live, err = flow.Once(reads, filesKey(t.Path), func() (*template.Node, error) { return p.read(ctx, t) })
	mayHidePush := t.Tree.Record.Incomplete && t.BeforeDeploy == nil
	switch {
	case anyMarked || mayHidePush:
	case awsclient.Denied(err): // a deploy needs no such right
		return nil, nil
	case flow.IsGone(err): // as on an emulator that deploys AppSync's types, and does not serve them
		return nil, flow.Optional(fmt.Errorf("it may have been deleted by hand: %w", err))
	}
	return f, err
}

// Revision implements flow.Live.
func (f files) Revision() string { return blob.Sum([]byte(f.live.String())).String() }

// Diff implements flow.Live.
func (f files) Diff(t flow.Target) flow.Verdict {
	changes := flow.Settings{}
	var pushed, settled []string
	var proof state.Edit
	for _, name := range f.texts {
		file := f.wanted[name]
		if file != nil {
			var holds bool
			holds, proof = f.holds(t, f.live, name, string(file.Data))
			if !holds {
				changes[name] = template.NewString(string(file.Data))
				pushed = append(pushed, name+inFile)
			}
		}
		isAsDeployed := file == nil || !file.Local || isDeployed(t, name, file.Digest)
		if isAsDeployed && t.StackAgrees(name+inFile) {
			settled = append(settled, name+inFile)
		}
	}
	v := flow.InSync()
	if len(changes) > 0 {
		v = flow.Push(f.step(t, changes, pushed)).Rotating()
	}
	return v.Remembering(func(e *state.Entry) {
		state.Mark(nil, settled)(e)
		if proof != nil {
			proof(e)
		}
	})
}

// isDeployed reports whether the deployed template names a text's file with this content. Keys are content hashes.
func isDeployed(t flow.Target, name string, content blob.Digest) bool {
	return strings.Contains(t.Artifacts[name+inFile].Deployed.Scalar(), content.String())
}

func (f files) step(t flow.Target, changes flow.Settings, marks []string) flow.Step {
	names := strings.Join(changes.Names(), ", ")
	step := t.Step(names+" changed", "update "+names, func(ctx context.Context, save flow.Save) (string, error) {
		t.Save = save
		return names + " updated", f.write(ctx, t, changes)
	})
	step.Stage = f.stage
	step.Intent = state.Mark(marks, nil)
	return step
}
