package node

import (
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"

	"skiff/internal/build"
	"skiff/internal/build/paths"
)

// An installer knows the command lines of a project's package manager.
type installer struct {
	*project
	recipe  *build.Recipe
	version string // empty in a container
	frozen  bool   // fail if the lock file is out of date
}

// newInstaller adds the package manager's version to the recipe.
func newInstaller(ctx context.Context, r *build.Recipe, p *project) installer {
	version, ok := versionFromManifest(r, p.manager)
	if ok {
		r.AddToKey(version)
	} else {
		version = r.AddToolVersion(ctx, p.manager, "--version")
	}
	frozen := r.Job.Property("UseNpmCi").IsTrue() && p.lock != ""
	return installer{project: p, recipe: r, version: version, frozen: frozen}
}

// versionFromManifest reads a package manager's own package.json. Starting one
// takes longer than the rest of a cached build.
func versionFromManifest(r *build.Recipe, manager string) (string, bool) {
	path, _ := exec.LookPath(manager)
	script, err := filepath.EvalSymlinks(path)
	if err != nil || r.Job.Options.UseContainer {
		return "", false
	}
	var own struct{ Name, Version string }
	text, _ := r.Trace.Unwatched().Read(filepath.Join(script, "../..", packageJSON))
	err = json.Unmarshal(text, &own)
	return own.Version, err == nil && own.Name == manager
}

// commands returns the commands that install the project. In the source they leave
// development tools in place, and installedModules picks out what ships.
func (in installer) commands(w *build.Workdir) []build.Command {
	commands := []build.Command{in.mainCommand(w)}
	// A folder outside the workspace is only linked, so it needs an install of its own.
	for _, local := range in.locals {
		linked := in.manager == "npm" || local.linked
		if !linked || in.isMember(local.dir) || len(local.needs()) == 0 {
			continue
		}
		dev := "--omit=dev"
		if w.InSource {
			dev = "--include=dev"
		}
		commands = append(commands, build.Command{Dir: w.Path(local.dir), Args: append(npmArgs("install"), dev)})
	}
	if !w.InSource {
		for i := range commands {
			targetLambda(&commands[i], w.Job.CPU("x64", "arm64"))
		}
	}
	return commands
}

func (in installer) mainCommand(w *build.Workdir) build.Command {
	switch {
	case in.manager == "pnpm":
		return in.pnpm(w)
	case in.manager == "yarn" && in.usesYarnBerry(in.recipe.Trace, in.version):
		return in.yarnBerry(w)
	case in.manager == "yarn":
		return in.yarnClassic(w)
	}
	return in.npm(w)
}

// mainFolder returns the main package's folder as the workspace's root names it.
func (in installer) mainFolder() string { return "./" + paths.Relative(in.root.dir, in.main.dir) }

func (in installer) npm(w *build.Workdir) build.Command {
	verb := "install"
	if in.frozen && filepath.Ext(in.lock) == ".json" {
		verb = "ci"
	}
	args := npmArgs(verb)
	if !w.InSource {
		args = append(args, "--omit=dev")
		if in.main != in.root {
			args = append(args, "--workspace", in.mainFolder(), "--include-workspace-root")
		}
	}
	return build.Command{Dir: w.Path(in.root.dir), Args: args}
}

func npmArgs(verb string) []string {
	return []string{
		"npm", verb, "--no-audit", "--no-fund", "--no-save", "--no-update-notifier",
		"--install-links=false", "--loglevel=error",
	}
}

func (in installer) pnpm(w *build.Workdir) build.Command {
	lockFlag := "--no-frozen-lockfile"
	if in.frozen {
		lockFlag = "--frozen-lockfile"
	}
	args := []string{"pnpm", "install", "--config.confirmModulesPurge=false", lockFlag}
	if !w.InSource {
		args = append(args, "--prod")
		if in.members != nil && in.main != in.root {
			args = append(args, "--filter", "{"+in.mainFolder()+"}...")
		}
	}
	return build.Command{Dir: w.Path(in.root.dir), Args: args}
}

func (in installer) yarnBerry(w *build.Workdir) build.Command {
	args := []string{"yarn", "workspaces", "focus"}
	if !w.InSource {
		args = append(args, "--production")
	}
	return build.Command{Dir: w.Path(in.main.dir), Env: []string{"YARN_NODE_LINKER=node-modules"}, Args: args}
}

func (in installer) yarnClassic(w *build.Workdir) build.Command {
	lockFlag := "--pure-lockfile"
	if in.frozen {
		lockFlag = "--frozen-lockfile"
	}
	args := []string{"yarn", "install", "--non-interactive", lockFlag}
	if len(in.tarballs) > 0 {
		args = append(args, "--cache-folder", w.Temp("yarn")) // Its cache knows a tarball by name alone.
	}
	if !w.InSource {
		args = append(args, "--production", "--ignore-engines")
	}
	if !w.InSource && isForeign(w.Job) {
		args = append(args, "--ignore-platform") // It cannot be given one, so installedModules chooses.
	}
	return build.Command{Dir: w.Path(in.root.dir), Args: args}
}

// isForeign reports whether the install runs on another sort of machine than the function.
func isForeign(j *build.Job) bool { return j.CompilerHost() != j.Platform() }

// targetLambda makes an install choose the binaries for Lambda, whatever this machine is.
func targetLambda(install *build.Command, cpu string) {
	install.Env = append(install.Env,
		"npm_config_os=linux",
		"npm_config_cpu="+cpu,
		"npm_config_libc=glibc",
		"npm_config_platform=linux",
		"npm_config_arch="+cpu,
		"npm_config_target_platform=linux", // for node-pre-gyp
		"npm_config_target_arch="+cpu,
		"npm_config_target_libc=glibc",
	)
	if install.Args[0] == "pnpm" {
		install.Args = append(install.Args, "--config.os=linux", "--config.cpu="+cpu, "--config.libc=glibc")
	}
}
