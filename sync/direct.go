package sync

import (
	"context"

	"skiff/internal/direct"
	"skiff/internal/direct/builtin"
	"skiff/internal/direct/exec"
	"skiff/internal/flow"
	"skiff/internal/plan"
	"skiff/template"
)

func (o Options) directTypes(t *template.Template, providers *template.Node) (direct.Types, error) {
	switch {
	case !o.Sandbox:
		return builtin.With(t, providers, exec.Allowed)
	case o.RunProviders:
		return builtin.With(t, providers, exec.Sandboxed)
	}
	return builtin.With(t, providers, exec.Forbidden)
}

// observeDirect reads the direct resources. A narrowed round, or one beside a
// deploy, reads only the folders whose files may not be live.
func (r *round) observeDirect(ctx context.Context, survey *flow.Survey) ([]flow.Observation, error) {
	switch {
	case r.superseded != nil || r.phase == plan.AfterRollback:
		return nil, nil
	case r.only == nil && r.running == nil:
		return r.direct.Observe(ctx, r.reads, survey)
	}
	var ids []string
	for id, folder := range survey.Tree.Folders {
		if r.only == nil || r.newCode[id] || !folder.Ready {
			ids = append(ids, id)
		}
	}
	return r.direct.ObserveFolders(ctx, r.reads, survey, ids)
}
