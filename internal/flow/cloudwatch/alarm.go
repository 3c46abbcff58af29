// Package cloudwatch has the flows that swap alarms and dashboards.
package cloudwatch

import (
	"context"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"skiff/internal/flow"
	"skiff/template"
)

var alarmSettings = []string{
	"ActionsEnabled", "AlarmActions", "AlarmDescription", "ComparisonOperator", "DatapointsToAlarm", "Dimensions",
	"EvaluateLowSampleCountPercentile", "EvaluationPeriods", "ExtendedStatistic", "InsufficientDataActions",
	"MetricName", "Metrics", "Namespace", "OKActions", "Period", "Statistic", "Threshold", "ThresholdMetricId",
	"TreatMissingData", "Unit",
}

type client struct{ api func() *cloudwatch.Client }

func newClient(cfg aws.Config) client {
	return client{flow.Lazy(cloudwatch.NewFromConfig, cfg)}
}

// Alarm is the flow that swaps an alarm's settings.
func Alarm(cfg aws.Config) flow.Flow {
	c := newClient(cfg)
	return flow.Swapper{
		Claims:    flow.Claims{Name: "Alarm", Type: "AWS::CloudWatch::Alarm", Hot: alarmSettings},
		Flatten:   flattenAlarm,
		Canonical: canonicalAlarm,
		Read:      c.readAlarm,
		Apply:     c.applyAlarm,
		IsOwn:     flow.Always,
	}.Flow()
}

func flattenAlarm(properties *template.Node) flow.Settings {
	return flow.Pick(properties, alarmSettings...)
}

func canonicalAlarm(written flow.Settings) flow.Settings {
	all := written.With(nil)
	all["ActionsEnabled"] = flow.OrDefault(all["ActionsEnabled"], "true")
	for _, name := range []string{"AlarmActions", "Dimensions", "InsufficientDataActions", "OKActions"} {
		all[name] = flow.Sorted(all[name])
	}
	if threshold, err := strconv.ParseFloat(all["Threshold"].Scalar(), 64); err == nil {
		all["Threshold"] = template.NewString(strconv.FormatFloat(threshold, 'f', -1, 64))
	}
	for i, query := range all["Metrics"].Elements() {
		dimensions := []string{"MetricStat", "Metric", "Dimensions"}
		query = query.With(flow.Sorted(query.Get(dimensions...)), dimensions...)
		all["Metrics"] = all["Metrics"].With(flow.OrDefault(query, "true", "ReturnData"), strconv.Itoa(i))
	}
	return all
}

func (c client) describeAlarm(ctx context.Context, name string) (types.MetricAlarm, error) {
	reply, err := c.api().DescribeAlarms(ctx, &cloudwatch.DescribeAlarmsInput{AlarmNames: []string{name}})
	if err != nil {
		return types.MetricAlarm{}, err
	}
	if len(reply.MetricAlarms) == 0 {
		return types.MetricAlarm{}, flow.ErrGone
	}
	return reply.MetricAlarms[0], nil
}

func (c client) readAlarm(ctx context.Context, t flow.Target) (flow.Settings, error) {
	alarm, err := c.describeAlarm(ctx, t.PhysicalID)
	return flattenAlarm(flow.Encode(alarm)), err
}

// applyAlarm reads the alarm again, since the call replaces all of it, and would create one that is gone.
func (c client) applyAlarm(ctx context.Context, t flow.Target, _, changes flow.Settings) error {
	alarm, err := c.describeAlarm(ctx, t.PhysicalID)
	if err != nil {
		return err
	}
	input := &cloudwatch.PutMetricAlarmInput{
		AlarmName:           alarm.AlarmName,
		ActionConfiguration: alarm.ActionConfiguration,
		EvaluationCriteria:  alarm.EvaluationCriteria,
		EvaluationInterval:  alarm.EvaluationInterval,
		EvaluationWindow:    alarm.EvaluationWindow,
		WarmUpConfiguration: alarm.WarmUpConfiguration,
	}
	if err := flow.Decode(flattenAlarm(flow.Encode(alarm)).With(changes), input); err != nil {
		return err
	}
	_, err = c.api().PutMetricAlarm(ctx, input)
	return err
}
