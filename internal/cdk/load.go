package cdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"skiff/internal/build/paths"
	"skiff/telemetry"
)

// IsApp reports whether a path is a cdk.json, or the folder of a cloud assembly.
func IsApp(path string) bool { return filepath.Base(path) == "cdk.json" || paths.IsDir(path) }

// Profile returns the AWS profile that an app's settings name, or "". Load reports their mistakes.
func Profile(path string) string {
	if paths.IsDir(path) {
		return ""
	}
	c, _ := readConfig(path)
	return c.Profile
}

// A Loader loads an app, time after time. It runs the app again only if that may give something new.
type Loader struct {
	// Watching asks for the Inputs of a cdk.json, and for the assets' origins.
	Watching bool
	// Paths are more inputs. Own are the absolute paths of files that skiff writes, which are none.
	Paths, Own []string
	// Context ranks above that of the files. It must not change from one Load to the next.
	Context map[string]string
	Events  *telemetry.Stream

	last      *synthesis
	rewritten map[string]bool // during the last run of the app
}

// A synthesis is an assembly, with what it was made from.
type synthesis struct {
	*Assembly
	env    Environment
	inputs inputs
	// pushed has the files that the assembly depends on only as the code of its functions and layers.
	pushed map[string]bool
}

// Load returns the assembly in a folder, or that of a cdk.json. A stack that names no
// account or region gets those of env. Even with an error it returns one, for its Inputs.
func (l *Loader) Load(ctx context.Context, path string, env Environment) (*Assembly, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return new(Assembly), err
	}
	if paths.IsDir(path) {
		return l.readFinished(path, env)
	}
	c, err := readConfig(path)
	if err != nil {
		return &Assembly{Inputs: c.files}, err
	}
	if finished := paths.Resolve(c.dir, c.App); paths.IsDir(finished) {
		return l.readFinished(finished, env)
	}
	var now inputs
	if l.Watching {
		now = l.scan(c)
	}
	if last := l.last; last != nil && last.env == env && last.inputs.same(now, last.pushed) {
		return &Assembly{Stacks: last.Stacks, Inputs: now.watched}, nil
	}
	l.last = nil
	end := l.Events.Start(telemetry.Build, filepath.Base(path))
	err = c.synthesize(ctx, env, l.Context)
	end("synthesized", err)
	if err != nil {
		return &Assembly{Inputs: now.watched}, err
	}
	a, err := readAssembly(c.Output, env)
	a.Inputs = now.watched
	if l.Watching && err == nil {
		now.folders = slices.DeleteFunc(now.folders, func(dir string) bool { return dir == c.dir })
		l.keep(&synthesis{a, env, now, a.findOrigins(now)})
	}
	return a, err
}

// keep keeps a synthesis for the next Load, unless the app may have read an edit that
// was then undone. A file that is rewritten in two runs in a row is the app's own work.
func (l *Loader) keep(s *synthesis) {
	before := l.rewritten
	l.rewritten = s.inputs.rewritten()
	for path := range l.rewritten {
		if !before[path] {
			return
		}
	}
	l.last = s
}

// readFinished reads an assembly that someone else has synthesized.
func (l *Loader) readFinished(dir string, env Environment) (*Assembly, error) {
	if len(l.Context) > 0 {
		const next = "name a cdk.json that runs the app"
		return new(Assembly), fmt.Errorf("%s is a finished assembly, which --context cannot change; %s", dir, next)
	}
	return readAssembly(dir, env)
}

func readAssembly(dir string, env Environment) (*Assembly, error) {
	a := new(Assembly)
	err := a.read(dir, nil, env)
	if len(a.Stacks) == 0 {
		err = cmp.Or(err, errors.New("the app has no stack; add one"))
	}
	for _, name := range []string{"cdk.json", "skiff.yaml"} {
		if err != nil && paths.IsFile(filepath.Join(dir, name)) {
			return a, fmt.Errorf("%s is no cloud assembly; name its %s", dir, name)
		}
	}
	return a, err
}
