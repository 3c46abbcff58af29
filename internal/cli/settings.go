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

	"skiff/internal/config"
	"skiff/internal/suggest"
	"skiff/internal/workspace"
	"skiff/sync"
)

// Variables that stand for no flag.
const (
	ciVariable        = "CI"
	buildModeVariable = "SAM_BUILD_MODE"
)

const templateVariable = "SAM_TEMPLATE_FILE"

// settings are what flags, variables and samconfig come to. A command's
// options fill some of the fields, and the others stay zero.
type settings struct {
	sync.Options
	watch sync.WatchOptions
	build workspace.ExportOptions

	cacheDir string
	useJSON  bool

	app        string
	only       []string
	cdkContext map[string]string

	values                config.Table // in force
	file                  *config.File
	configFile, configEnv string
	saveParams            bool
	warnings              []string

	region, profile string
	sandbox         bool
	hotswapGiven    bool
	yes, noPrompts  bool

	quiet, debug bool
	output       string // of the events
	format       string // of the command's document
	trace        string
	outputsFile  string
	templateOut  string

	watching, poll, withLogs bool
	dryRun, detailedExitCode bool
	changeSet                bool

	uncached, lint bool

	deploy deploySettings
	logs   logSettings
	invoke invokeSettings
}

// load reads the settings afresh. With an error it still returns those that
// it could read, which say how to show the error and which files to watch.
func (l *commandLine) load() (*settings, error) {
	s := new(settings)
	options := l.command.allOptions(s)
	given := config.Table{}
	defaults := config.Table{}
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
	defaultErr := apply(once, defaults)
	givenErr := apply(once, given)
	configErr := l.openConfig(s, rest)
	if err := cmp.Or(defaultErr, givenErr, configErr); err != nil {
		return s, err
	}
	if l.command.defaults != nil {
		maps.Copy(defaults, l.command.defaults(s.file))
	}
	maps.Copy(defaults, l.inherited(s))
	values, byDeploy := s.file.Resolve(given, defaults, l.command.tables...)
	if err := apply(rest, values); err != nil {
		return s, err
	}
	s.values = values
	s.MaybeProduction = byDeploy
	if s.deploy.onFailure != "" && !l.has("disable_rollback") {
		s.DisableRollback = s.deploy.onFailure == "do_nothing"
	}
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

// configCandidates returns the paths where samconfig is looked for, in order.
func (l *commandLine) configCandidates(name string) []string {
	typed, _ := l.given["template_file"].Text()
	first := filepath.Dir(typed)
	second := first
	appFile, _ := l.given["app"].Text()
	switch {
	case l.within != nil && name == "": // a stack's own is beside its template
	case appFile != "":
		first = filepath.Dir(appFile)
		second = "."
	case typed == "":
		second = filepath.Dir(os.Getenv(templateVariable))
	case name != "": // a file that was asked for must not go unread
		second = "."
	}
	paths := config.Candidates(first, name)
	if second != first && !filepath.IsAbs(name) {
		paths = append(paths, config.Candidates(second, name)...)
	}
	return paths
}

func (l *commandLine) openConfig(s *settings, options []option) (err error) {
	s.watch.Settings = l.configCandidates(s.configFile)
	if l.within != nil && s.configFile == "" {
		s.watch.Settings = append(s.watch.Settings, l.within.file.Path)
	}
	s.file, err = config.Open(s.watch.Settings, s.configEnv)
	if err != nil {
		return err
	}
	named := len(config.Candidates(".", s.configFile)) == 1
	if named && !s.file.Exists() && !s.saveParams {
		return fmt.Errorf("--config-file: there is no %s; a relative path starts at the folder of --template-file",
			s.file.Path)
	}
	var keys []string
	for _, o := range options {
		keys = append(keys, o.key())
	}
	s.warnings = s.file.Ignored(l.command.tables[0], func(key string) string {
		if slices.Contains(keys, key) {
			return ""
		}
		if flag := "--" + strings.ReplaceAll(key, "_", "-"); slices.Contains(l.command.flags(), flag) {
			return "only the flag " + flag + " counts"
		}
		return fmt.Sprintf("skiff %s reads no such key%s", l.command.name, suggest.Hint(key, keys))
	})
	return nil
}

// check refuses settings that are missing, or that would be ignored together.
func (l *commandLine) check(s *settings, options []option) error {
	needsStack := slices.ContainsFunc(options, func(o option) bool { return o.name == "stack-name" })
	setsUpContainer := l.has("build_image") || l.has("container_env_var_file") || l.has("container_env_var")
	switch {
	case s.deploy.guided:
		return usagef("--guided is not supported; pass --stack-name and the rest, and keep them with --save-params")
	case needsStack && s.StackName == "" && s.app == "" && !l.command.stackOptional:
		return s.errNoStackName()
	case len(s.Filter.Resources)+len(s.Filter.Types) > 0 && !s.Filter.CodeOnly:
		return usagef("--resource-id and --resource narrow only a code sync; add --code")
	case s.Build.UseContainer && s.Build.InSource:
		return usagef("--use-container and --build-in-source exclude each other; drop one")
	case l.has("on_failure") && l.has("disable_rollback"):
		return usagef("--on-failure and --disable-rollback exclude each other; drop one")
	case !s.Build.UseContainer && setsUpContainer:
		return usagef("a build image and its variables need --use-container")
	}
	return l.checkApp(s)
}

func (s *settings) errNoStackName() error {
	return usagef("no stack is named; pass --stack-name, or set stack_name under %s.global.parameters in %s%s",
		s.configEnv, s.file.Path, strings.Join(append([]string{""}, s.warnings...), "\n"))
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
	for _, name := range []string{"template.yaml", "template.yml", "template.json"} {
		s.Template = name
		if _, err := os.Stat(s.Template); err == nil {
			return nil
		}
	}
	return errors.New("this folder has no template.yaml, template.yml or template.json; " +
		"name the template with --template-file")
}

// folder returns the one that holds the app or the template.
func (s *settings) folder() string { return filepath.Dir(filepath.Clean(cmp.Or(s.app, s.Template))) }

// subject names the app or the stack, for a message.
func (s *settings) subject() string { return cmp.Or(s.app, "stack "+s.StackName) }

// ownFiles returns those that skiff writes, which are no input of a build.
func (s *settings) ownFiles() []string {
	return slices.DeleteFunc([]string{s.trace, s.outputsFile, s.templateOut}, func(path string) bool { return path == "" })
}
