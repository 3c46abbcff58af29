package app

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A Value is what a parameter is given: text, and other stacks' outputs.
type Value struct {
	Position string
	Parts    []Part
}

// A Part is Text or, if Key is set, an output of that stack.
type Part struct{ Text, Key, Output string }

// Literal returns a value that refers to nothing.
func Literal(text string) Value { return Value{Parts: []Part{{Text: text}}} }

var reference = regexp.MustCompile(`^([^.{}\s]+)\.([^.{}\s]+)}`)

// parseValue finds each ${key.Output}. As in Fn::Sub, ${! stands for a plain ${.
func parseValue(position, text string) (Value, error) {
	pieces := strings.Split(text, "${")
	v := Value{Position: position, Parts: []Part{{Text: pieces[0]}}}
	for _, piece := range pieces[1:] {
		switch match := reference.FindStringSubmatch(piece); {
		case strings.HasPrefix(piece, "!"):
			v.Parts = append(v.Parts, Part{Text: "${" + piece[1:]})
		case match == nil:
			return v, fmt.Errorf("%s: write another stack's output as ${key.Output}, and ${! for a plain ${", position)
		default:
			v.Parts = append(v.Parts, Part{Key: match[1], Output: match[2]}, Part{Text: piece[len(match[0]):]})
		}
	}
	return v, nil
}

// A Use is a parameter's reference to an output.
type Use struct{ Position, Parameter, Key, Output string }

func (u Use) String() string {
	return fmt.Sprintf("parameter %s comes from %s.%s", u.Parameter, u.Key, u.Output)
}

// Uses returns the references in the stack's parameters.
func (s *Stack) Uses() []Use {
	var all []Use
	for _, name := range slices.Sorted(maps.Keys(s.Parameters)) {
		value := s.Parameters[name]
		for _, part := range value.Parts {
			if part.Key != "" {
				all = append(all, Use{value.Position, name, part.Key, part.Output})
			}
		}
	}
	return all
}

// An Output is a stack's output, as others may take it.
type Output struct {
	Value   string
	Secret  bool // it is made from a NoEcho parameter
	Inexact bool // Value is only how it reads back, with a ? or a mask in place of some text
}

// Outputs has outputs by the key of their stack, and then by their own.
type Outputs map[string]map[string]Output

// ErrNoOutput is why a parameter has no value while the stack that gives it lacks the output.
var ErrNoOutput = errors.New("which is not deployed")

// Arguments returns the values of the stack's parameters. It leaves out those that it has an error for.
func (s *Stack) Arguments(outputs Outputs) (map[string]string, error) {
	values := map[string]string{}
	for name, value := range s.Parameters {
		var text strings.Builder
		for _, part := range value.Parts {
			text.WriteString(part.Text + outputs[part.Key][part.Output].Value)
		}
		values[name] = text.String()
	}
	var refusals []error
	for _, use := range s.Uses() {
		if err := s.accept(use, outputs); err != nil {
			delete(values, use.Parameter)
			refusals = append(refusals, err)
		}
	}
	return values, errors.Join(refusals...)
}

func (s *Stack) accept(use Use, outputs Outputs) error {
	switch output, found := outputs[use.Key][use.Output]; {
	case !found:
		return fmt.Errorf("%s: %s, %w; sync %s first, and check any Condition on that output",
			use.Position, use, ErrNoOutput, use.Key)
	case output.Inexact:
		const why = "which CloudFormation shows with a ? or **** that may stand for other text"
		return fmt.Errorf("%s: %s, %s; sync %s in the same run and with its parameters given, or export the value",
			use.Position, use, why, use.Key)
	case output.Secret:
		return s.acceptSecret(use)
	}
	return nil
}

// acceptSecret keeps a secret from a parameter whose value would be shown.
func (s *Stack) acceptSecret(use Use) error {
	if s.root == nil { // its sync says why
		return nil
	}
	if p, _ := s.root.Template.Parameter(use.Parameter); p.NoEcho {
		return nil
	}
	return fmt.Errorf("%s: %s, which is made from a secret; give %s NoEcho: true in %s",
		use.Position, use, use.Parameter, s.Template)
}
