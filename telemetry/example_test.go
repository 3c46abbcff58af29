package telemetry_test

import (
	"fmt"
	"os"
	"time"

	"skiff/telemetry"
)

func Example() {
	events := telemetry.NewStream(func(e telemetry.Event) {
		if e.Type == telemetry.SyncFlowEnd {
			fmt.Printf("flow %d, %s: %s\n", e.FlowID, e.Resource, e.Message)
		}
	})
	end := events.Start("Function", "Orders/Api")
	end("code updated", nil)
	// Output: flow 1, Orders/Api: code updated
}

func ExampleJSON() {
	events := telemetry.NewStream(telemetry.JSON(os.Stdout))
	events.Emit(telemetry.Event{
		Type:   telemetry.RoundEnd,
		Time:   time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		Result: &telemetry.Result{Synced: []string{"Fn"}},
	})
	// Output: {"version":1,"type":"Result","time":"2026-01-02T03:04:05Z","result":{"deployed":false,"synced":["Fn"]}}
}
