package template

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// check refuses what is plainly not a template, before anything is built from it.
func (t *Template) check() error {
	if !t.Root.Is(Map) {
		return errors.New(t.Position(t.Root) + ": not a template; it needs a Resources section")
	}
	resources := t.Root.Get("Resources")
	included := t.Root.Get("Fn::Transform") != nil || strings.Contains(t.Root.Get("Transform").String(), "AWS::Include")
	if len(resources.Entries()) == 0 && !included {
		position := t.Position(cmp.Or(resources, t.Root))
		return fmt.Errorf("%s: no Resources%s; declare at least one", position, caseHint(t.Root, "Resources"))
	}
	if len(resources.Entries()) > maxResources {
		return fmt.Errorf("%s: more than %d resources; move some to nested stacks", t.Position(resources), maxResources)
	}
	for _, field := range resources.Entries() {
		transformed := strings.HasPrefix(field.Key, "Fn::") || field.Value.Get("Fn::Transform") != nil
		if !transformed && !field.Value.Get("Type").Is(String) {
			hint := caseHint(field.Value, "Type")
			return fmt.Errorf("%s: resource %s has no Type%s; check its indentation", t.Position(field.Value), field.Key, hint)
		}
	}
	return nil
}

func caseHint(n *Node, want string) string {
	for _, field := range n.Entries() {
		if field.Key != want && strings.EqualFold(field.Key, want) {
			return fmt.Sprintf(" (%q differs in letter case)", field.Key)
		}
	}
	return ""
}
