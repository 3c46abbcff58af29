package build

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// install returns the step that installs what the main package loads, as
// node_modules. Given that package's files, the step's output has them too.
func (j *job) install(ctx context.Context, p *nodeProject, files []archive.Entry) (*step, error) {
	r := j.recipe(p.manager)
	if _, err := j.nodeProject(r.trace, p.main.dir); err != nil { // Now for the step's own trace.
		return nil, err
	}
	r.note(j.host(), j.property("UseNpmCi").text(), strconv.FormatBool(p.main.tested))
	r.tool(ctx, "node", "--version")
	version := r.managerVersion(ctx, p.manager)
	r.npmrc(p)
	if files != nil {
		r.add(p.main.dir, files)
	}
	for _, local := range p.locals {
		entries, err := j.packlist(ctx, r.trace, local)
		r.fail(err)
		r.add(local.dir, entries)
		r.file(filepath.Join(local.dir, "package-lock.json"))
	}
	for _, written := range sortedKeys(p.tarballs) {
		entry, err := entryOf(r.trace, p.tarballs[written])
		r.fail(err)
		r.note(written, r.take(filepath.Dir(entry.Path), []archive.Entry{entry}))
	}
	for _, name := range []string{"pnpm-workspace.yaml", ".pnpmfile.cjs", ".yarnrc", ".yarnrc.yml"} {
		r.file(filepath.Join(p.root.dir, name))
	}
	for _, name := range []string{"patches", ".yarn/patches", ".yarn/plugins", ".yarn/releases"} {
		r.tree(ctx, filepath.Join(p.root.dir, name))
	}
	r.nodeManifests(p, files != nil)

	return r.step(func(ctx context.Context, s *site) ([]archive.Entry, error) {
		if err := s.run(ctx, s.installs(p, version)...); err != nil {
			return nil, err
		}
		entries, err := s.modules(ctx, p)
		if err == nil && files != nil {
			var own []archive.Entry
			own, err = s.localFiles(ctx, p.main)
			entries = append(entries, own...)
		}
		if err == nil && p.main.tested {
			err = s.run(ctx, command{dir: s.at(p.main.dir), args: []string{"npm", "test"}})
		}
		if err != nil {
			return nil, err
		}
		return entries, j.checkNative(entries, func(name string) bool {
			return strings.HasSuffix(name, ".node") && strings.Contains(name, "build/Release/")
		})
	})
}

// managerVersion is tool for a package manager. Starting one takes longer than
// the rest of a cached build, so its own manifest is asked first.
func (r *recipe) managerVersion(ctx context.Context, manager string) string {
	path, _ := exec.LookPath(manager)
	if script, err := filepath.EvalSymlinks(path); err == nil && !r.job.options.UseContainer {
		var own struct{ Name, Version string }
		text, _ := r.trace.Quiet().Read(filepath.Join(script, "../..", packageJSON))
		if json.Unmarshal(text, &own) == nil && own.Name == manager {
			r.note(own.Version)
			return own.Version
		}
	}
	return r.tool(ctx, manager, "--version")
}

// npmrc gives the step the settings from the project's root down to the function,
// as one file. Credentials do not count towards the key.
func (r *recipe) npmrc(p *nodeProject) {
	credential := regexp.MustCompile(`(?m)^.*_(?:auth|authToken|password)\s*=\s*"?(.*?)"?\s*$`)
	var text []byte
	for dir := range upward(p.main.dir) {
		if within(dir, p.root.dir) || within(dir, r.job.options.Root) || dir == r.job.options.Root {
			if own := r.read(filepath.Join(dir, ".npmrc")); own != nil {
				text = slices.Concat(own, []byte("\n"), text)
			}
		}
	}
	for _, match := range credential.FindAllSubmatch(text, -1) {
		r.secrets = append(r.secrets, os.ExpandEnv(string(match[1])))
	}
	r.note(withoutPasswords(string(credential.ReplaceAll(text, nil))))
	for _, pkg := range append([]*nodePackage{p.root}, p.locals...) {
		if text != nil && !p.isMember(pkg.dir) {
			r.write(filepath.Join(pkg.dir, ".npmrc"), text)
		}
	}
}

