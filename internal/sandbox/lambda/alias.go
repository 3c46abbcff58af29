package lambda

import (
	"cmp"

	sdk "github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/sandbox/wire"
)

type alias = sdk.GetAliasOutput

func findAlias(r *wire.Region, functionName, name string) (*function, *alias, error) {
	f, _, err := findFunction(r, functionName)
	if err != nil {
		return nil, nil, err
	}
	if f.Aliases[name] == nil {
		return nil, nil, functionNotFound(functionName + ":" + name)
	}
	return f, f.Aliases[name], nil
}

func getAlias(r *wire.Region, in *sdk.GetAliasInput) (*alias, error) {
	_, a, err := findAlias(r, *in.FunctionName, *in.Name)
	return a, err
}

func updateAlias(r *wire.Region, in *sdk.UpdateAliasInput) (*alias, error) {
	f, old, err := findAlias(r, *in.FunctionName, *in.Name)
	if err != nil {
		return nil, err
	}
	if err := checkRevision(in.RevisionId, old.RevisionId); err != nil {
		return nil, err
	}
	a := &alias{
		Name:            in.Name,
		Description:     cmp.Or(in.Description, old.Description),
		FunctionVersion: cmp.Or(in.FunctionVersion, old.FunctionVersion),
		RoutingConfig:   cmp.Or(in.RoutingConfig, old.RoutingConfig),
	}
	return a, f.putAlias(a)
}

// putAlias checks an alias, fills in the fields that Lambda sets, and stores it.
func (f *function) putAlias(a *alias) error {
	weights := wire.Table[float64](wire.Value(a.RoutingConfig).AdditionalVersionWeights)
	if err := checkWeights(*a.FunctionVersion, weights); err != nil {
		return err
	}
	for _, number := range append(weights.Keys(), *a.FunctionVersion) {
		v, err := f.version(number)
		if err != nil {
			return err
		}
		if v.Config.State == types.StatePending {
			return conflict("Version " + number + " is in the state Pending.")
		}
	}
	if len(weights) == 0 {
		a.RoutingConfig = nil
	}
	a.AliasArn = new(f.arn() + ":" + *a.Name)
	a.RevisionId = wire.NewRevisionID()
	f.Aliases.Put(*a.Name, a)
	return nil
}

func checkWeights(main string, weights map[string]float64) error {
	for extra, weight := range weights {
		switch {
		case len(weights) > 1 || extra == main:
			return invalidValue("An alias can route to one additional version, which must differ from its own.")
		case extra == latest || main == latest:
			return invalidValue("$LATEST is not supported for an alias pointing to more than 1 version")
		case weight < 0 || weight > 1:
			return invalidValue("A version's weight must be from 0.0 to 1.0.")
		}
	}
	return nil
}

func applyAlias(c wire.Change) (wire.Resource, error) {
	f, _, err := findFunction(c.Region, c.Text("FunctionName"))
	if err != nil {
		return wire.Resource{}, err
	}
	weights := map[string]float64{}
	for _, extra := range c.Properties.Get("RoutingConfig", "AdditionalVersionWeights").Elements() {
		weights[extra.Get("FunctionVersion").Scalar()] = wire.Decode[float64](extra.Get("FunctionWeight"))
	}
	a := &alias{
		Name:            new(c.Text("Name")),
		Description:     wire.Optional(c.Text("Description")),
		FunctionVersion: new(c.Text("FunctionVersion")),
		RoutingConfig:   &types.AliasRoutingConfiguration{AdditionalVersionWeights: weights},
	}
	if err := f.putAlias(a); err != nil {
		return wire.Resource{}, err
	}
	return wire.Resource{PhysicalID: *a.AliasArn, Attributes: wire.Table[string]{"AliasArn": *a.AliasArn}}, nil
}

func removeAlias(r *wire.Region, res wire.Resource) {
	if f, name, err := findFunction(r, res.PhysicalID); err == nil {
		delete(f.Aliases, name)
	}
}
