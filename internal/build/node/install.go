package node

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// installStep returns the step that installs what the main package loads, as
// node_modules. Given that package's files, the step's output has them too.
func installStep(ctx context.Context, j *build.Job, p *project, files []archive.Entry) (*build.Step, error) {
	r := j.NewRecipe(p.manager)
	if hasOtherManifest(j) {
		r.InSource = false // Only a copy has the manifest and the source in one folder.
	}
	if _, err := readProject(j, r.Trace, p.main.dir); err != nil { // Now for the step's own trace.
		return nil, err
	}
	r.AddToKey(j.CompilerHost(), j.Property("UseNpmCi").String(), strconv.FormatBool(p.main.runsTests))
	r.AddToolVersion(ctx, "node", "--version")
	installer := newInstaller(ctx, r, p)
	if p.manager == "npm" && blocksScripts(installer.version) {
		r.AddToKey("strict")
	}
	if p.manager == "yarn" && isForeign(j) {
		r.AddToKey("every platform")
	}
	if j.Spec.StartsScript() {
		r.AddToKey("commands")
	}
	addNpmrc(r, p)
	withFiles := files != nil
	if withFiles {
		r.AddEntries(p.main.dir, files...)
	}
	addLocalDependencies(ctx, r, p)
	for _, name := range []string{"pnpm-workspace.yaml", ".pnpmfile.cjs", ".yarnrc", ".yarnrc.yml"} {
		r.AddFiles(filepath.Join(p.root.dir, name))
	}
	for _, name := range []string{"patches", ".yarn/patches", ".yarn/plugins", ".yarn/releases"} {
		r.AddTree(ctx, filepath.Join(p.root.dir, name))
	}
	addManifests(r, p, withFiles)

	return r.Step(func(ctx context.Context, w *build.Workdir) ([]archive.Entry, error) {
		if err := installer.installStrictly(ctx, w); err != nil {
			return nil, err
		}
		entries, err := installedModules(ctx, w, p)
		if err != nil {
			return nil, err
		}
		if withFiles {
			own, err := localFiles(ctx, w, p.main)
			if err != nil {
				return nil, err
			}
			entries = append(entries, own...)
		}
		if p.main.runsTests {
			if err := w.Run(ctx, build.Command{Dir: w.Path(p.main.dir), Args: []string{"npm", "test"}}); err != nil {
				return nil, err
			}
		}
		return entries, j.CheckCompiled(entries, isCompiledAddon)
	})
}

func isCompiledAddon(name string) bool {
	return strings.HasSuffix(name, ".node") && strings.Contains(name, "build/Release/")
}

// addLocalDependencies gives the step the folders and tarballs that the main package depends on.
func addLocalDependencies(ctx context.Context, r *build.Recipe, p *project) {
	for _, local := range p.locals {
		entries, err := packlist(ctx, r.Job, r.Trace, local)
		r.Fail(err)
		r.AddEntries(local.dir, entries...)
		r.AddFiles(filepath.Join(local.dir, "package-lock.json"))
	}
	for _, name := range sortedKeys(p.tarballs) {
		entry, err := r.Trace.Entry(p.tarballs[name], cache.MaxCodeSize)
		r.Fail(err)
		r.AddToKey(name, r.Provide(filepath.Dir(entry.Path), entry))
	}
}

// addNpmrc gives the step the settings from the project's root down to the function,
// as one file. Credentials do not count towards the key.
func addNpmrc(r *build.Recipe, p *project) {
	var text []byte
	for dir := range paths.Upward(p.main.dir) {
		if !paths.Within(dir, p.root.dir) && !paths.Within(dir, r.Job.Options.Root) {
			continue
		}
		if own := r.Read(filepath.Join(dir, ".npmrc")); own != nil {
			text = slices.Concat(own, []byte("\n"), text)
		}
	}
	credential := regexp.MustCompile(`(?m)^.*_(?:auth|authToken|password)\s*=\s*"?(.*?)"?\s*$`)
	for _, match := range credential.FindAllSubmatch(text, -1) {
		r.AddSecret(os.ExpandEnv(string(match[1])))
	}
	r.AddToKey(build.WithoutPasswords(string(credential.ReplaceAll(text, nil))))
	for _, installed := range append([]*pkg{p.root}, p.locals...) {
		if text != nil && !p.isMember(installed.dir) {
			r.Write(filepath.Join(installed.dir, ".npmrc"), text)
		}
	}
}

