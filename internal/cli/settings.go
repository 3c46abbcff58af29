package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"skiff/internal/config"
	"skiff/internal/export"
	"skiff/sync"
)

// Variables that stand for no flag.
const (
	ciVariable        = "CI"
	buildModeVariable = "SAM_BUILD_MODE"
)

// settings are what flags, variables and samconfig come to. A command's
// options fill some of the fields, and the others stay zero.
type settings struct {
	sync.Options
	watch sync.WatchOptions
	build export.BuildOptions
	pack  export.PackageOptions

	file                  *config.File
	configFile, configEnv string
	saveParams            bool
	warnings              []string

	region, profile string
	sandbox         bool
	yes, noPrompts  bool

	quiet, debug bool
	output       string // of the events
	format       string // of the command's document
	trace        string
	outputsFile  string
	templateOut  string

	watching, poll, logs     bool
	dryRun, detailedExitCode bool

	uncached, resolveRepos bool

	tail     bool
	logNames []string
	logAge   time.Duration
}

// load reads the settings afresh. With an error it still returns those that
// it could read, which say how to show the error and which files to watch.
func (l *commandLine) load() (*settings, error) {
	s := new(settings)
	options := l.command.allOptions(s)
	given, defaults := config.Table{}, config.Table{}
	for _, o := range options {
		if o.initial != "" {
			defaults[o.key()] = config.Text("the default", o.initial)
		}
		if text := os.Getenv(o.env); text != "" {
			given[o.key()] = config.Text(o.env, text)
		}
	}
	maps.Copy(given, l.given)

	// Those for one run come first, since they say which samconfig to read.
	once := slices.DeleteFunc(slices.Clone(options), func(o option) bool { return !o.once })
	rest := slices.DeleteFunc(options, func(o option) bool { return o.once })
	if err := cmp.Or(apply(once, defaults), apply(once, given), l.openConfig(s, rest)); err != nil {
		return s, err
	}
	values, byDeploy := s.file.Resolve(given, defaults, l.command.tables...)
	if err := apply(rest, values); err != nil {
		return s, err
	}
	s.MaybeProduction = byDeploy
	s.Build.Debug = os.Getenv(buildModeVariable) == "debug"
	return s, l.check(s, rest)
}

// apply stores the values that there are for options. It goes on past a bad one.
func apply(options []option, values config.Table) error {
	var first error
	for _, o := range options {
		if v, ok := values[o.key()]; ok {
			first = cmp.Or(first, o.value.set(v))
		}
	}
	if mistake, ok := errors.AsType[*config.Error](first); ok && strings.HasPrefix(mistake.Origin, "--") {
		return usageError{first}
	}
	return first
}

func (l *commandLine) openConfig(s *settings, options []option) (err error) {
	typed, _ := l.given["template_file"].Text()
	s.watch.Settings = config.Candidates(filepath.Dir(typed), s.configFile)
	if s.file, err = config.Open(s.watch.Settings, s.configEnv); err != nil {
		return err
	}
	if named := len(s.watch.Settings) == 1; named && !s.file.Exists() && !s.saveParams {
		return fmt.Errorf("--config-file: there is no %s; a relative path starts at the folder of --template-file", s.file.Path)
	}
	var keys []string
	for _, o := range options {
		keys = append(keys, o.key())
	}
	s.warnings = s.file.Ignored(l.command.tables[0], func(key string) string {
		if slices.Contains(keys, key) {
			return ""
		}
		return fmt.Sprintf("skiff %s reads no such key%s", l.command.name, suggest(key, keys))
	})
	return nil
}

// check refuses settings that are missing, or that would be ignored together.
func (l *commandLine) check(s *settings, options []option) error {
	needsStack := slices.ContainsFunc(options, func(o option) bool { return o.name == "stack-name" })
	switch {
	case needsStack && s.StackName == "":
		return usagef("no stack is named; pass --stack-name, or set stack_name under %s.global.parameters in %s%s",
			s.configEnv, s.file.Path, strings.Join(append([]string{""}, s.warnings...), "\n"))
	case len(s.Filter.Resources)+len(s.Filter.Types) > 0 && !s.Filter.CodeOnly:
		return usagef("--resource-id and --resource narrow only a code sync; add --code")
	case s.Build.UseContainer && s.Build.InSource:
		return usagef("--use-container and --build-in-source exclude each other; drop one")
	case !s.Build.UseContainer && (l.has("build_image") || l.has("container_env_var_file") || l.has("container_env_var")):
		return usagef("a build image and its variables need --use-container")
	}
	return nil
}

// findTemplate settles on a template, and reports if it is not there. Some
// commands can do without it.
func (s *settings) findTemplate() error {
	if s.Template != "" {
		if _, err := os.Stat(s.Template); err != nil {
			return fmt.Errorf("read the template: %w; check --template-file", err)
		}
		return nil
	}
	for _, s.Template = range []string{"template.yaml", "template.yml", "template.json"} {
		if _, err := os.Stat(s.Template); err == nil {
			return nil
		}
	}
	return errors.New("this folder has no template.yaml, template.yml or template.json; name the template with --template-file")
}
