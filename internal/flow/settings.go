package flow

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/template"
)

// variablePrefix starts the name of a setting that is an environment variable.
const variablePrefix = "Environment."

// settings are those of a function that --hotswap can change. The ones that it
// did change follow the template; any other that differs is only reported.
type settings struct{ version }

func observeSettings(ctx context.Context, c *Cloud, _ *World, t *Target) (live, error) {
	latest, err := c.function(ctx, t.physical)
	return settings{latest}, err
}

// expressions returns each setting as it is written in a function's properties.
func expressions(scope template.Scope, properties *template.Node) map[string]*template.Node {
	all := map[string]*template.Node{}
	for _, name := range []string{"MemorySize", "Timeout", "Handler", "Description"} {
		all[name] = properties.Get(name)
	}
	environment, outerErr := scope.Choose(properties.Get("Environment"))
	variables, err := scope.Choose(environment.Get("Variables"))
	if call, _ := variables.Intrinsic(); outerErr != nil || err != nil || call != "" || len(environment.Entries()) > 0 && variables == nil {
		all["Environment"] = properties.Get("Environment") // which has no text, so it is never computed
		return all
	}
	for _, variable := range variables.Entries() {
		all[variablePrefix+variable.Key] = variable.Value
	}
	return all
}

// wanted computes a setting. Nil is a variable that is not set.
func wanted(scope template.Scope, written map[string]*template.Node, name string) (*string, error) {
	if strings.HasPrefix(name, "Environment") && written["Environment"] != nil {
		return nil, errors.New("the environment cannot be computed")
	}
	value, err := scope.Evaluate(written[name])
	switch {
	case err != nil || value == nil && strings.HasPrefix(name, variablePrefix):
		return nil, err
	case value == nil:
		return new(map[string]string{"MemorySize": "128", "Timeout": "3"}[name]), nil
	case value.Is(template.Map) || value.Is(template.List):
		return nil, errors.New(name + " is not text")
	case value.Is(template.Number) && strings.Contains(value.Text, "."): // 1.10 may become 1.1
		return nil, errors.New("only CloudFormation knows how it spells " + value.Text)
	}
	return &value.Text, nil
}

// edited returns the settings that are not written as in the deployed template.
func edited(t *Target) (names []string) {
	before, after := expressions(t.scope, t.old), expressions(t.scope, t.Properties)
	for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if rewritten(before[name], after[name]) {
			names = append(names, name)
		}
	}
	return sortedSet(names)
}

func settingsSwappable(t *Target) bool {
	for _, name := range edited(t) {
		for _, properties := range []*template.Node{t.old, t.Properties} {
			if _, err := wanted(t.scope, expressions(t.scope, properties), name); err != nil || t.Properties.Get("AutoPublishAlias") != nil {
				return false
			}
		}
	}
	return true
}

func (v version) variables() map[string]string {
	if v.Environment == nil {
		return nil
	}
	return v.Environment.Variables
}

func (v version) setting(name string) *string {
	if variable, ok := strings.CutPrefix(name, variablePrefix); ok {
		if value, set := v.variables()[variable]; set {
			return &value
		}
		return nil
	}
	return new(map[string]string{
		"MemorySize": strconv.Itoa(int(aws.ToInt32(v.MemorySize))), "Timeout": strconv.Itoa(int(aws.ToInt32(v.Timeout))),
		"Handler": aws.ToString(v.Handler), "Description": aws.ToString(v.Description),
	}[name])
}

func (v version) has(name string, value *string) bool {
	current := v.setting(name)
	return (current == nil) == (value == nil) && aws.ToString(current) == aws.ToString(value)
}

// drift returns the settings in which a version is known to differ from the template.
func drift(t *Target, v version) (names []string) {
	written := expressions(t.scope, t.Properties)
	all := slices.Collect(maps.Keys(written))
	for name := range v.variables() {
		all = append(all, variablePrefix+name)
	}
	for _, name := range all {
		// A version has a description of its own.
		if value, err := wanted(t.scope, written, name); err == nil && !v.has(name, value) && (name != "Description" || aws.ToString(v.Version) == "$LATEST") {
			names = append(names, name)
		}
	}
	return sortedSet(names)
}

func (s settings) diff(p *Plan, t *Target) verdict {
	swap := p.swap(t, edited(t))
	if p.RecordLost && t.Properties.Get("AutoPublishAlias") == nil { // any difference may be a swap
		swap.managed = sortedSet(slices.Concat(swap.managed, drift(t, s.version)))
	}
	v := verdict{remember: swap.remember}
	written, changes := expressions(t.scope, t.Properties), map[string]*string{}
	for _, name := range swap.managed {
		// Only a deploy makes a swapped setting unknown, and it has written it too.
		if value, err := wanted(t.scope, written, name); err == nil && (!s.has(name, value) || !s.settled()) {
			changes[name] = value
		}
	}
	if names := strings.Join(slices.Sorted(maps.Keys(changes)), ", "); names != "" {
		v.steps = []Step{t.step(names+" changed", "update settings", func(ctx context.Context, c *Cloud) (string, error) {
			if err := c.State.Update(ctx, swap.mark); err != nil {
				return "", err
			}
			return names + " updated", c.configure(ctx, t.physical, changes)
		})}
	}
	byHand := slices.DeleteFunc(drift(t, s.version), func(name string) bool {
		return slices.Contains(swap.managed, name) || slices.Contains(swap.edited, name)
	})
	if len(byHand) > 0 {
		v.drift = []string{strings.Join(byHand, ", ") + " changed outside the template, and was left as it is"}
	}
	return v
}

func (c *Cloud) configure(ctx context.Context, function string, changes map[string]*string) error {
	done := func(v version) bool {
		return !slices.ContainsFunc(slices.Collect(maps.Keys(changes)), func(name string) bool { return !v.has(name, changes[name]) })
	}
	return c.updateFunction(ctx, function, done, func(v version) error {
		input := &lambda.UpdateFunctionConfigurationInput{FunctionName: &function, RevisionId: v.RevisionId, Handler: changes["Handler"], Description: changes["Description"]}
		variables := map[string]string{} // Lambda replaces them whole
		maps.Copy(variables, v.variables())
		for name, value := range changes {
			number, notNumber := strconv.ParseInt(aws.ToString(value), 10, 32)
			switch variable, isVariable := strings.CutPrefix(name, variablePrefix); {
			case isVariable && v.Environment != nil && v.Environment.Error != nil:
				return errors.New("its variables cannot be read: " + aws.ToString(v.Environment.Error.Message))
			case isVariable:
				if delete(variables, variable); value != nil {
					variables[variable] = *value
				}
				input.Environment = &types.Environment{Variables: variables}
			case (name == "Timeout" || name == "MemorySize") && notNumber != nil:
				return errors.New(name + " is not a whole number; correct it")
			case name == "Timeout":
				input.Timeout = new(int32(number))
			case name == "MemorySize":
				input.MemorySize = new(int32(number))
			}
		}
		_, err := c.lambda.UpdateFunctionConfiguration(ctx, input)
		return err
	})
}
