package cloudformation

import (
	"cmp"
	"fmt"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/sandbox/wire"
	"skiff/template"
)

func (d *deployment) outputs() ([]types.Output, error) {
	var outputs []types.Output
	scope := d.scope(d.lookup)
	for _, f := range d.template.Root.Get("Outputs").Entries() {
		holds, err := scope.Holds(f.Value.Get("Condition").Scalar())
		if err != nil {
			return nil, fmt.Errorf("output %s: %w", f.Key, err)
		}
		if !holds || f.Value.Get("Value") == nil {
			continue
		}
		output, err := scope.Evaluate(f.Value)
		if err != nil {
			return nil, fmt.Errorf("output %s: %w", f.Key, err)
		}
		outputs = append(outputs, types.Output{
			OutputKey:   &f.Key,
			OutputValue: new(commaJoined(output.Get("Value"))),
			Description: wire.Optional(output.Get("Description").Scalar()),
			ExportName:  wire.Optional(output.Get("Export", "Name").Scalar()),
		})
	}
	return outputs, nil
}

// exports returns the values of the outputs that are exported, by export name.
func exports(outputs []types.Output) wire.Table[string] {
	all := wire.Table[string]{}
	for _, o := range outputs {
		if o.ExportName != nil {
			all[*o.ExportName] = *o.OutputValue
		}
	}
	return all
}

func listExports(r *wire.Region, in *sdk.ListExportsInput) (*sdk.ListExportsOutput, error) {
	var all []types.Export
	for _, id := range stacks(r).Keys() {
		values := exports(stacks(r)[id].Outputs)
		for _, name := range values.Keys() {
			all = append(all, types.Export{ExportingStackId: &id, Name: &name, Value: new(ascii(values[name]))})
		}
	}
	page, next := wire.Page(all, in.NextToken, pageSize)
	return &sdk.ListExportsOutput{Exports: page, NextToken: next}, nil
}

// checkExports refuses new outputs that change or drop what another stack imports.
func checkExports(r *wire.Region, s *stack, outputs []types.Output) error {
	for _, name := range changedKeys(exports(s.Outputs), exports(outputs)) {
		if _, wasExported := exports(s.Outputs)[name]; !wasExported {
			continue
		}
		for _, other := range stacks(r) {
			if slices.Contains(other.Imports, name) {
				return fmt.Errorf("export %s cannot be updated as it is in use by %s", name, other.Name)
			}
		}
	}
	return nil
}

// importValue makes up an export that no stack has, which may be in the user's real account.
func (p *processed) importValue(name string) string {
	for _, s := range stacks(p.region) {
		if value, ok := exports(s.Outputs)[name]; ok {
			p.imports.Put(name, true)
			return value
		}
	}
	return wire.Placeholder + "-" + name
}

// stackOutput serves Fn::GetStackOutput, which locks nothing. It makes up the
// output of a stack that does not exist, which may be in the user's real account.
func (p *processed) stackOutput(argument *template.Node) (*template.Node, error) {
	r := p.region.Account.Region(cmp.Or(argument.Get("Region").Scalar(), p.region.Name))
	s, _ := findStack(r, new(argument.Get("StackName").Scalar()))
	if s == nil {
		return text(wire.Placeholder), nil
	}
	name := argument.Get("OutputName").Scalar()
	for _, o := range s.Outputs {
		if *o.OutputKey == name {
			return text(*o.OutputValue), nil
		}
	}
	return nil, fmt.Errorf("output %s not found in stack %s", name, s.Name)
}
