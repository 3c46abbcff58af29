package stepfunctions

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"skiff/internal/sandbox/wire"
)

type routing = []types.RoutingConfigurationListItem

// versions has those of each machine, oldest first, by its ARN.
func versions(r *wire.Region) wire.Table[[]*stateMachine] {
	return wire.RegionalTable[[]*stateMachine](r, "StateMachineVersions")
}

// aliases are by ARN.
func aliases(r *wire.Region) wire.Table[routing] {
	return wire.RegionalTable[routing](r, "StateMachineAliases")
}

// unqualified returns the ARN of the machine of a version or an alias.
func unqualified(arn string) string { return arn[:max(strings.LastIndex(arn, ":"), 0)] }

// findQualified returns the version that an ARN names, by its number or by an alias, or nil.
func findQualified(r *wire.Region, arn string) *stateMachine {
	if routes := aliases(r)[arn]; len(routes) > 0 {
		arn = *routes[0].StateMachineVersionArn
	}
	for _, version := range versions(r)[unqualified(arn)] {
		if *version.StateMachineArn == arn {
			return version
		}
	}
	return nil
}

// publish returns the newest version if that has the machine's revision.
func publish(r *wire.Region, arn string) (version *stateMachine, isNew bool, err error) {
	m, err := find(r, arn)
	if err != nil {
		return nil, false, err
	}
	all := versions(r)[arn]
	if len(all) > 0 && wire.Value(all[len(all)-1].RevisionId) == wire.Value(m.RevisionId) {
		return all[len(all)-1], false, nil
	}
	version = new(*m)
	version.StateMachineArn = new(arn + ":" + strconv.Itoa(len(all)+1))
	versions(r)[arn] = append(all, version)
	return version, true, nil
}

type (
	versionOutput = sdk.PublishStateMachineVersionOutput
	aliasOutput   = sdk.DescribeStateMachineAliasOutput
)

func publishVersion(r *wire.Region, in *sdk.PublishStateMachineVersionInput) (*versionOutput, error) {
	version, _, err := publish(r, *in.StateMachineArn)
	if err != nil {
		return nil, err
	}
	return &versionOutput{StateMachineVersionArn: version.StateMachineArn, CreationDate: new(time.Now())}, nil
}

func describeAlias(r *wire.Region, in *sdk.DescribeStateMachineAliasInput) (*aliasOutput, error) {
	routes := aliases(r)[*in.StateMachineAliasArn]
	if routes == nil {
		return nil, wire.BadRequest("ResourceNotFound", "Request references a resource that does not exist.")
	}
	return &aliasOutput{StateMachineAliasArn: in.StateMachineAliasArn, RoutingConfiguration: routes}, nil
}

func updateAlias(r *wire.Region, in *sdk.UpdateStateMachineAliasInput) (*wire.Empty, error) {
	_, err := describeAlias(r, &sdk.DescribeStateMachineAliasInput{StateMachineAliasArn: in.StateMachineAliasArn})
	if err == nil {
		aliases(r)[*in.StateMachineAliasArn] = in.RoutingConfiguration
	}
	return nil, err
}

// applyVersion fails where PublishStateMachineVersion would return the newest version.
func applyVersion(c wire.Change) (wire.Resource, error) {
	version, isNew, err := publish(c.Region, c.Text("StateMachineArn"))
	if err != nil {
		return wire.Resource{}, err
	}
	arn := *version.StateMachineArn
	if !isNew {
		return wire.Resource{}, fmt.Errorf("%s already exists", arn)
	}
	return wire.Resource{PhysicalID: arn, Attributes: wire.Table[string]{"Arn": arn}}, nil
}

// applyAlias moves all traffic at once.
func applyAlias(c wire.Change) (wire.Resource, error) {
	routes := wire.Decode[routing](c.Properties.Get("RoutingConfiguration"))
	if len(routes) == 0 {
		version := c.Properties.Get("DeploymentPreference", "StateMachineVersionArn").Scalar()
		routes = routing{{StateMachineVersionArn: &version, Weight: 100}}
	}
	arn := unqualified(wire.Value(routes[0].StateMachineVersionArn)) + ":" + c.Name("Name")
	aliases(c.Region)[arn] = routes
	return wire.Resource{PhysicalID: arn, Attributes: wire.Table[string]{"Arn": arn}}, nil
}
