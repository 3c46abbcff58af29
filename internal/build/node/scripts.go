package node

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/build/paths"
)

// blocksScripts reports whether a version of npm skips the install scripts that a project has not approved.
func blocksScripts(npmVersion string) bool {
	text, _, _ := strings.Cut(npmVersion, ".")
	major, _ := strconv.Atoi(text)
	return major >= 12
}

// installStrictly runs the install so that npm fails where it would skip a script that the project
// has neither approved nor denied. To run such a script is the user's decision, not skiff's.
func (in installer) installStrictly(ctx context.Context, w *build.Workdir) error {
	for _, command := range in.commands(w) {
		if command.Args[0] == "npm" {
			version, err := in.npmVersion(ctx, w, command.Dir)
			if err != nil {
				return err
			}
			if blocksScripts(version) {
				command.Args = append(command.Args, "--strict-allow-scripts")
			}
		}
		if err := w.Run(ctx, command); err != nil {
			return withNpmAdvice(err)
		}
	}
	return nil
}

func (in installer) npmVersion(ctx context.Context, w *build.Workdir, dir string) (string, error) {
	if in.manager == "npm" && in.version != "" {
		return in.version, nil
	}
	output, err := w.Output(ctx, build.Command{Dir: dir, Args: []string{"npm", "--version"}})
	return strings.TrimSpace(string(output)), err
}

// withRelativeApprovals returns allowScripts for the copy. npm approves a local package by its absolute path.
func withRelativeApprovals(dir string, approvals map[string]bool) map[string]bool {
	relative := map[string]bool{}
	for _, name := range sortedKeys(approvals) {
		key := name
		if written, path := localPath(dir, name); filepath.IsAbs(written) {
			key = "file:" + paths.Relative(dir, path)
		}
		relative[key] = approvals[name]
	}
	return relative
}

// withoutDevScripts returns npm's lock file without the marks on development tools that have
// an install script. npm would want those approved too, though it does not install them.
func withoutDevScripts(lock []byte) []byte {
	return regexp.MustCompile(`("dev": true),\s*"hasInstallScript": true`).ReplaceAll(lock, []byte("$1"))
}

// withNpmAdvice adds the next step to a refusal by npm 12 that names none.
func withNpmAdvice(err error) error {
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "EALLOWGIT"):
		return fmt.Errorf("%w\nto install from git, add allow-git=all to the project's .npmrc", err)
	case strings.Contains(err.Error(), "EALLOWREMOTE"):
		return fmt.Errorf("%w\nto install from a URL, add allow-remote=all to the project's .npmrc", err)
	}
	return err
}

// checkAddonIsBuilt returns an error for an installed package that has the source of a native addon and
// no binary. Its install script was skipped, as pnpm 10 does unless told otherwise.
func checkAddonIsBuilt(manager string, p *pkg, files []archive.Entry) error {
	hasBinary := slices.ContainsFunc(files, func(file archive.Entry) bool { return build.IsLibrary(file.Name) })
	hasPrebuiltPackages := len(p.OptionalDependencies.value) > 0
	optsOut := p.Gypfile.value != nil && !*p.Gypfile.value && len(p.scripts(installHooks()...)) == 0
	if !slices.ContainsFunc(files, archive.Named("binding.gyp")) || hasBinary || hasPrebuiltPackages || optsOut {
		return nil
	}
	const advice = "allow its install script in %s's settings, or make it an optional dependency"
	return fmt.Errorf("the native addon of %s was not built; "+advice, p.Name, manager)
}
