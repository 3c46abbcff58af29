package template

import (
	"slices"
	"strings"
)

// A Reference is the use of a parameter or resource, or of its attribute.
type Reference struct{ Name, Attribute string }

// referenceTo reads the evaluated argument of Ref or Fn::GetAtt, as text or as a list.
func referenceTo(argument *Node) Reference {
	name, attribute, _ := strings.Cut(argument.Scalar()+join(argument, "."), ".")
	return Reference{name, attribute}
}

// References lists what n uses, leaving out the branches of Fn::If that are
// known not to be taken.
func (s Scope) References(n *Node) []Reference {
	if branch, err := s.Choose(n); err == nil {
		n = branch
	}
	var found []Reference
	parts := slices.Clone(n.Elements())
	function, argument := n.Intrinsic()
	switch function {
	case "Ref", "Fn::GetAtt":
		// With AWS::LanguageExtensions the name is itself an expression.
		args, _ := s.Evaluate(argument)
		found = append(found, referenceTo(args))
	case "Fn::Sub":
		pattern, given := subParts(argument)
		for _, variable := range subVariables(pattern.Scalar(), given) {
			parts = append(parts, variable.Value)
		}
	default:
		for _, field := range n.Entries() {
			parts = append(parts, field.Value)
		}
	}
	for _, part := range parts {
		found = append(found, s.References(part)...)
	}
	return found
}