// addManifests gives the step each package.json and the lock file.
func addManifests(r *build.Recipe, p *project, withFiles bool) {
	// What does not bear on the install is left out of the key, so that functions share one.
	shareable := !withFiles && p.members == nil && p.locals == nil
	descriptive := []string{
		"name", "version", "description", "main", "type", "files", "author", "license", "private", "keywords",
	}
	for _, each := range p.packages() {
		fields := manifestForInstall(r, p, each, withFiles)
		if fields == nil {
			continue
		}
		r.Write(filepath.Join(each.dir, packageJSON), marshal(r, fields))
		if shareable {
			for _, name := range descriptive {
				delete(fields, name)
			}
		}
		r.AddToKey(paths.Relative(p.main.dir, each.dir), build.WithoutPasswords(string(marshal(r, fields))))
	}
	if p.lock == "" {
		return
	}
	text := r.Read(p.lock)
	// Given a local tarball's old checksum, npm would take its old content from the cache.
	localChecksum := regexp.MustCompile(`("resolved": "file:[^"]*"),\s*"integrity": "[^"]*"`)
	forInstall := localChecksum.ReplaceAll(text, []byte("$1"))
	r.Write(p.lock, withoutDevScripts(forInstall))
	if shareable {
		nameField := append([]byte(`"name": `), marshal(r, p.main.Name)...)
		text = bytes.Replace(text, nameField, nil, 2)
	}
	r.AddToKey(build.WithoutPasswords(string(text)))
}

// manifestForInstall returns the fields of a package.json as the copy needs them. Scripts
// are taken out where they have run already, or where their files are not there.
func manifestForInstall(r *build.Recipe, p *project, of *pkg, withFiles bool) map[string]json.RawMessage {
	var fields map[string]json.RawMessage
	r.Fail(json.Unmarshal(of.text, &fields))
	if fields == nil {
		return nil
	}
	delete(fields, "scripts")
	mainWithFiles := of.dir == p.main.dir && withFiles
	// A workspace's root has scripts for its developers, but its patches apply to what ships.
	patches := of.dir == p.root.dir && strings.Contains(of.Scripts.value["postinstall"], "patch-package")
	keepsScripts := p.isLocal(of.dir) || mainWithFiles || patches
	if scripts := of.installScripts(); keepsScripts && scripts != nil {
		fields["scripts"] = marshal(r, scripts)
	}
	for field, needs := range map[string]map[string]string{
		"dependencies":         of.Dependencies.value,
		"optionalDependencies": of.OptionalDependencies.value,
	} {
		if relative := withRelativeFolders(of.dir, needs); !maps.Equal(relative, needs) {
			fields[field] = marshal(r, relative)
		}
	}
	if approvals := of.AllowScripts.value; approvals != nil {
		fields["allowScripts"] = marshal(r, withRelativeApprovals(of.dir, approvals))
	}
	// pnpm and Yarn would look for a development tool's folder, which the copy lacks.
	if tools := withoutFolders(of.dir, of.DevDependencies.value); p.manager != "npm" && tools != nil {
		fields["devDependencies"] = marshal(r, tools)
	}
	if p.lock == "" && p.members == nil {
		delete(fields, "devDependencies") // npm would look them up only to leave them out.
	}
	return fields
}

// withoutFolders returns the dependencies that are no local path, or nil if that is all of them.
func withoutFolders(dir string, needs map[string]string) map[string]string {
	others := maps.Clone(needs)
	maps.DeleteFunc(others, func(_, version string) bool {
		written, _ := localPath(dir, version)
		return written != "" && !strings.HasPrefix(version, "workspace:")
	})
	if len(others) == len(needs) {
		return nil
	}
	return others
}

// withRelativeFolders returns dependencies without absolute paths, which would lead out of the copy.
func withRelativeFolders(dir string, needs map[string]string) map[string]string {
	relative := maps.Clone(needs)
	for name, version := range needs {
		if written, path := localPath(dir, version); filepath.IsAbs(written) && paths.IsDir(path) {
			relative[name] = "file:" + paths.Relative(dir, path)
		}
	}
	return relative
}

func marshal[T any](r *build.Recipe, value T) []byte {
	text, err := json.Marshal(value)
	r.Fail(err)
	return text
}