// nodeManifests gives the step each package.json and the lock file. Scripts are taken
// out where they have run already, or where their files are not there.
func (r *recipe) nodeManifests(p *nodeProject, whole bool) {
	// What does not bear on the install is left out of the key, so that functions share one.
	alone := !whole && p.members == nil && p.locals == nil
	for _, pkg := range p.packages() {
		var fields map[string]json.RawMessage
		r.fail(json.Unmarshal(pkg.text, &fields))
		if fields == nil {
			continue
		}
		loaded := slices.ContainsFunc(p.locals, func(local *nodePackage) bool { return local.dir == pkg.dir })
		// A workspace's root has scripts for its developers, but its patches apply to what ships.
		patches := pkg.dir == p.root.dir && strings.Contains(pkg.Scripts.value["postinstall"], "patch-package")
		var scripts map[string]string
		if loaded || patches || pkg.dir == p.main.dir && whole {
			scripts = pkg.installScripts()
		}
		if delete(fields, "scripts"); scripts != nil {
			fields["scripts"] = r.marshal(scripts)
		}
		for field, needs := range map[string]map[string]string{"dependencies": pkg.Dependencies.value, "optionalDependencies": pkg.OptionalDependencies.value} {
			for name, version := range needs {
				// An absolute path would lead out of the copy.
				if written, path := localPath(pkg.dir, version); filepath.IsAbs(written) && isDir(path) {
					needs = maps.Clone(needs)
					needs[name] = "file:" + relative(pkg.dir, path)
					fields[field] = r.marshal(needs)
				}
			}
		}
		if p.lock == "" && p.members == nil {
			delete(fields, "devDependencies") // npm would look them up only to leave them out.
		}
		r.write(filepath.Join(pkg.dir, packageJSON), r.marshal(fields))
		if alone {
			for _, name := range []string{"name", "version", "description", "main", "type", "files", "author", "license", "private", "keywords"} {
				delete(fields, name)
			}
		}
		r.note(relative(p.main.dir, pkg.dir), withoutPasswords(string(r.marshal(fields))))
	}
	if p.lock != "" {
		text := r.read(p.lock)
		// Given a local tarball's old checksum, npm would take its old content from the cache.
		r.write(p.lock, regexp.MustCompile(`("resolved": "file:[^"]*"),\s*"integrity": "[^"]*"`).ReplaceAll(text, []byte("$1")))
		if alone {
			text = bytes.Replace(text, append([]byte(`"name": `), r.marshal(p.main.Name)...), nil, 2)
		}
		r.note(withoutPasswords(string(text)))
	}
}

func (r *recipe) marshal(value any) []byte {
	text, err := json.Marshal(value)
	r.fail(err)
	return text
}

// installs returns the commands that install a project. In the source they leave
// development tools in place, and modules picks out what ships.
func (s *site) installs(p *nodeProject, version string) []command {
	frozen := s.job.property("UseNpmCi").on() && p.lock != ""
	main := command{dir: s.at(p.root.dir)}
	var lean []string
	switch {
	case p.manager == "pnpm":
		main.args = []string{"pnpm", "install", "--config.confirmModulesPurge=false", pick(frozen, "--frozen-lockfile", "--no-frozen-lockfile")}
		if lean = []string{"--prod"}; p.members != nil && p.main != p.root {
			lean = append(lean, "--filter", "{./"+relative(p.root.dir, p.main.dir)+"}...")
		}
	case p.manager == "yarn" && p.berry(s.trace, version):
		main = command{dir: s.at(p.main.dir), args: []string{"yarn", "workspaces", "focus"}, env: []string{"YARN_NODE_LINKER=node-modules"}}
		lean = []string{"--production"}
	case p.manager == "yarn":
		main.args = []string{"yarn", "install", "--non-interactive", pick(frozen, "--frozen-lockfile", "--pure-lockfile")}
		if len(p.tarballs) > 0 {
			main.args = append(main.args, "--cache-folder", s.temp("yarn")) // Its cache knows a tarball by name alone.
		}
		lean = []string{"--production", "--ignore-engines"}
	default:
		main.args = npm(pick(frozen && filepath.Ext(p.lock) == ".json", "ci", "install"))
		if lean = []string{"--omit=dev"}; p.main != p.root {
			lean = append(lean, "--workspace", "./"+relative(p.root.dir, p.main.dir), "--include-workspace-root")
		}
	}
	commands := []command{main}
	if !s.inSource {
		commands[0].args = append(main.args, lean...)
	}
	// A folder outside the workspace is only linked, so it needs an install of its own.
	for _, local := range p.locals {
		if (p.manager == "npm" || local.linked) && !p.isMember(local.dir) && len(local.needs()) > 0 {
			commands = append(commands, command{dir: s.at(local.dir), args: append(npm("install"), pick(s.inSource, "--include=dev", "--omit=dev"))})
		}
	}
	if cpu := s.job.cpu("x64", "arm64"); !s.inSource {
		for i := range commands {
			commands[i].env = append(commands[i].env, "npm_config_os=linux", "npm_config_cpu="+cpu, "npm_config_libc=glibc", "npm_config_platform=linux", "npm_config_arch="+cpu)
			if commands[i].args[0] == "pnpm" {
				commands[i].args = append(commands[i].args, "--config.os=linux", "--config.cpu="+cpu, "--config.libc=glibc")
			}
		}
	}
	return commands
}

func npm(verb string) []string {
	return []string{"npm", verb, "--no-audit", "--no-fund", "--no-save", "--no-update-notifier", "--install-links=false", "--loglevel=error"}
}

// berry reports whether the project uses Yarn 2 or later.
func (p *nodeProject) berry(t *cache.Trace, version string) bool {
	if declared, ok := strings.CutPrefix(p.root.PackageManager, "yarn@"); ok {
		version = declared
	}
	return version != "" && !strings.HasPrefix(version, "1.") || firstFile(t, p.root.dir, ".yarnrc.yml") != ""
}

func pick(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
