package flow

import (
	"maps"
	"strings"

	"skiff/template"
)

// LiveTags returns a resource's tags as the group Tags, without those that it has from AWS or from its stack.
func (t Target) LiveTags(tags map[string]string) Settings {
	wanted := Settings{}
	wanted.AddTags(t.Wanted.Get("Tags"))
	inherited := t.stackTags()
	live := Settings{}
	for key, value := range tags {
		name := "Tags." + key
		stackValue, onStack := inherited[key]
		isInherited := onStack && stackValue == value && wanted[name] == nil
		if !isInherited && !strings.HasPrefix(key, "aws:") {
			live[name] = template.NewString(value)
		}
	}
	return live
}

// TagChanges returns the tags to set, and the keys to remove. A removed tag that the stack has too takes its value.
func (t Target) TagChanges(changes Settings) (set map[string]string, removed []string) {
	inherited := t.stackTags()
	tags := changes.Group("Tags")
	set = map[string]string{}
	for _, key := range tags.Names() {
		stackValue, onStack := inherited[key]
		switch {
		case tags[key] != nil:
			set[key] = tags[key].Text
		case onStack:
			set[key] = stackValue
		default:
			removed = append(removed, key)
		}
	}
	return set, removed
}

// stackTags returns the tags that CloudFormation passes down to the target.
func (t Target) stackTags() map[string]string {
	tags := map[string]string{}
	for _, path := range []string{"", t.Stack.Path} {
		if described := t.Tree.Describe(path); described != nil {
			maps.Copy(tags, described.Tags)
		}
	}
	return tags
}
