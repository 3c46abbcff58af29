package apigateway

import (
	"slices"
	"strings"

	"skiff/internal/blob"
	"skiff/internal/deploy"
	"skiff/internal/flow"
	"skiff/internal/nodes"
	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/template"
)

// A Body in the template is swapped by an import. Until the stack agrees, the
// record marks it as swapped, and the receipt says which body was imported.

const bodyProperty = "Body"

// madeBySAM reports whether the transform completes the API's body, or makes the whole API.
func madeBySAM(t flow.Target) bool { return t.Written.Type != t.Type }

// writtenBody returns a side's body without what SAM adds, which is the same with an expansion or without.
func writtenBody(t flow.Target, properties *template.Node) *template.Node {
	if madeBySAM(t) && hasFinalBody(t) {
		return properties.Get("SAM.Body")
	}
	return properties.Get(bodyProperty)
}

// hasFinalBody reports whether the target's Body is what CloudFormation would import.
func hasFinalBody(t flow.Target) bool {
	if !madeBySAM(t) {
		return true
	}
	isCompleted := t.Wanted.Get("SAM.Body") != nil || t.Written.Properties.Get("DefinitionBody") == nil
	return t.Tree.Expanded && isCompleted
}

// mayBeLost reports whether a record that is gone may have had the body as swapped.
func mayBeLost(t flow.Target) bool {
	hasBody := t.Deployed.Get(bodyProperty) != nil || madeBySAM(t)
	hasFile := t.Wanted.Get(fileProperty) != nil
	return t.Tree.Record.Incomplete && t.Deployed != nil && hasBody && !hasFile && !t.Opaque
}

// diffBody is Diff for an API that has no file.
func (a api) diffBody(t flow.Target) flow.Verdict {
	isSwapping := t.Swap && t.Edited(bodyProperty)
	servesOwn := len(a.served) > 0 && a.servesStack(t)
	isLost := mayBeLost(t) && !servesOwn
	switch {
	case !isSwapping && !t.Marked(bodyProperty) && !isLost:
		return a.diffInline(t)
	case !hasFinalBody(t):
		v := flow.InSync()
		if isSwapping {
			v = flow.Deploy("only SAM can complete its Body")
		}
		v.NeedsExpansion = true
		return v
	}
	obstacle := a.swapObstacle(t)
	switch {
	case obstacle != "" && isSwapping:
		return flow.Deploy(obstacle)
	case obstacle != "" && !t.Marked(bodyProperty): // so it never was swapped
		return a.diffInline(t)
	}
	v := a.follow(t, obstacle)
	deployed := t.Deployed.Get(bodyProperty)
	// The deploy may find the body unchanged, and no import can follow it.
	needsUndo := obstacle != "" && !stackWrote(t) && t.Entry.Receipt.Source != digest(deployed)
	if needsUndo && deployed != nil && stack.Known(deployed) {
		v.Prepare = []flow.Step{a.swapStep(t, deployed)}
	}
	if t.StackAgrees(bodyProperty) && v.Outcome != flow.IsStuck {
		v.Remember = a.settle(t, len(v.Steps) > 0)
	}
	return v
}

// follow returns the verdict that makes the stages serve the wanted body.
func (a api) follow(t flow.Target, obstacle string) flow.Verdict {
	wanted := t.Wanted.Get(bodyProperty)
	isImported := t.Entry.Receipt.Source == digest(wanted)
	isWritten := isImported || stackWrote(t)
	isDefined := isWritten && !t.Edited(bodyProperty)
	followsSAM := madeBySAM(t) && a.servesStack(t)
	followed := a.allAutomatic() || a.servesDeploy(t) || followsSAM
	switch {
	case isImported && t.Entry.Receipt.Revision == a.Revision(), isDefined && followed:
		return flow.InSync()
	case isDefined:
		return flow.Push(a.releaseStep(t, digest(wanted)))
	case obstacle == "":
		return flow.Push(a.swapStep(t, wanted))
	case t.Edited(bodyProperty): // which the deploy writes
		return flow.InSync()
	}
	return flow.Stuck("a swapped Body may be live, and " + obstacle + "; edit the Body to deploy it again")
}

// swapObstacle says why the wanted body must not be imported. The old one must be known too, for an undo.
func (a api) swapObstacle(t flow.Target) string {
	wanted := t.Wanted.Get(bodyProperty)
	for _, body := range []*template.Node{wanted, t.Deployed.Get(bodyProperty)} {
		if !body.Is(template.Map) || !stack.Known(body) {
			return "its Body cannot be computed"
		}
	}
	if len(deployments(t)) > 1 {
		return "its stages are pinned to deployments of their own"
	}
	if dropped := a.obstacle(t, wanted); dropped != "" {
		return "an import would undo its " + dropped
	}
	return ""
}

func (a api) swapStep(t flow.Target, body *template.Node) flow.Step {
	step := a.importStep(t, blob.Blob{Digest: digest(body), Data: []byte(body.String())})
	marks := []string{bodyProperty}
	if t.DuringDeploy == nil { // else there is no telling which of the two wrote last
		marks = append(marks, replacedMark(t))
	}
	vouchForNone := step.Intent
	step.Intent = func(e *state.Entry) {
		vouchForNone(e)
		e.Swapped = marks
	}
	step.Swaps = true
	return step
}

// replacedMark names the stack's body, which an import replaces. That is taken
// as it reads back, since only an unedited snippet shows its letters beyond ASCII.
func replacedMark(t flow.Target) string {
	text := deploy.AsRead(sortKeys(t.Deployed.Get(bodyProperty)).String())
	return bodyProperty + "." + blob.Sum([]byte(text)).String()[:16]
}

// stackWrote reports whether CloudFormation has imported another body since the last swap.
func stackWrote(t flow.Target) bool {
	return slices.ContainsFunc(t.Entry.Swapped, func(mark string) bool {
		return strings.HasPrefix(mark, bodyProperty+".") && mark != replacedMark(t)
	})
}

// settle returns the edit that leaves the record as if there had been no swap.
func (a api) settle(t flow.Target, afterStep bool) state.Edit {
	return func(e *state.Entry) {
		e.Swapped = nil
		e.Receipt.Source = inlineSource(t)
		if !afterStep { // which saves the revision that it makes
			e.Receipt.Revision = a.Revision()
		}
	}
}

// digest identifies a body, whatever the order of its keys.
func digest(body *template.Node) blob.Digest { return blob.Sum([]byte(sortKeys(body).String())) }

func sortKeys(n *template.Node) *template.Node {
	sorted := nodes.Convert(n, sortKeys)
	slices.SortFunc(sorted.Entries(), func(a, b template.Field) int { return strings.Compare(a.Key, b.Key) })
	return sorted
}
