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
	if known, ok := s.conditions[condition]; ok {
		return known.holds, known.err
	}
	// This stands while the condition is evaluated, to end a cycle.
	cycle := fmt.Errorf("%s: condition %s depends on itself", s.Template.Position(definition), condition)
	s.conditions[condition] = outcome{err: cycle}
	holds, err := s.isTrue(definition)
	s.conditions[condition] = outcome{holds, err}
	return holds, err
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

func (s Scope) isTrue(n *Node) (bool, error) {
	if named := n.Get("Condition"); named != nil {
		return s.Holds(named.Text)
	}
	function, args := n.Intrinsic()
	switch function {
	case "Fn::Equals":
		operands, err := s.Evaluate(args)
		left := operands.Get("0")
		right := operands.Get("1")
		return left.Scalar() == right.Scalar() && join(left, ",") == join(right, ","), err
	case "Fn::Not":
		holds, err := s.isTrue(args.Get("0"))
		return !holds, err
	case "Fn::And":
		anyFalse, err := s.anyIs(false, args.Elements())
		return !anyFalse, err
	case "Fn::Or":
		return s.anyIs(true, args.Elements())
	}
	text, err := s.Text(n)
	return text == "true", err
}

// anyIs reports whether an operand has the wanted truth. One that has it
// decides, although another is unknown.
func (s Scope) anyIs(want bool, operands []*Node) (bool, error) {
	var unknown error
	for _, operand := range operands {
		holds, err := s.isTrue(operand)
		if err != nil {
			unknown = err
		} else if holds == want {
			return true, nil
		}
	}
	return false, unknown
}
