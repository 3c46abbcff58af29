package cloudformation

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/sandbox/ssm"
	"skiff/internal/sandbox/wire"
	"skiff/template"
)

func findParameter(all []types.Parameter, name string) *types.Parameter {
	if i := slices.IndexFunc(all, func(p types.Parameter) bool { return wire.Value(p.ParameterKey) == name }); i >= 0 {
		return &all[i]
	}
	return nil
}

// bindParameters gives each of the template's parameters its value.
func (rev *revision) bindParameters(r *wire.Region, t *template.Template, given, previous []types.Parameter) error {
	for _, p := range given {
		if _, ok := t.Parameter(wire.Value(p.ParameterKey)); !ok {
			return invalid("Parameters: [%s] do not exist in the template", wire.Value(p.ParameterKey))
		}
	}
	for _, declared := range t.Parameters() {
		value, err := chooseValue(declared, findParameter(given, declared.Name), findParameter(previous, declared.Name))
		if err != nil {
			return err
		}
		if declared.Type == "CommaDelimitedList" {
			value = commaJoined(declared.Value(value)) // drops the spaces around each item
		}
		bound := types.Parameter{ParameterKey: &declared.Name, ParameterValue: &value}
		if declared.FromSSM() {
			bound.ResolvedValue = new(ssm.Resolve(r, value, ""))
		}
		if declared.NoEcho {
			rev.NoEcho = append(rev.NoEcho, declared.Name)
		}
		rev.Parameters = append(rev.Parameters, bound)
	}
	return nil
}

func chooseValue(declared template.Parameter, given, previous *types.Parameter) (string, error) {
	switch {
	case given == nil && declared.Default == nil:
		return "", invalid("Parameters: [%s] must have values", declared.Name)
	case given == nil:
		return commaJoined(declared.Default), nil
	case !wire.Value(given.UsePreviousValue):
		return wire.Value(given.ParameterValue), nil
	case previous == nil || wire.Value(given.ParameterValue) != "":
		const format = "Invalid input for parameter key %s. " +
			"Cannot specify usePreviousValue as true for a new key or beside a value"
		return "", invalid(format, declared.Name)
	}
	return *previous.ParameterValue, nil
}
