package plan

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"skiff/internal/awsclient"
	"skiff/internal/deploy"
	"skiff/internal/diff"
	"skiff/internal/stack"
	"skiff/template"
)

// Settings are what a deploy sends beside its template and parameters. What is nil or empty is kept.
type Settings struct {
	Tags             map[string]string
	NotificationARNs []string
	RoleARN          string
}

// A settingsComparison is how all but the templates differs from what the last deploy saw.
type settingsComparison struct {
	edits  []reason // to parameters, whose effect the resolved resources show
	others []reason
	notes  []reason
	touch  []*stack.Resource
}

func compareSettings(in Input) settingsComparison {
	var c settingsComparison
	c.parameters(in.Tree)
	c.ssmParameters(in.Tree)
	c.references(in.Tree)
	c.nestedStacks(in.Tree)
	c.stackSettings(in.Tree, in.Settings)
	return c
}

func (c *settingsComparison) parameters(t *stack.Tree) {
	for _, a := range t.Arguments {
		current := t.Stack.Parameters[a.Name]
		edit := reason{What: "parameter " + a.Name, Old: quoteEmpty(current), New: quoteEmpty(a.Text)}
		if diff.NamesSecret(a.Name) {
			edit.Old = stack.Mask
			edit.New = stack.Mask
		}
		switch {
		case a.Kept && t.Deployed.Template == nil && a.Default != nil && a.Default.Text != current:
			const why = " keeps its value, since the deployed Default could not be read; pass it to be sure"
			c.notes = append(c.notes, reason{What: edit.What + why})
		case !a.Changed: // a new parameter shows in the template
		case a.NoEcho || current == stack.Mask:
			c.others = append(c.others, reason{What: "secret " + edit.What + " changed, or is not on record"})
		case deploy.AsRead(a.Text) == current: // so the resolved resources may not show it
			c.others = append(c.others, edit)
		default:
			c.edits = append(c.edits, edit)
		}
	}
}

func (c *settingsComparison) ssmParameters(t *stack.Tree) {
	for _, p := range t.SSMParameters() {
		about := func(what string) reason {
			return reason{Resource: p.Stack, What: "the SSM value of parameter " + p.Name + " " + what}
		}
		switch value := t.Values[p.Reference]; {
		case p.Reference == "":
			c.notes = append(c.notes, about("is secret, and cannot be compared"))
		case errors.Is(value.Err, stack.ErrNoValue):
			c.notes = append(c.notes, about("does not exist"))
		case value.Err != nil:
			c.others = append(c.others, about("could not be read: "+value.Err.Error()))
		case value.Text != p.Deployed:
			c.others = append(c.others, about("changed"))
		}
	}
}

// references looks for values from outside the stack that have moved under the same text.
func (c *settingsComparison) references(t *stack.Tree) {
	for _, referral := range t.References {
		about := "the value of " + string(referral.Reference)
		if err := t.Values[referral.Reference].Err; err != nil {
			c.notes = appendOnce(c.notes, reason{What: about + " was not checked: " + err.Error()})
		}
		if !t.Moved(referral.Reference) {
			continue
		}
		c.others = appendOnce(c.others, reason{What: about + " may have changed"})
		if referral.Resource != nil {
			c.touch = append(c.touch, referral.Resource)
		}
	}
}

// nestedStacks looks for those that someone has updated directly.
func (c *settingsComparison) nestedStacks(t *stack.Tree) {
	c.others = append(c.others, overridden(t)...)
	for s := range t.Root.All() {
		deployed := t.Deployed.At(s.Path)
		if s.Parent == nil || deployed == nil {
			continue
		}
		about := func(what string) reason { return reason{Resource: s.Path, What: what} }
		described := t.Nested[deployed.ID]
		recorded, onRecord := t.Record.Deploy.Nested[s.Path]
		hasSSM := s.Template != nil && slices.ContainsFunc(s.Template.Parameters(), template.Parameter.FromSSM)
		switch {
		case awsclient.Denied(described.Err) && !hasSSM:
			c.notes = append(c.notes, about("its status and parameters were not checked: "+described.Err.Error()))
		case described.Err != nil:
			c.others = append(c.others, about("its status could not be read: "+described.Err.Error()))
		case described.Stack == nil:
			c.others = append(c.others, about("was deleted by hand; rename it in the template to make it again"))
		case !described.Stack.Complete():
			c.others = append(c.others, about("the nested stack is "+string(described.Stack.Status)))
		case onRecord && !recorded.Equal(described.Stack.Changed):
			c.others = append(c.others, about("was updated directly"))
		}
	}
}

func overridden(t *stack.Tree) []reason {
	var all []reason
	for _, p := range t.Overridden {
		all = append(all, reason{Resource: p.Stack, What: "parameter " + p.Name + " is not what its parent passes"})
	}
	return all
}

func (c *settingsComparison) stackSettings(t *stack.Tree, wanted Settings) {
	differ := func(what, old, now string) {
		if old != now {
			c.others = append(c.others, reason{What: what, Old: old, New: now})
		}
	}
	if wanted.Tags != nil {
		keys := slices.AppendSeq(slices.Collect(maps.Keys(wanted.Tags)), maps.Keys(t.Stack.Tags))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			differ("tag "+key, tagValue(t.Stack.Tags, key), tagValue(wanted.Tags, key))
		}
	}
	switch wanted.RoleARN {
	case "", t.Stack.RoleARN:
	case t.Record.Deploy.Role:
		c.notes = append(c.notes, reason{What: "the stack takes its new role only with its next change"})
	default:
		differ("role", t.Stack.RoleARN, wanted.RoleARN)
	}
	if wanted.NotificationARNs != nil {
		differ("notification ARNs", sorted(t.Stack.NotificationARNs), sorted(wanted.NotificationARNs))
	}
}

func sorted(words []string) string { return strings.Join(slices.Sorted(slices.Values(words)), " ") }

func quoteEmpty(text string) string { return cmp.Or(text, `""`) }

func tagValue(tags map[string]string, key string) string {
	if value, ok := tags[key]; ok {
		return quoteEmpty(value)
	}
	return ""
}

func appendOnce(reasons []reason, r reason) []reason {
	if slices.Contains(reasons, r) {
		return reasons
	}
	return append(reasons, r)
}
