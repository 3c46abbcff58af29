package logs

import (
	"cmp"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"skiff/internal/sandbox/wire"
)

// retentions has the days for which each of the stacks' groups keeps its events, with 0 for ever.
func retentions(r *wire.Region) wire.Table[int32] {
	return wire.RegionalTable[int32](r, "LogRetention")
}

func describeLogGroups(r *wire.Region, in *sdk.DescribeLogGroupsInput) (*sdk.DescribeLogGroupsOutput, error) {
	names := append(retentions(r).Keys(), groups(r.Account).Keys()...)
	slices.Sort(names)
	out := &sdk.DescribeLogGroupsOutput{}
	for _, name := range slices.Compact(names) {
		if strings.HasPrefix(name, wire.Value(in.LogGroupNamePrefix)) {
			group := types.LogGroup{LogGroupName: &name, RetentionInDays: wire.Optional(retentions(r)[name])}
			out.LogGroups = append(out.LogGroups, group)
		}
	}
	return out, nil
}

func groupNotFound() error {
	return wire.BadRequest("ResourceNotFoundException", "The specified log group does not exist.")
}

func checkExists(r *wire.Region, name string) error {
	_, declared := retentions(r)[name]
	_, written := groups(r.Account)[name]
	if !declared && !written {
		return groupNotFound()
	}
	return nil
}

func setRetention(r *wire.Region, name string, days int32) error {
	if err := checkExists(r, name); err != nil {
		return err
	}
	retentions(r)[name] = days
	return nil
}

func putRetentionPolicy(r *wire.Region, in *sdk.PutRetentionPolicyInput) (*wire.Empty, error) {
	return nil, setRetention(r, wire.Value(in.LogGroupName), wire.Value(in.RetentionInDays))
}

func deleteRetentionPolicy(r *wire.Region, in *sdk.DeleteRetentionPolicyInput) (*wire.Empty, error) {
	return nil, setRetention(r, wire.Value(in.LogGroupName), 0)
}

func deleteLogGroup(r *wire.Region, in *sdk.DeleteLogGroupInput) (*wire.Empty, error) {
	err := checkExists(r, wire.Value(in.LogGroupName))
	removeGroup(r, wire.Resource{PhysicalID: wire.Value(in.LogGroupName)})
	return nil, err
}

func applyGroup(c wire.Change) (wire.Resource, error) {
	name := cmp.Or(c.Text("LogGroupName"), c.GeneratedName, c.PhysicalID)
	arn := c.Region.ARN("logs", "log-group:"+name+":*")
	made := wire.Resource{PhysicalID: name, Attributes: wire.Table[string]{"Arn": arn}}
	days := wire.Decode[int32](c.Properties.Get("RetentionInDays"))
	switch {
	case c.IsNew() || name != c.PhysicalID:
		retentions(c.Region)[name] = days
	case c.Changes("RetentionInDays"):
		return made, setRetention(c.Region, name, days)
	}
	return made, nil
}

func removeGroup(r *wire.Region, res wire.Resource) {
	delete(retentions(r), res.PhysicalID)
	delete(groups(r.Account), res.PhysicalID)
}
