package cdk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"

	"skiff/internal/build"
	"skiff/internal/build/paths"
)

// A config is a cdk.json, over the user's own and the context that the CDK has saved.
type config struct {
	App, Build, Output string
	Profile            string
	Context            map[string]json.RawMessage
	Watch              struct{ Exclude build.Value }

	PathMetadata, AssetMetadata, VersionReporting bool

	dir   string
	files []string // that it is read from
}

func readConfig(path string) (*config, error) {
	c := &config{Output: "cdk.out", PathMetadata: true, AssetMetadata: true, VersionReporting: true}
	c.dir = filepath.Dir(path)
	home, _ := os.UserHomeDir() // without one there are no settings there
	own := filepath.Join(home, ".cdk.json")
	saved := filepath.Join(c.dir, "cdk.context.json")
	c.files = []string{path, saved}
	for _, err := range []error{readJSON(own, c), readJSON(saved, &c.Context)} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return c, err
		}
	}
	if err := readJSON(path, c); err != nil {
		return c, fmt.Errorf("read the app: %w; check --app", err)
	}
	if c.App == "" {
		return c, fmt.Errorf(`%s names no command; add one, as in "app": "node app.js"`, path)
	}
	c.Output = paths.Resolve(c.dir, c.Output)
	return c, nil
}

// context returns what the CDK's own command line gives an app, so that both get the same templates.
func (c *config) context(given map[string]string) map[string]json.RawMessage {
	all := map[string]json.RawMessage{}
	maps.Copy(all, c.Context)
	for key, text := range given {
		all[key], _ = json.Marshal(text) // text always encodes
	}
	for key, on := range map[string]bool{
		"aws:cdk:enable-path-metadata":      c.PathMetadata,
		"aws:cdk:enable-asset-metadata":     c.AssetMetadata,
		"aws:cdk:version-reporting":         c.VersionReporting,
		"aws:cdk:disable-version-reporting": !c.VersionReporting,
	} {
		if on {
			all[key] = json.RawMessage("true")
		}
	}
	return all
}

// synthesize runs the app.
func (c *config) synthesize(ctx context.Context, env Environment, given map[string]string) error {
	values, err := json.Marshal(c.context(given))
	if err != nil {
		return err
	}
	variables := []string{"CDK_OUTDIR=" + c.Output, "CDK_DEFAULT_REGION=" + env.Region}
	if env.Account != "" {
		variables = append(variables, "CDK_DEFAULT_ACCOUNT="+env.Account)
	}
	if err := os.MkdirAll(c.Output, 0o755); err != nil {
		return err
	}
	const maxVariable = 24_000 // Windows allows the least
	if len(values) > maxVariable {
		file := filepath.Join(c.Output, "skiff.context.json")
		if err := os.WriteFile(file, values, 0o600); err != nil {
			return err
		}
		defer os.Remove(file)
		variables = append(variables, "CONTEXT_OVERFLOW_LOCATION_ENV="+file)
		values = []byte("{}")
	}
	variables = append(variables, "CDK_CONTEXT_JSON="+string(values))
	// Otherwise an app that writes nothing would pass off the last assembly as its own.
	if err := os.Remove(filepath.Join(c.Output, manifestName)); !errors.Is(err, fs.ErrNotExist) && err != nil {
		return err
	}
	if err := c.run(ctx, c.Build, variables); err != nil {
		return err
	}
	return c.run(ctx, c.App, variables)
}

// run runs a line of cdk.json, which is written for a shell.
func (c *config) run(ctx context.Context, line string, variables []string) error {
	if line == "" {
		return nil
	}
	command := build.Command{Title: fmt.Sprintf("cdk.json: %q", line), Dir: c.dir, Env: variables}
	switch {
	case filepath.Ext(line) == ".js" && paths.IsFile(paths.Resolve(c.dir, line)):
		command.Args = []string{"node", line}
	case runtime.GOOS == "windows":
		command.Args = []string{"cmd", "/c", line}
	default:
		command.Args = []string{"sh", "-c", line}
	}
	_, err := command.Output(ctx)
	return err
}
