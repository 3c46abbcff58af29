package plan

import (
	"regexp"
	"slices"
	"strings"

	"skiff/internal/awsclient"
	"skiff/internal/blob"
	"skiff/internal/diff"
	"skiff/internal/packager"
	"skiff/internal/stack"
	"skiff/internal/workspace"
	"skiff/nested"
	"skiff/sanitize"
	"skiff/template"
)

// A comparison is how the text of the local templates differs from the deployed ones.
type comparison struct {
	edits []reason
	// opaque says which edits cannot be swapped, since no resolved resource shows their effect.
	opaque []reason
	doubts []reason
	// unlisted has those of the doubts that are about a stack whose resources could not be read.
	unlisted []reason
	// undone has, after a deploy, the edits that it should have made.
	undone      []reason
	digests     []blob.Digest // one for each other difference
	unreachable error         // which is no reason to deploy
	partial     bool          // a difference may be hidden by a build that has not ended
}

func compareTemplates(in Input) comparison {
	var c comparison
	t := in.Tree
	observed := observedCode(in)
	for s := range t.Root.All() {
		if c.isReadable(t, s) {
			c.compare(in, s, observed)
		}
	}
	isGone := func(d blob.Digest) bool { return !slices.Contains(c.digests, d) }
	if !c.partial && len(c.doubts) == 0 && slices.ContainsFunc(t.Record.Deploy.HiddenEdits, isGone) {
		const hidden = "text that CloudFormation does not read back"
		c.opaque = append(c.opaque, cannotSwap("", hidden).reason)
		if len(c.edits) == 0 {
			c.edits = append(c.edits, reason{What: hidden + " has changed"})
		}
	}
	return c
}

// isReadable reports whether both templates of a stack are at hand, and takes note of any doubt.
func (c *comparison) isReadable(t *stack.Tree, s *nested.Stack) bool {
	doubt := func(what string) { c.doubts = append(c.doubts, reason{Resource: s.Path, What: what}) }
	switch twin := t.Deployed.At(s.Path); {
	case twin == nil:
		// If it is new to its parent's template, that is a difference already.
		if holder := t.Resource(s.Path); holder != nil && holder.Deployed != nil && !holder.Absent() {
			doubt("is not in the stack")
		}
	case awsclient.Unreachable(twin.Err):
		c.unreachable = twin.Err
	case twin.Err != nil:
		doubt("the deployed stack could not be read: " + twin.Err.Error())
		if twin.Resources == nil {
			c.unlisted = append(c.unlisted, c.doubts[len(c.doubts)-1])
		}
	case s.Template == nil:
		doubt("its template could not be read: " + s.Err.Error())
	case s.Err != nil:
		doubt("a snippet could not be read: " + s.Err.Error())
		return true
	default:
		return true
	}
	return false
}

// observedCode returns the artifacts that some observation answers for. Only these are set aside.
func observedCode(in Input) map[*workspace.Artifact]bool {
	observed := map[*workspace.Artifact]bool{}
	for _, o := range in.Observations {
		for _, property := range o.Claims.Code {
			observed[o.Target.Artifacts[property].Artifact] = true
		}
	}
	return observed
}

func (c *comparison) compare(in Input, s *nested.Stack, observed map[*workspace.Artifact]bool) {
	t := in.Tree
	deployed := t.Deployed.At(s.Path).Template
	artifacts := t.In(s)
	local := s.Template
	var setAside [][]string
	for _, a := range artifacts {
		resource := t.Resource(a.ResourcePath)
		runsNowhere := a.IsCode() && resource != nil && resource.Absent()
		if (observed[a] || runsNowhere) && a.Replaces(deployed.Root.Get(a.Path...)) {
			setAside = append(setAside, a.Path)
			continue
		}
		location, _ := packager.Packager{Folder: t.Folder, Deployed: t.Deployed}.Place(a)
		local = local.With(location, a.Path...)
	}
	for _, change := range diff.Templates(deployed, local, setAside) {
		d := sanitize.Difference(change)
		if awaitsBuild(artifacts, d) {
			c.partial = true
			continue
		}
		edit := explain(s, t.Deployed.At(s.Path), d)
		if in.Phase == AfterDeploy && isUndone(t, s, d) {
			const why = "its nested stack was updated directly; sync again"
			c.undone = append(c.undone, reason{Resource: edit.Resource, What: why})
			continue
		}
		digest := stack.EditDigest(s.Path, d)
		c.digests = append(c.digests, digest)
		if slices.Contains(t.Record.Deploy.HiddenEdits, digest) {
			continue
		}
		c.edits = append(c.edits, edit)
		movesArtifact := d.Path[0] != "Metadata" && touchesArtifact(artifacts, d) // a README runs nowhere
		if d.Path[0] == "Transform" || movesArtifact {
			c.opaque = append(c.opaque, cannotSwap(edit.Resource, strings.TrimSuffix(edit.What, " changed")).reason)
		}
	}
	if !t.Record.Deploy.IsOwn() && mayStandForLetters(deployed) {
		c.doubts = append(c.doubts, reason{
			Resource: s.Path,
			What:     "a ? in the deployed template may stand for another letter, and skiff did not deploy it",
		})
	}
}

// awaitsBuild reports whether a difference may be only that a build has not yet shaped the template.
func awaitsBuild(artifacts []*workspace.Artifact, d sanitize.Difference) bool {
	if len(d.Path) < 2 || d.Path[0] != "Resources" {
		return false
	}
	return slices.ContainsFunc(artifacts, func(a *workspace.Artifact) bool {
		isOwn := a.Resource.ID == d.Path[1] && d.Old != nil
		isLayer := strings.HasPrefix(d.Path[1], workspace.DependencyLayer)
		return !a.Ready && (isOwn || isLayer)
	})
}

// touchesArtifact reports whether a difference reaches a file whose content the resolved resources do not show.
func touchesArtifact(artifacts []*workspace.Artifact, d sanitize.Difference) bool {
	return slices.ContainsFunc(artifacts, func(a *workspace.Artifact) bool {
		shared := min(len(a.Path), len(d.Path))
		return !stack.IsSnippet(a) && slices.Equal(a.Path[:shared], d.Path[:shared])
	})
}

// isUndone reports whether a difference that is there after a deploy is more
// than the way in which the template reads back. The root's time shows whether
// someone came after the deploy, but a nested stack can be updated by itself.
func isUndone(t *stack.Tree, s *nested.Stack, d sanitize.Difference) bool {
	if s.Parent == nil || len(d.Path) < 2 || d.Path[0] != "Resources" || stack.ReadsBackAs(d) {
		return false
	}
	resource := t.Resource(nested.Join(s.Path, d.Path[1]))
	included := strings.Contains(t.Deployed.At(s.Path).Written().String(), "Fn::Transform")
	if resource == nil || included {
		return false
	}
	return resource.Edited() && stack.Known(resource.Deployed) && stack.Known(resource.Wanted)
}

var letterAndMark = regexp.MustCompile(`[A-Za-z]\?`)

// mayStandForLetters reports whether a deployed template has a ? that may have been sent as a letter beyond ASCII.
func mayStandForLetters(deployed *template.Template) bool {
	return letterAndMark.MatchString(deployed.Root.Get("Resources").String())
}
