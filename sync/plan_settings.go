package sync

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// settings compares what a deploy sends beside its template.
func (f facts) settings(arguments []argument) (reasons, notes []reason) {
	differ := func(what, old, wanted string) {
		if old != wanted {
			reasons = append(reasons, reason{What: what, Old: old, New: wanted})
		}
	}
	for _, a := range arguments {
		current, has := f.stack.Parameters[a.Name]
		switch {
		case a.kept && f.deployed.Template == nil && a.Default != nil && a.Default.Text != current:
			notes = append(notes, reason{What: "parameter " + a.Name + " keeps its value, since the deployed Default could not be read; pass it to be sure"})
		case !has || a.kept || f.holds(a.Name, a.value): // a new parameter shows in the template
		case a.NoEcho || current == mask:
			reasons = append(reasons, reason{What: "secret parameter " + a.Name + " changed, or is not on record"})
		default:
			differ("parameter "+a.Name, quoteEmpty(current), quoteEmpty(a.value))
		}
	}
	for _, value := range f.ssm {
		r := reason{Resource: value.stack, What: "the SSM value of parameter " + value.parameter.Name}
		switch {
		case value.untracked != "":
			r.What += " " + value.untracked
			notes = append(notes, r)
		case value.err != nil:
			r.What += " could not be read: " + value.err.Error()
			reasons = append(reasons, r)
		case value.current != value.deployed:
			r.What += " changed"
			reasons = append(reasons, r)
		}
	}
	if f.Tags != nil {
		keys := slices.Concat(slices.Collect(maps.Keys(f.Tags)), slices.Collect(maps.Keys(f.stack.Tags)))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			differ("tag "+key, tagValue(f.stack.Tags, key), tagValue(f.Tags, key))
		}
	}
	differ("role", f.stack.RoleARN, cmp.Or(f.RoleARN, f.stack.RoleARN))
	if sorted := func(arns []string) string { return strings.Join(slices.Sorted(slices.Values(arns)), " ") }; f.NotificationARNs != nil {
		differ("notification ARNs", sorted(f.stack.NotificationARNs), sorted(f.NotificationARNs))
	}
	return reasons, notes
}

func quoteEmpty(text string) string { return cmp.Or(text, `""`) }

func tagValue(tags map[string]string, key string) string {
	if value, ok := tags[key]; ok {
		return quoteEmpty(value)
	}
	return ""
}
