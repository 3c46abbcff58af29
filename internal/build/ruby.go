package build

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/archive"
)

// buildRuby ships the source with its gems in vendor/bundle.
func buildRuby(ctx context.Context, j *job) (plan, error) {
	gemfile := j.manifest("Gemfile")
	if gemfile == "" {
		return packFolder(ctx, j)
	}
	source := j.spec.Source
	files, err := j.source(ctx, "/vendor/bundle", "/.bundle")
	if err != nil {
		return plan{}, err
	}
	r := j.recipe("bundler")
	r.inSource = false
	r.note(j.host())
	r.tool(ctx, "ruby", "-e", "print RUBY_VERSION")
	for name, path := range map[string]string{"Gemfile": gemfile, "Gemfile.lock": gemfile + ".lock", ".bundle/config": filepath.Join(source, ".bundle/config")} {
		if text := r.read(path); text != nil {
			r.write(filepath.Join(source, name), text)
		}
	}
	text := string(r.read(gemfile))
	r.note(withoutPasswords(text), withoutPasswords(string(r.read(gemfile+".lock"))))
	r.file(filepath.Join(source, ".ruby-version"))
	r.tree(ctx, filepath.Join(source, "vendor", "cache"))
	if regexp.MustCompile(`(?m)^[^#\n]*path\b[^#\n]*["'](\.\./|/)`).MatchString(text) {
		return plan{}, fmt.Errorf("%s takes a gem from outside %s, where Lambda cannot find it; move the gem inside, or put its .gem file in vendor/cache", gemfile, source)
	}
	if regexp.MustCompile(`\b(path|gemspec|eval_gemfile|require_relative|File)\b`).MatchString(text) {
		r.add(source, files) // A Gemfile is a program, and this one reads others.
	}

	step, err := r.step(func(ctx context.Context, s *site) ([]archive.Entry, error) {
		env := []string{"BUNDLE_GEMFILE=" + s.at(filepath.Join(source, "Gemfile")), "BUNDLE_PATH=vendor/bundle", "BUNDLE_WITHOUT=development:test"}
		if err := s.run(ctx, command{dir: s.at(source), env: env, args: []string{"bundle", "install", "--quiet"}}); err != nil {
			return nil, err
		}
		// The logs and makefiles of native extensions have this machine's paths.
		entries, err := j.gather(ctx, s.at(filepath.Join(source, "vendor/bundle")), "vendor/bundle/", filter{names: []string{"gem_make.out", "mkmf.log", "*.o", "*.gem", "Makefile"}})
		if err != nil && isDir(s.at(filepath.Join(source, "vendor/bundle"))) {
			return nil, err
		}
		want := "vendor/bundle/ruby/" + strings.TrimPrefix(j.runtime(), "ruby") + ".0/"
		entries = slices.DeleteFunc(entries, func(entry archive.Entry) bool {
			return strings.Count(entry.Name, "/") == 5 && path.Base(path.Dir(entry.Name)) == "bin"
		})
		for i, entry := range entries {
			// Gems in plain Ruby run on any version, but must be where Lambda looks.
			parts := strings.SplitN(entry.Name, "/", 5)
			if entries[i].Name = want + parts[len(parts)-1]; entries[i].Name != entry.Name && compiledGem(entry.Name) {
				return nil, fmt.Errorf("%s was compiled for another Ruby than %s; put that version on PATH, or build with --use-container", entry.Name, j.runtime())
			}
		}
		lock, err := j.store.Trace().Read(s.at(filepath.Join(source, "Gemfile.lock")))
		if err != nil {
			return nil, err
		}
		config := "---\nBUNDLE_PATH: \"vendor/bundle\"\nBUNDLE_WITHOUT: \"development:test\"\nBUNDLE_FROZEN: \"true\"\n"
		entries = append(entries, archive.Literal(".bundle/config", []byte(config)), archive.Literal("Gemfile.lock", []byte(withoutPasswords(string(lock)))))
		return entries, j.checkNative(entries, compiledGem)
	})
	return plan{step: step, files: slices.DeleteFunc(slices.Clone(files), named("Gemfile.lock"))}, err
}

func compiledGem(name string) bool { return path.Ext(name) == ".so" || path.Ext(name) == ".bundle" }
