package localrun

import (
	"context"
	_ "embed" // for the bootstraps
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

var (
	//go:embed bootstrap.py
	pythonBootstrap string
	//go:embed bootstrap.cjs
	nodeBootstrap string
)

// A program returns the command line that serves an unpacked function.
type program func(Function, files) ([]string, error)

func (r *Runner) programFor(ctx context.Context, name string) (program, error) {
	if strings.HasPrefix(name, "provided") || name == "go1.x" {
		return executable, nil
	}
	for _, language := range languages() {
		number, ok := strings.CutPrefix(strings.TrimSuffix(name, ".x"), language.runtime)
		version, err := strconv.Atoi(number)
		if !ok || err != nil {
			continue
		}
		interpreter, err := r.interpreters.nearest(ctx, language, version, r.warn)
		if err != nil {
			return nil, err
		}
		return func(_ Function, f files) ([]string, error) {
			script := filepath.Join(f.dir, language.script)
			return []string{interpreter, script}, os.WriteFile(script, []byte(language.bootstrap), 0o644)
		}, nil
	}
	return nil, fmt.Errorf("the sandbox runs Python, Node.js and provided runtimes, not %q; invoke it on AWS", name)
}

// executable finds the program of a function that brings its own.
func executable(fn Function, f files) ([]string, error) {
	name := "bootstrap"
	if fn.Runtime == "go1.x" {
		name = fn.Handler
	}
	for _, dir := range []string{f.task, f.opt} {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err != nil {
			continue
		}
		if runtime.GOOS == "windows" {
			_ = os.Link(path, path+".exe") // a layer's may be there already
			path += ".exe"
		}
		return []string{path}, nil
	}
	return nil, fmt.Errorf("the runtime %s needs a file named %s, in the code or in a layer", fn.Runtime, name)
}

// environment is all that a process gets: nothing comes from this one's.
func environment(fn Function, f files, runtimeAPI, logStream string) []string {
	number := strings.TrimSuffix(strings.TrimPrefix(fn.Runtime, "nodejs"), ".x")
	env := map[string]string{
		"HOME":             f.dir,
		"TMPDIR":           f.dir,
		"TMP":              f.dir,
		"TZ":               "UTC",
		"LANG":             "C.UTF-8",
		"PATH":             "/usr/local/bin:/usr/bin:/bin:/opt/bin",
		"LD_LIBRARY_PATH":  "/var/task:/var/task/lib:/opt/lib",
		"NODE_PATH":        "/opt/nodejs/node" + number + "/node_modules:/opt/nodejs/node_modules:/var/task",
		"PYTHONUNBUFFERED": "1",
		"PYTHONUTF8":       "1",
	}
	maps.Copy(env, fn.Env)
	var all []string
	for name, value := range env {
		if strings.HasSuffix(name, "PATH") {
			value = f.localList(value)
		}
		all = append(all, name+"="+value)
	}
	// Of two values for a name, the later counts.
	return append(all,
		"_HANDLER="+fn.Handler,
		"LAMBDA_TASK_ROOT="+f.task,
		"SKIFF_LAYERS_ROOT="+f.opt,
		"AWS_EXECUTION_ENV=AWS_Lambda_"+fn.Runtime,
		"AWS_LAMBDA_RUNTIME_API="+runtimeAPI,
		"AWS_LAMBDA_FUNCTION_NAME="+fn.Name,
		"AWS_LAMBDA_FUNCTION_VERSION="+fn.Version,
		"AWS_LAMBDA_FUNCTION_MEMORY_SIZE="+strconv.Itoa(fn.MemoryMB),
		"AWS_LAMBDA_INITIALIZATION_TYPE=on-demand",
		"AWS_LAMBDA_LOG_GROUP_NAME="+fn.LogGroup,
		"AWS_LAMBDA_LOG_STREAM_NAME="+logStream,
		"AWS_REGION="+fn.Region,
		"AWS_DEFAULT_REGION="+fn.Region,
		"AWS_ENDPOINT_URL="+fn.Endpoint,
		"AWS_ACCESS_KEY_ID=sandbox",
		"AWS_SECRET_ACCESS_KEY=sandbox",
		"AWS_SESSION_TOKEN=sandbox",
		"AWS_CONFIG_FILE="+os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE="+os.DevNull,
		"AWS_EC2_METADATA_DISABLED=true",
	)
}

// localList is local for a search path. A value that names no folder of Lambda's stays as it is.
func (f files) localList(list string) string {
	paths := strings.Split(list, ":")
	for i, path := range paths {
		paths[i] = f.local(path)
	}
	if strings.Join(paths, ":") == list {
		return list
	}
	return strings.Join(paths, string(os.PathListSeparator))
}
