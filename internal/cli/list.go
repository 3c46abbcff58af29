package cli

import (
	"cmp"
	"context"

	"skiff/internal/config"
	"skiff/internal/inventory"
	"skiff/internal/ui"
	"skiff/telemetry"
)

func resourcesCommand() command {
	return command{
		name:     "resources",
		summary:  `List what is deployed, nested stacks included; also "list resources"`,
		examples: []string{"skiff list resources --stack-name dev --output json"},
		tables:   []string{"list_resources", "sync", config.Deploy},
		options:  (*settings).listGroups,
		document: always,
		run:      runResources,
	}
}

func endpointsCommand() command {
	return command{
		name:     "endpoints",
		summary:  `List the URLs of APIs, functions and custom domains; also "list endpoints"`,
		examples: []string{"skiff list endpoints --stack-name dev"},
		tables:   []string{"list_endpoints", "sync", config.Deploy},
		options:  (*settings).listGroups,
		document: always,
		run:      runEndpoints,
	}
}

func always(*settings) bool { return true }

func (s *settings) listGroups() []group {
	format := option{
		name:    "output",
		initial: "table",
		value:   choice(&s.format, "table", "json"),
		usage:   "json has SAM's field names",
	}
	return []group{s.stackOptions(), s.appOptions(), {"Lists", []option{format}}, s.projectOptions("t")}
}

func runResources(ctx context.Context, r *run) (result telemetry.Result, err error) {
	resources, err := gatherSelected(ctx, r, (*member).resources)
	if err != nil {
		return result, err
	}
	type item struct {
		Path   string `json:"LogicalResourceId"`
		ID     string `json:"PhysicalResourceId"`
		Type   string `json:"ResourceType"`
		Status string `json:"ResourceStatus"`
	}
	items := []item{}
	rows := [][]string{{"Resource", "Type", "Status", "Physical id"}}
	for _, found := range resources {
		items = append(items, item{found.Path, found.ID, found.Type, found.Status})
		rows = append(rows, []string{found.Path, found.Type, found.Status, found.ID})
	}
	return result, writeList(r, "resources", items, rows)
}

func (m *member) endpoints(ctx context.Context) ([]inventory.Endpoint, error) {
	resources, err := m.resources(ctx)
	if err != nil {
		return nil, err
	}
	return inventory.Endpoints(ctx, m.cfg, resources)
}

func runEndpoints(ctx context.Context, r *run) (result telemetry.Result, err error) {
	endpoints, readErr := gatherSelected(ctx, r, (*member).endpoints)
	if readErr != nil && len(endpoints) == 0 {
		return result, readErr
	}
	type item struct {
		Path string   `json:"LogicalResourceId"`
		ID   string   `json:"PhysicalResourceId"`
		URLs []string `json:"CloudEndpoint"`
	}
	items := []item{}
	rows := [][]string{{"Resource", "URL"}}
	for _, found := range endpoints {
		items = append(items, item{found.Path, found.ID, found.URLs})
		for _, url := range found.URLs {
			rows = append(rows, []string{found.Path, url})
		}
	}
	err = writeList(r, "endpoints", items, rows)
	return result, cmp.Or(readErr, err)
}

// gatherSelected connects, and is gather for the stacks that the run acts on.
func gatherSelected[T any](ctx context.Context, r *run, read func(*member, context.Context) ([]T, error)) ([]T, error) {
	a, err := r.connectStacks(ctx)
	if err != nil {
		return nil, err
	}
	r.tellLeft(a.leftOut())
	return gather(a.selected(), func(m *member) ([]T, error) { return read(m, ctx) })
}

// writeList writes items as JSON if that was asked for, and else the rows of their table.
func writeList[T any](r *run, things string, items []T, rows [][]string) error {
	if r.settings.format == "json" {
		return printJSON(r, items)
	}
	return r.terminal.Apart(func() error { return ui.WriteTable(r.stdout, things, rows) })
}

func printJSON[T any](r *run, v T) error {
	data, err := indented(v)
	if err != nil {
		return err
	}
	return r.terminal.Print(r.stdout, string(data))
}
