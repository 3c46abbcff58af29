package workspace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"skiff/internal/limit"
	"skiff/template"
)

// evaluatePath gives the source the value that its property computes to. What
// is not known, and need not be a path, is left to CloudFormation.
func (p *Project) evaluatePath(s *Source, scope template.Scope) error {
	function, _ := s.Value.Intrinsic()
	if function == "" {
		return nil
	}
	written := s.Value
	givesPath := func(branch *template.Node) bool {
		value, _ := scope.Evaluate(branch)
		return isPath(value)
	}
	hasPathBranch := function == "Fn::If" && s.Content != template.Image && anyBranch(written, givesPath)
	value, err := scope.Evaluate(written)
	switch {
	case err == nil && value.Is(template.String):
		// An empty value stands for the template's folder only where code is meant.
		if value.Text != "" || s.isBuilt() {
			s.Value = value
		}
		if hasPathBranch {
			s.Stack.Template = s.Stack.Template.With(value, s.Path...)
		}
		return nil
	case limit.Exceeded(err):
		return err
	}
	branch, undecided := scope.Choose(written)
	if undecided == nil && hasPathBranch { // the path in the other branch would mean nothing to AWS
		s.Stack.Template = s.Stack.Template.With(branch, s.Path...)
	}
	if err == nil || isOff(s.Stack, s.Resource, p.lookup) {
		return nil
	}
	if undecided != nil && hasPathBranch {
		return fmt.Errorf("a condition decides whether its %s is a local path: %w", s.property(), undecided)
	}
	if name := undeclaredName(s.Stack.Template, scope.References(written)); name != "" {
		return fmt.Errorf("its %s uses %s, which is not declared; add it to Parameters", s.property(), name)
	}
	isZip := s.Content == template.FunctionCode || s.Content == template.LayerCode
	if isZip && anyBranch(cmp.Or(branch, written), mayBePath) {
		p.unknownPaths[s.Spec.Path] = fmt.Errorf("%s: its %s is needed to build it: %w", s.place, s.property(), err)
	}
	return nil
}

// anyBranch reports whether a test holds for n or, if n is an Fn::If, for one of its branches.
func anyBranch(n *template.Node, test func(*template.Node) bool) bool {
	function, args := n.Intrinsic()
	if function != "Fn::If" {
		return test(n)
	}
	return anyBranch(args.Get("1"), test) || anyBranch(args.Get("2"), test)
}

func isPath(n *template.Node) bool {
	return n.Scalar() != "" && template.Artifact{Value: n}.IsLocal()
}

// mayBePath reports whether n is a call that does not show itself to make a URI.
func mayBePath(n *template.Node) bool {
	function, _ := n.Intrinsic()
	makesText := slices.Contains([]string{"Ref", "Fn::Sub", "Fn::Join", "Fn::FindInMap", "Fn::Select"}, function)
	return makesText && !strings.Contains(n.String(), "://")
}

// undeclaredName returns a name that is used and that the template lacks, or "".
func undeclaredName(t *template.Template, references []template.Reference) string {
	for _, ref := range references {
		isPseudo := strings.HasPrefix(ref.Name, "AWS::")
		isDeclared := t.Root.Get("Parameters", ref.Name) != nil || t.Root.Get("Resources", ref.Name) != nil
		// What has an attribute is a resource, which a transform may yet make.
		if !isPseudo && !isDeclared && ref.Attribute == "" {
			return ref.Name
		}
	}
	return ""
}
