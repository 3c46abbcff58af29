// Package ruby installs a Ruby function's gems with Bundler.
package ruby

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/build/paths"
	"skiff/internal/textfile"
)

// bundlerConfig tells Bundler on Lambda where the gems are.
const bundlerConfig = `---
BUNDLE_PATH: "vendor/bundle"
BUNDLE_WITHOUT: "development:test"
BUNDLE_FROZEN: "true"
`

// Build ships the source with its gems in vendor/bundle.
func Build(ctx context.Context, j *build.Job) (build.Contents, error) {
	gemfile := j.LayerManifest("Gemfile")
	if gemfile == "" {
		return build.ShipFolder(ctx, j)
	}
	files, err := j.SourceFiles(ctx, "/vendor/bundle", "/.bundle")
	if err != nil {
		return build.Contents{}, err
	}
	r := newRecipe(ctx, j, gemfile, files)
	if j.Spec.Manifest != "" { // Bundler reads it on Lambda too.
		files = append(files, archive.Literal("Gemfile", r.Read(gemfile)))
	}
	step, err := r.Step(install)
	files = slices.DeleteFunc(files, archive.Named("Gemfile.lock")) // The install's is up to date.
	return build.Contents{Step: step, Files: files}, err
}

// HandlerFiles returns the source file of a handler such as "app.Orders::Handler.process".
func HandlerFiles(handler string) []string {
	file, _, _ := strings.Cut(path.Clean(handler), ".")
	return []string{file + ".rb"}
}

func newRecipe(ctx context.Context, j *build.Job, gemfile string, files []archive.Entry) *build.Recipe {
	source := j.Spec.Source
	r := j.NewRecipe("bundler")
	r.InSource = false
	r.AddToKey(j.CompilerHost())
	if j.Spec.Kind == build.Layer {
		r.AddToKey(gemHome(j))
	}
	r.AddToolVersion(ctx, "ruby", "-e", "print RUBY_VERSION")
	copyAs := func(name, path string) string {
		text := r.Read(path)
		if text != nil {
			r.Write(filepath.Join(source, name), text)
		}
		return string(text)
	}
	text := copyAs("Gemfile", gemfile)
	lock := copyAs("Gemfile.lock", gemfile+".lock")
	addSettings(r, filepath.Join(source, ".bundle/config"))
	r.AddToKey(build.WithoutPasswords(text), build.WithoutPasswords(lock))
	r.AddFiles(filepath.Join(source, ".ruby-version"))
	r.AddTree(ctx, filepath.Join(source, "vendor", "cache"))
	if regexp.MustCompile(`(?m)^[^#\n]*path\b[^#\n]*["'](\.\./|/)`).MatchString(text) {
		const advice = "move the gem inside, or put its .gem file in vendor/cache"
		r.Fail(fmt.Errorf("%s takes a gem from outside %s, where Lambda cannot find it; %s", gemfile, source, advice))
	}
	if regexp.MustCompile(`\b(path|gemspec|eval_gemfile|require_relative|File)\b`).MatchString(text) {
		r.AddEntries(source, files...) // A Gemfile is a program, and this one reads others.
	}
	return r
}

// addSettings gives the step the project's settings for Bundler. Those for a host,
// such as its credentials, do not count towards the key.
func addSettings(r *build.Recipe, path string) {
	var copied []byte
	for line := range strings.Lines(textfile.WithLineFeeds(textfile.Decode(r.Read(path)))) {
		name, value, isSetting := strings.Cut(strings.TrimSpace(line), ": ")
		setsPath := name == "BUNDLE_PATH" || name == "BUNDLE_PATH__SYSTEM"
		namesHost := strings.Contains(name, "__") && !strings.HasPrefix(name, "BUNDLE_BUILD__") && !setsPath
		if isSetting && !namesHost {
			r.AddToKey(name, value)
		}
		if !setsPath { // It would override the install's own.
			copied = append(copied, line...)
		}
	}
	if copied != nil {
		r.Write(path, copied)
	}
}

func install(ctx context.Context, w *build.Workdir) ([]archive.Entry, error) {
	j := w.Job
	dir := w.Path(j.Spec.Source)
	err := w.Run(ctx, build.Command{
		Dir: dir,
		Env: []string{
			"BUNDLE_GEMFILE=" + filepath.Join(dir, "Gemfile"),
			"BUNDLE_PATH=vendor/bundle",
			"BUNDLE_WITHOUT=development:test",
		},
		Args: []string{"bundle", "install", "--quiet"},
	})
	if err != nil {
		return nil, err
	}
	entries, err := installedGems(ctx, j, filepath.Join(dir, "vendor/bundle"))
	if err != nil {
		return nil, err
	}
	lock, err := j.Cache.Trace().Read(filepath.Join(dir, "Gemfile.lock"))
	if err != nil {
		return nil, err
	}
	entries = append(entries,
		archive.Literal(".bundle/config", []byte(bundlerConfig)),
		archive.Literal("Gemfile.lock", []byte(build.WithoutPasswords(string(lock)))),
	)
	return entries, j.CheckCompiled(entries, isCompiled)
}

// installedGems returns what Bundler wrote in dir, moved to where the runtime's Ruby looks.
func installedGems(ctx context.Context, j *build.Job, dir string) ([]archive.Entry, error) {
	if !paths.IsDir(dir) {
		return nil, nil
	}
	// The logs and makefiles of native extensions have this machine's paths.
	filter := build.Filter{Exclude: []string{"gem_make.out", "mkmf.log", "*.o", "*.gem", "Makefile"}}
	installed, err := j.Outputs(ctx, dir, "vendor/bundle/", filter)
	if err != nil {
		return nil, err
	}
	var entries []archive.Entry
	for _, entry := range installed {
		parts := strings.SplitN(entry.Name, "/", 5)
		name := parts[len(parts)-1] // within vendor/bundle/ruby/<version>
		if path.Dir(name) == "bin" {
			continue
		}
		if bundlePath(j)+name != entry.Name && isCompiled(name) { // Gems in plain Ruby run on any version.
			const advice = "put that version on PATH, or build with --use-container"
			return nil, fmt.Errorf("%s was compiled for another Ruby than %s; %s", entry.Name, j.Runtime(), advice)
		}
		entry.Name = gemHome(j) + name
		entries = append(entries, entry)
	}
	if j.Spec.Kind == build.Layer {
		// For a function that points Bundler or GEM_PATH at the layer's vendor/bundle.
		entries = append(entries, archive.Link(path.Clean(bundlePath(j)), "../../../../gems/"+abiVersion(j)))
	}
	return entries, nil
}

func abiVersion(j *build.Job) string { return strings.TrimPrefix(j.Runtime(), "ruby") + ".0" }

// bundlePath returns where the runtime's own Bundler would install gems.
func bundlePath(j *build.Job) string { return "vendor/bundle/ruby/" + abiVersion(j) + "/" }

// gemHome returns the folder of the zip that is in Lambda's GEM_PATH.
func gemHome(j *build.Job) string {
	if j.Spec.Kind == build.Layer {
		return "ruby/gems/" + abiVersion(j) + "/"
	}
	return bundlePath(j)
}

func isCompiled(name string) bool { return paths.HasSuffix(name, ".so", ".bundle") }
