package change

import (
	"slices"
	"strings"

	"skiff/internal/diff"
	"skiff/internal/flow"
	"skiff/internal/nodes"
	"skiff/internal/stack"
	"skiff/template"
)

// addUndos adds the values and permissions that steps take back. No edit of the templates shows those.
func (l *lister) addUndos() {
	undos := map[string][]flow.Undo{}
	for _, step := range l.Plan.Steps {
		if len(step.Undoes) > 0 {
			undos[step.Path] = append(undos[step.Path], step.Undoes...)
		}
	}
	for path, all := range undos {
		c := l.find(path)
		r := *l.Tree.Resource(path)
		r.Deployed = nil
		r.Wanted = nil
		for _, undo := range all {
			undo = l.withoutSecrets(undo)
			d := diff.Change{Path: []string{shownName(undo.Setting)}, Old: undo.Live, New: undo.Wanted}
			c.Edits = append(c.Edits, edit(r.Stack.Path, d))
			r.Deployed = withSetting(r.Deployed, undo.Setting, undo.Live)
			r.Wanted = withSetting(r.Wanted, undo.Setting, undo.Wanted)
		}
		permissions, exposure := accessChanges(&r)
		c.Permissions = append(c.Permissions, permissions...)
		c.Exposure = append(c.Exposure, exposure...)
	}
}

// shownName leaves out the ARN for which the member of a set is named, since that is its value too.
func shownName(setting string) string {
	group, member, _ := strings.Cut(setting, ".")
	if strings.HasPrefix(member, "arn:") {
		return group
	}
	return setting
}

// withoutSecrets masks what may be one. A flow's values do not come from the masked tree.
func (l *lister) withoutSecrets(undo flow.Undo) flow.Undo {
	isFreeText := undo.Setting == "Value" || strings.HasPrefix(undo.Setting, "Environment.")
	switch {
	case hasNestedSecrets(l.Tree):
		undo.Live = masked(undo.Live)
		undo.Wanted = masked(undo.Wanted)
	case isFreeText && l.Tree.Record.Incomplete: // so someone may have set it by hand
		undo.Live = masked(undo.Live)
	}
	return undo
}

// hasNestedSecrets reports whether a nested stack has a NoEcho parameter. Unlike the root's, those resolve.
func hasNestedSecrets(tree *stack.Tree) bool {
	isSecret := func(p template.Parameter) bool { return p.NoEcho }
	for s := range tree.Root.All() {
		if s.Parent != nil && s.Template != nil && slices.ContainsFunc(s.Template.Parameters(), isSecret) {
			return true
		}
	}
	return false
}

// withSetting adds a setting to some properties, in a place where accesses finds it:
// a document under its own name, and any other member of a group in that group's list.
func withSetting(properties *template.Node, name string, value *template.Node) *template.Node {
	group, _, isMember := strings.Cut(name, ".")
	if value == nil || !isMember || nodes.IsCollection(value) {
		return properties.With(value, name)
	}
	return properties.With(template.NewList(append(properties.Get(group).Elements(), value)...), group)
}
