// Package rust compiles Rust functions with cargo-lambda.
package rust

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/build/paths"
)

// Build compiles a binary. It runs in the source, since without its target
// folder cargo would start from nothing on every edit.
func Build(ctx context.Context, j *build.Job) (build.Contents, error) {
	manifest := j.Manifest("Cargo.toml")
	if manifest == "" {
		wanted := filepath.Join(j.Spec.Source, "Cargo.toml")
		return build.Contents{}, fmt.Errorf("%s does not exist; point CodeUri at the crate", wanted)
	}
	if _, err := exec.LookPath("cargo-lambda"); err != nil && !j.Options.UseContainer {
		return build.Contents{}, build.MissingTool("cargo-lambda")
	}
	r := j.NewRecipe("cargo-lambda")
	r.InSource = true
	r.AddToolVersion(ctx, "cargo", "--version")
	r.AddToolVersion(ctx, "cargo-lambda", "lambda", "--version")
	r.AddEnv("RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS")
	crate := filepath.Dir(manifest)
	workspace := findWorkspace(r, crate)
	r.AddProjects(ctx, layout(), workspace)
	tracked := r.Paths()
	others := otherInputs(j, workspace, tracked)
	addOtherInputs(ctx, r, others)
	args := buildArgs(j)
	r.AddToKey(args...)
	r.AddToKey(paths.Relative(workspace, manifest))

	step, err := r.Step(func(ctx context.Context, w *build.Workdir) ([]archive.Entry, error) {
		command := build.Command{Dir: crate, Args: slices.Concat(args, []string{"--lambda-dir", w.Out()})}
		if err := w.Run(ctx, command); err != nil {
			return nil, err
		}
		// Only now does cargo know all that it reads. The next try has it in the key.
		for _, path := range otherInputs(j, workspace, tracked) {
			if !slices.Contains(others, path) {
				return nil, fmt.Errorf("%s is a new input: it %w", path, archive.ErrChanged)
			}
		}
		return bootstrap(ctx, w, manifest)
	})
	return build.Contents{Step: step}, err
}

// findWorkspace returns the folder of the crate's workspace, or else the crate's own.
func findWorkspace(r *build.Recipe, crate string) string {
	for _, path := range r.Job.FindUpward(r.Trace, crate, "Cargo.toml") {
		if bytes.Contains(r.Read(path), []byte("[workspace")) {
			return filepath.Dir(path)
		}
	}
	return crate
}

func layout() build.ProjectLayout {
	return build.ProjectLayout{
		Manifests: []string{".toml", ".rs", "Cargo.lock"},
		Projects:  []string{"Cargo.toml"},
		Inherited: []string{".cargo/config.toml", ".cargo/config", "rust-toolchain.toml", "rust-toolchain", "Cargo.toml"},
		Outputs:   []string{"target/Cargo.toml", "node_modules"},
	}
}

func buildArgs(j *build.Job) []string {
	args := []string{"cargo", "lambda", "build", "--release"}
	switch {
	case j.Spec.Runtime == "provided.al2":
		args = append(args, "--target", j.CPU("x86_64", "aarch64")+"-unknown-linux-gnu.2.26")
	case j.Architecture() == "arm64":
		args = append(args, "--arm64")
	}
	if binary := j.Property("Binary").String(); binary != "" {
		args = append(args, "--bin", binary)
	}
	return args
}

// bootstrap returns the one binary that cargo-lambda wrote.
func bootstrap(ctx context.Context, w *build.Workdir, manifest string) ([]archive.Entry, error) {
	entries, err := w.Job.Outputs(ctx, w.Out(), "", build.Filter{})
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry archive.Entry) bool {
		return !strings.HasSuffix(entry.Name, "/bootstrap")
	})
	if len(entries) != 1 {
		return nil, fmt.Errorf("%s has %d binaries; name one with Binary in BuildProperties", manifest, len(entries))
	}
	entries[0].Name = "bootstrap"
	entries[0].Mode = 0o755
	return entries, w.Job.CheckBinaries(entries)
}
