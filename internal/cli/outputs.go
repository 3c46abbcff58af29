package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"skiff/internal/artifact"
	"skiff/internal/async"
	"skiff/internal/config"
	"skiff/internal/deploy"
	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/internal/suggest"
	"skiff/telemetry"
)

func outputsCommand() command {
	return command{
		name:     "outputs",
		summary:  `Show the stack's outputs, or the bare value of one; also "list stack-outputs"`,
		argument: "KEY",
		examples: []string{
			"skiff outputs --stack-name dev",
			"skiff outputs ApiUrl --stack-name dev",
			"skiff list stack-outputs --stack-name dev --output json",
		},
		tables:   []string{"list_stack_outputs", "sync", config.Deploy},
		options:  func(s *settings) []group { return append(s.listGroups(), s.bucketOptions()) },
		document: always,
		run:      runOutputs,
	}
}

// An output has the field names that SAM prints.
type output struct{ OutputKey, OutputValue, Description string }

// outputs returns those of one stack, which in an app are named key.Output.
func (r *run) outputs(ctx context.Context, m *member) (all []output, err error) {
	var checking sync.WaitGroup
	defer checking.Wait()
	checking.Go(func() {
		if m.lags(ctx) {
			m.events.Warnf(`stack %s lags behind swaps, so an output may be old; run "skiff sync" to let it catch up`, m.Name)
		}
	})
	found, err := r.executor(ctx, m).Outputs(ctx)
	for _, o := range found {
		all = append(all, output{strings.TrimPrefix(m.Key+"."+o.Key, "."), o.Value, o.Description})
	}
	return all, err
}

// lags reports whether the stack's record has swaps that its template lacks. It
// is only for a warning, so a record that cannot be read soon counts as having none.
func (m *member) lags(ctx context.Context) bool {
	ctx, end := async.Scope(ctx)
	defer end()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	reader := &stack.Reader{
		Config:  m.cfg,
		Stacks:  deploy.NewClient(m.cfg, nil),
		Store:   artifact.NewStore(m.cfg, nil),
		Name:    m.Name,
		Bucket:  m.settings.Storage.Bucket,
		Prefix:  m.settings.Storage.Prefix,
		Located: func(deploy.Account) {},
	}
	s, err := reader.Find(ctx)
	return err == nil && len(state.Open(ctx, reader.Store, s.Folder, s.Binding()).Record().Swapped) > 0
}

func runOutputs(ctx context.Context, r *run) (result telemetry.Result, err error) {
	a, err := r.connectStacks(ctx)
	if err != nil {
		return result, err
	}
	r.tellLeft(a.leftOut())
	wanted := r.line.argument
	outputs, err := gather(a.ownersOf(wanted, "."), func(m *member) ([]output, error) { return r.outputs(ctx, m) })
	if err != nil {
		return result, err
	}
	if wanted != "" {
		return result, r.writeOutput(outputs, wanted)
	}
	items := []output{}
	rows := [][]string{{"Key", "Value", "Description"}}
	for _, o := range outputs {
		items = append(items, o)
		rows = append(rows, []string{o.OutputKey, o.OutputValue, o.Description})
	}
	return result, writeList(r, "outputs", items, rows)
}

// writeOutput writes one value, for a script to take.
func (r *run) writeOutput(outputs []output, key string) error {
	var keys []string
	for _, o := range outputs {
		switch {
		case o.OutputKey != key:
			keys = append(keys, o.OutputKey)
		case r.settings.format == "json":
			return printJSON(r, o.OutputValue)
		default:
			return r.print(o.OutputValue + "\n")
		}
	}
	return fmt.Errorf("%s has no output %s%s; it has %s",
		r.settings.subject(), key, suggest.Hint(key, keys), cmp.Or(strings.Join(keys, ", "), "none"))
}
