package sync

import (
	"encoding/json"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/awsclient"
	"skiff/internal/project"
	"skiff/nested"
	"skiff/sanitize"
)

// A comparison is how the local templates differ from the deployed ones.
type comparison struct {
	reasons     []reason
	unlisted    []reason         // stacks whose resources could not be read
	digests     []archive.Digest // one for each difference
	unreachable error            // which is no reason to deploy
	swapping    bool             // flows can apply every difference
}

func (f facts) compare() (c comparison) {
	assembly, unseen := f.snapshot.Assembly, f.snapshot.Record.Deploy.Unseen
	var doubts []reason
	whole := true
	c.swapping = f.Policy.Hotswap && f.snapshot.Before == nil
	for s := range assembly.Root.All() {
		twin := f.deployed.At(s.Path)
		switch {
		case twin == nil:
			// If it is new to its parent's template, that is a difference already.
			if s.Parent != nil && f.deployed.At(s.Parent.Path).Written("Resources", s.ID()) != nil && f.wantedStack(s) {
				doubts = append(doubts, reason{Resource: s.Path, What: "is not in the stack"})
			}
			continue
		case awsclient.Unreachable(twin.Err):
			c.unreachable = twin.Err
			continue
		case twin.Err != nil:
			doubts = append(doubts, reason{Resource: s.Path, What: "the deployed stack could not be read: " + twin.Err.Error()})
			if twin.Resources == nil {
				c.unlisted = append(c.unlisted, doubts[len(doubts)-1])
			}
			continue
		case s.Template == nil:
			doubts = append(doubts, reason{Resource: s.Path, What: "its template could not be read: " + s.Err.Error()})
			continue
		}
		local := project.Packager{Folder: f.folder}.Comparable(assembly, s)
		differences := slices.DeleteFunc(sanitize.Compare(twin.Template, local), func(d sanitize.Difference) bool {
			if awaitsBuild(assembly, s, d) {
				whole = false
				return true
			}
			c.digests = append(c.digests, digest(s.Path, d))
			return slices.Contains(unseen, c.digests[len(c.digests)-1])
		})
		for _, d := range differences {
			c.reasons = append(c.reasons, explain(s, twin.Template, d))
		}
		c.swapping = c.swapping && (len(differences) == 0 || f.snapshot.Swappable(s.Path, differences))
	}
	gone := func(d archive.Digest) bool { return !slices.Contains(c.digests, d) }
	if whole && len(doubts) == 0 && (len(c.reasons) == 0 || c.swapping) && slices.ContainsFunc(unseen, gone) {
		doubts = append(doubts, reason{What: "text that CloudFormation does not read back has changed"})
	}
	if c.swapping = c.swapping && len(c.reasons) > 0 && len(doubts) == 0; c.swapping {
		c.reasons = nil
	}
	c.reasons = append(c.reasons, doubts...)
	return c
}

// awaitsBuild reports whether a difference may be only that a build has not yet shaped the template.
func awaitsBuild(a *project.Assembly, s *nested.Stack, d sanitize.Difference) bool {
	return len(d.Path) > 1 && d.Path[0] == "Resources" && slices.ContainsFunc(a.Artifacts, func(item *project.Artifact) bool {
		return item.Stack == s && !item.Ready && (item.Resource.ID == d.Path[1] && d.Old != nil || strings.HasPrefix(d.Path[1], project.DependencyLayer))
	})
}

func digest(stack string, d sanitize.Difference) archive.Digest {
	text, _ := json.Marshal(d) // nodes always encode
	return archive.Sum(append([]byte(stack), text...))
}
