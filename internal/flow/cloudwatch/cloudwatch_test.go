package cloudwatch

import (
	"testing"

	"skiff/internal/flow/flowtest"
)

func TestFlattenAlarm(t *testing.T) {
	flowtest.Flatten(t, flowtest.Canonical(flattenAlarm, canonicalAlarm), []flowtest.Pair{
		{Name: "defaults", A: `{OKActions: []}`, B: `{ActionsEnabled: true}`},
		{Name: "a number's spelling", A: `{Threshold: "1.50", Period: 60}`, B: `{Threshold: 1.5, Period: "60"}`},
		{Name: "the order of actions", A: `{AlarmActions: [b, a]}`, B: `{AlarmActions: [a, b]}`},
		{
			Name: "a query",
			A:    `{Metrics: [{Id: m, MetricStat: {Metric: {Dimensions: [{Name: b}, {Name: a}]}}}]}`,
			B:    `{Metrics: [{Id: m, ReturnData: true, MetricStat: {Metric: {Dimensions: [{Name: a}, {Name: b}]}}}]}`,
		},
		{Name: "a hidden query", A: `{Metrics: [{Id: m}]}`, B: `{Metrics: [{Id: m, ReturnData: false}]}`, Differ: "Metrics"},
		{Name: "a removal", A: `{Unit: Count, ActionsEnabled: false}`, B: `{}`, Differ: "ActionsEnabled Unit"},
		{Name: "a call", A: `{Threshold: {Ref: X}}`, B: `{Threshold: {Ref: X}}`, Unknown: "Threshold"},
	})
}

func TestFlattenDashboard(t *testing.T) {
	flowtest.Flatten(t, flowtest.Canonical(flattenDashboard, canonicalDashboard), []flowtest.Pair{
		{Name: "layout", A: `DashboardBody: '{"a": 1, "b": []}'`, B: `DashboardBody: '{"b":[],"a":1}'`},
		{Name: "types", A: `DashboardBody: '{"a": 1}'`, B: `DashboardBody: '{"a": "1"}'`, Differ: "DashboardBody"},
		{Name: "not JSON", A: `DashboardBody: '{"a'`, B: `DashboardBody: '{"b'`, Differ: "DashboardBody"},
	})
}
