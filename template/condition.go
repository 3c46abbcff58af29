package template

import (
	"fmt"
)

// Holds reports whether the named condition is true. The empty name always holds.
func (s Scope) Holds(condition string) (bool, error) {
	if condition == "" {
		return true, nil
	}
	definition := s.Template.Root.Get("Conditions", condition)
	if definition == nil {
		return false, fmt.Errorf("%s: there is no condition %s", s.Template.Name, condition)
	}
	if s.conditions == nil {
		s.conditions = map[string]outcome{}
	}
	if _, met := s.conditions[condition]; !met {
		s.conditions[condition] = outcome{err: fmt.Errorf("%s: condition %s depends on itself", s.Template.Position(definition), condition)}
		holds, err := s.truth(definition)
		s.conditions[condition] = outcome{holds, err}
	}
	return s.conditions[condition].holds, s.conditions[condition].err
}

type outcome struct {
	holds bool
	err   error
}

// Choose returns the branch that an Fn::If takes, unevaluated. Any other node
// is returned as it is.
func (s Scope) Choose(n *Node) (*Node, error) {
	function, args := n.Intrinsic()
	if function != "Fn::If" {
		return n, nil
	}
	holds, err := s.Holds(args.Get("0").Scalar())
	switch {
	case err != nil:
		return nil, err
	case holds:
		return s.Choose(args.Get("1"))
	}
	return s.Choose(args.Get("2"))
}

func (s Scope) truth(n *Node) (bool, error) {
	if named := n.Get("Condition"); named != nil {
		return s.Holds(named.Text)
	}
	switch function, args := n.Intrinsic(); function {
	case "Fn::Equals":
		both, err := s.Evaluate(args)
		left, right := both.Get("0"), both.Get("1")
		return left.Scalar() == right.Scalar() && join(left, ",") == join(right, ","), err
	case "Fn::Not":
		holds, err := s.truth(args.Get("0"))
		return !holds, err
	case "Fn::And", "Fn::Or":
		// One operand can decide although another is unknown.
		decisive := function == "Fn::Or"
		var unknown error
		for _, operand := range args.Elements() {
			if holds, err := s.truth(operand); err != nil {
				unknown = err
			} else if holds == decisive {
				return decisive, nil
			}
		}
		return !decisive, unknown
	}
	text, err := s.Text(n)
	return text == "true", err
}
