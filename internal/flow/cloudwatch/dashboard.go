package cloudwatch

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"

	"skiff/internal/awsclient"
	"skiff/internal/flow"
	"skiff/telemetry"
	"skiff/template"
)

const body = "DashboardBody"

type dashboards struct {
	client
	events *telemetry.Stream
}

// Dashboard is the flow that swaps a dashboard's body.
func Dashboard(cfg aws.Config, events *telemetry.Stream) flow.Flow {
	d := dashboards{newClient(cfg), events}
	return flow.Swapper{
		Claims:    flow.Claims{Name: "Dashboard", Type: "AWS::CloudWatch::Dashboard", Hot: []string{body}},
		Flatten:   flattenDashboard,
		Canonical: canonicalDashboard,
		Read:      d.read,
		Apply:     d.apply,
	}.Flow()
}

func flattenDashboard(properties *template.Node) flow.Settings {
	return flow.Settings{body: properties.Get(body)}
}

func canonicalDashboard(written flow.Settings) flow.Settings {
	return flow.Settings{body: flow.ParseJSON(written[body])}
}

func (d dashboards) read(ctx context.Context, t flow.Target) (flow.Settings, error) {
	reply, err := d.api().GetDashboard(ctx, &cloudwatch.GetDashboardInput{DashboardName: &t.PhysicalID})
	if awsclient.Is(err, "ResourceNotFound", "DashboardNotFoundError") {
		return nil, flow.ErrGone
	}
	return flattenDashboard(flow.Encode(reply)), err
}

func (d dashboards) apply(ctx context.Context, t flow.Target, _, changes flow.Settings) error {
	if _, err := d.read(ctx, t); err != nil { // the call would create one that is gone
		return err
	}
	input := &cloudwatch.PutDashboardInput{DashboardName: &t.PhysicalID}
	if err := flow.Decode(changes, input); err != nil {
		return err
	}
	reply, err := d.api().PutDashboard(ctx, input)
	if err != nil {
		return err
	}
	for _, warning := range reply.DashboardValidationMessages {
		d.events.Warnf("%s: %s: %s", t.Path, aws.ToString(warning.DataPath), aws.ToString(warning.Message))
	}
	return nil
}
