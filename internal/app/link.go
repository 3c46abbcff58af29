package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skiff/internal/validate"
	"skiff/internal/workspace"
	"skiff/nested"
	"skiff/template"
)

// Link finds what each stack depends on, and puts the stacks in that order. It
// takes their names, regions and parameters as final. A template that cannot be
// read is left for its own stack to fail on.
func (a *App) Link(ctx context.Context) error {
	for _, s := range a.Stacks {
		for _, use := range s.Uses() {
			s.After = append(s.After, Dependency{use.Key, use.Position})
		}
		if !a.Complete {
			a.readTemplates(ctx, s)
		}
	}
	offers := map[string][]*Stack{}
	for _, s := range a.Stacks {
		for _, name := range s.exports() {
			offers["export "+name] = append(offers["export "+name], s)
		}
		offers["stack "+s.Name] = append(offers["stack "+s.Name], s)
	}
	for _, s := range a.Stacks {
		for _, need := range s.imports() {
			for _, other := range offers[need.name] {
				if other != s && mayBeSame(need.region, other.Region) {
					s.After = append(s.After, Dependency{other.Key, need.position})
				}
			}
		}
	}
	return a.sort()
}

// mayBeSame compares regions, of which an empty one is not known.
func mayBeSame(a, b string) bool { return a == b || a == "" || b == "" }

func (a *App) readTemplates(ctx context.Context, s *Stack) {
	values, _ := s.Arguments(nil)
	values["AWS::StackName"] = s.Name
	// What is not known yet is most likely the same for all, so any word will do.
	values["AWS::Region"] = cmp.Or(s.Region, "region")
	values["AWS::AccountId"] = "account"
	values["AWS::Partition"] = "aws"
	known := validate.Lookup(values)
	s.lookup = func(in *nested.Stack, name, attribute string) (*template.Node, error) {
		_, isSet := s.Parameters[name]
		if _, isKnown := values[name]; isSet && !isKnown { // so that its default does not count
			return nil, validate.ErrUnknown
		}
		return known(in, name, attribute)
	}
	loader := nested.Loader{Lookup: s.lookup, Fetch: workspace.Offline(s.Template, nil).Fetch}
	loader.Opening = func(path string) { a.Inputs = append(a.Inputs, workspace.Absolute([]string{path})...) }
	if root, _ := loader.Load(ctx, s.Template); root != nil && root.Template != nil {
		s.root = root
	}
}

// visit calls see for each entry of a section in the stack's templates, unless it is known to be switched off.
func (s *Stack) visit(section string, see func(template.Scope, *template.Node)) {
	var descend func(*nested.Stack)
	descend = func(in *nested.Stack) {
		if in == nil || in.Template == nil {
			return
		}
		scope := in.Scope(s.lookup)
		isOff := func(entry *template.Node) bool {
			holds, err := scope.Holds(entry.Get("Condition").Scalar())
			return err == nil && !holds
		}
		for _, field := range in.Template.Root.Get(section).Entries() {
			if !isOff(field.Value) {
				see(scope, field.Value)
			}
		}
		for _, child := range in.Children {
			if !isOff(in.Template.Root.Get("Resources", child.ID())) {
				descend(child)
			}
		}
	}
	descend(s.root)
}

// exports returns the names that the stack exports, as far as they can be computed.
func (s *Stack) exports() []string {
	var names []string
	s.visit("Outputs", func(scope template.Scope, output *template.Node) {
		if name, _ := scope.Text(output.Get("Export", "Name")); name != "" {
			names = append(names, name)
		}
	})
	return names
}

// A need is an export, or a stack, that a template takes a value from.
type need struct{ name, region, position string }

func (s *Stack) imports() []need {
	var all []need
	var search func(template.Scope, *template.Node)
	search = func(scope template.Scope, n *template.Node) {
		if branch, err := scope.Choose(n); err == nil {
			n = branch
		}
		switch function, argument := n.Intrinsic(); function {
		case "Fn::ImportValue":
			name, _ := scope.Text(argument)
			all = append(all, need{"export " + name, s.Region, scope.Template.Position(n)})
		case "Fn::GetStackOutput":
			name, _ := scope.Text(argument.Get("StackName"))
			region, _ := scope.Text(argument.Get("Region"))
			all = append(all, need{"stack " + name, cmp.Or(region, s.Region), scope.Template.Position(n)})
		}
		for _, item := range n.Elements() {
			search(scope, item)
		}
		for _, field := range n.Entries() {
			search(scope, field.Value)
		}
	}
	for _, section := range []string{"Globals", "Resources", "Outputs", "Metadata"} {
		s.visit(section, search)
	}
	return all
}

// sort keeps the order of the file, but moves each stack's dependencies before it.
func (a *App) sort() error {
	var sorted, path []*Stack
	var steps []string // steps[i] says why path[i] needs the next
	var place func(*Stack) error
	place = func(s *Stack) error {
		if i := slices.Index(path, s); i >= 0 {
			return fmt.Errorf("the stacks depend on each other in a cycle; remove one of these:\n%s",
				strings.Join(steps[i:], "\n"))
		}
		if slices.Contains(sorted, s) {
			return nil
		}
		depth := len(path)
		s.follows = map[string]bool{}
		for _, d := range s.After {
			if err := a.CheckKey(d.Key); err != nil {
				return fmt.Errorf("%s: %w", d.Position, err)
			}
			path = append(path[:depth], s)
			steps = append(steps[:depth], fmt.Sprintf("%s: %s needs %s", d.Position, s.Key, d.Key))
			if err := place(a.Stack(d.Key)); err != nil {
				return err
			}
			s.follows[d.Key] = true
			maps.Copy(s.follows, a.Stack(d.Key).follows)
		}
		path = path[:depth]
		sorted = append(sorted, s)
		return nil
	}
	for _, s := range a.Stacks {
		if err := place(s); err != nil {
			return err
		}
	}
	a.Stacks = sorted
	return nil
}
