package cli

import (
	"context"

	"skiff/internal/config"
	"skiff/internal/ui"
	"skiff/telemetry"
)

func outputsCommand() command {
	return command{
		name:    "outputs",
		summary: `Show the stack's outputs; also "list stack-outputs"`,
		examples: []string{
			"skiff outputs --stack-name dev",
			"skiff list stack-outputs --stack-name dev --output json",
		},
		tables: []string{"list_stack_outputs", "sync", config.Deploy},
		options: func(s *settings) []group {
			return []group{s.stackOptions(), {"Outputs", []option{
				{name: "output", initial: "table", value: choice(&s.format, "table", "json"), usage: "json is a list of OutputKey, OutputValue and Description"},
			}}, s.projectOptions("t")}
		},
		document: func(*settings) bool { return true },
		run:      runOutputs,
	}
}

func runOutputs(ctx context.Context, r *run) (result telemetry.Result, err error) {
	executor, err := r.executor(ctx, r.settings)
	if err != nil {
		return result, err
	}
	outputs, err := executor.Outputs(ctx)
	if err != nil {
		return result, err
	}
	rows := make([]ui.Output, len(outputs))
	for i, o := range outputs {
		rows[i] = ui.Output{OutputKey: o.Key, OutputValue: o.Value, Description: o.Description}
	}
	r.terminal.Close()
	if r.settings.format == "table" {
		return result, ui.WriteOutputs(r.stdout, rows)
	}
	data, err := indented(rows)
	if err == nil {
		_, err = r.stdout.Write(data)
	}
	return result, err
}
