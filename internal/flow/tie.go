package flow

import (
	"skiff/internal/archive"
	"skiff/internal/state"
	"skiff/template"
)

// before returns what was live for a target before the deploy that just ended.
func before[L live](p *Plan, t *Target) (found L, ok bool) {
	for _, o := range p.Before.found {
		if found, ok = o.live.(L); ok && o.target.path == t.path {
			return found, true
		}
	}
	return found, false
}

// justDeployed reports whether a deploy has just made the target's definition
// live: it either was so already, or was given a new location.
func (p *Plan) justDeployed(t *Target) bool {
	if p.Before == nil {
		return false
	}
	stack := p.Before.Deployed.At(t.stack.Path)
	return stack == nil || stack.Err == nil
}

// tie returns the edit that records which source is live for a target.
func (t *Target) tie(source archive.Digest, revision string) func(*state.Record) {
	return func(r *state.Record) { state.Set(&r.Ties, t.path, state.Tie{Source: source, Revision: revision}) }
}

// tied reports whether the record says that a live revision came from a source.
func (p *Plan) tied(t *Target, source archive.Digest, revision string) bool {
	return p.Record.Ties[t.path] == state.Tie{Source: source, Revision: revision}
}

// A revisioned is a live resource whose content has an identity.
type revisioned interface {
	live
	revision() string
}

// inline decides about source that is written in the template, which no deploy
// can be made to write again. It returns false if that has to be compared.
func inline[L revisioned](p *Plan, t *Target, now L, written, old *template.Node) (v verdict, settled bool) {
	source := archive.Sum([]byte(written.String()))
	if p.Before != nil {
		if earlier, existed := before[L](p, t); !existed || earlier.revision() != now.revision() {
			return verdict{remember: t.tie(source, now.revision())}, true
		}
	}
	if p.tied(t, source, now.revision()) || rewritten(old, written) && !p.swapping { // an edit is the deploy's to make
		return verdict{}, true
	}
	if p.Record.Ties[t.path].Source == source { // for when it cannot be pushed
		v.drift = []string{"its inline source changed outside the template, and was left as it is; edit it to deploy it again"}
	}
	return v, false
}
