// Package cloudwatch is the sandbox's CloudWatch. It keeps alarms and dashboards, and has no metrics.
package cloudwatch

import (
	"cmp"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/schemas"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"skiff/internal/sandbox/wire"
)

// Service returns the service's routes and providers.
func Service() wire.Service {
	return wire.Service{
		Name:     "cloudwatch",
		Protocol: wire.RPCCBOR,
		Router: wire.Operations{
			wire.On(schemas.DescribeAlarms, describeAlarms),
			wire.On(schemas.PutMetricAlarm, putAlarm),
			wire.On(schemas.DeleteAlarms, deleteAlarms),
			wire.On(schemas.GetDashboard, getDashboard),
			wire.On(schemas.PutDashboard, putDashboard),
			wire.On(schemas.DeleteDashboards, deleteDashboards),
		},
		Providers: map[string]wire.Provider{
			"AWS::CloudWatch::Alarm":     {Apply: applyAlarm, Delete: wire.DeleteFrom(alarms)},
			"AWS::CloudWatch::Dashboard": {Apply: applyDashboard, Delete: wire.DeleteFrom(dashboards)},
		},
	}
}

func alarms(r *wire.Region) wire.Table[types.MetricAlarm] {
	return wire.RegionalTable[types.MetricAlarm](r, "Alarms")
}

// dashboards has their bodies.
func dashboards(r *wire.Region) wire.Table[string] {
	return wire.GlobalTable[string](r.Account, "Dashboards")
}

func describeAlarms(r *wire.Region, in *sdk.DescribeAlarmsInput) (*sdk.DescribeAlarmsOutput, error) {
	out := &sdk.DescribeAlarmsOutput{}
	for _, name := range in.AlarmNames {
		if alarm, exists := alarms(r)[name]; exists {
			out.MetricAlarms = append(out.MetricAlarms, alarm)
		}
	}
	return out, nil
}

// putAlarm replaces the whole alarm, or creates it. It takes the call's input as an alarm, which has the same fields.
func putAlarm(r *wire.Region, in *types.MetricAlarm) (*wire.Empty, error) {
	in.AlarmArn = new(r.ARN("cloudwatch", "alarm:"+*in.AlarmName))
	in.ActionsEnabled = cmp.Or(in.ActionsEnabled, new(true))
	in.StateValue = types.StateValueInsufficientData
	for i := range in.Metrics {
		in.Metrics[i].ReturnData = cmp.Or(in.Metrics[i].ReturnData, new(true))
	}
	alarms(r)[*in.AlarmName] = *in
	return nil, nil
}

func deleteAlarms(r *wire.Region, in *sdk.DeleteAlarmsInput) (*wire.Empty, error) {
	alarms(r).Delete(in.AlarmNames...)
	return nil, nil
}

func applyAlarm(c wire.Change) (wire.Resource, error) {
	alarm := wire.Decode[types.MetricAlarm](c.Properties)
	alarm.AlarmName = new(c.Name("AlarmName"))
	_, err := putAlarm(c.Region, &alarm)
	return wire.Resource{PhysicalID: *alarm.AlarmName, Attributes: wire.Table[string]{"Arn": *alarm.AlarmArn}}, err
}

func getDashboard(r *wire.Region, in *sdk.GetDashboardInput) (*sdk.GetDashboardOutput, error) {
	body, exists := dashboards(r)[*in.DashboardName]
	if !exists {
		return nil, wire.NotFound("ResourceNotFound", "Dashboard %s does not exist", *in.DashboardName)
	}
	return &sdk.GetDashboardOutput{DashboardName: in.DashboardName, DashboardBody: &body}, nil
}

func putDashboard(r *wire.Region, in *sdk.PutDashboardInput) (*wire.Empty, error) {
	dashboards(r)[*in.DashboardName] = *in.DashboardBody
	return nil, nil
}

func deleteDashboards(r *wire.Region, in *sdk.DeleteDashboardsInput) (*wire.Empty, error) {
	dashboards(r).Delete(in.DashboardNames...)
	return nil, nil
}

func applyDashboard(c wire.Change) (wire.Resource, error) {
	name := c.Name("DashboardName")
	dashboards(c.Region)[name] = c.Text("DashboardBody")
	return wire.Resource{PhysicalID: name}, nil
}
