package build

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/archive"
)

// buildRust compiles a binary with cargo-lambda. It runs in the source, since
// without its target folder cargo would start from nothing on every edit.
func buildRust(ctx context.Context, j *job) (plan, error) {
	manifest := j.manifest("Cargo.toml")
	if manifest == "" {
		return plan{}, fmt.Errorf("%s does not exist; point CodeUri at the crate", filepath.Join(j.spec.Source, "Cargo.toml"))
	}
	if _, err := exec.LookPath("cargo-lambda"); err != nil && !j.options.UseContainer {
		return plan{}, missing("cargo-lambda")
	}
	r := j.recipe("cargo-lambda")
	r.inSource = true
	r.tool(ctx, "cargo", "--version")
	r.tool(ctx, "cargo-lambda", "lambda", "--version")
	r.env("RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS")
	top := filepath.Dir(manifest)
	for _, path := range j.above(r.trace, top, "Cargo.toml") {
		if bytes.Contains(r.read(path), []byte("[workspace")) {
			top = filepath.Dir(path)
			break
		}
	}
	r.reach(ctx, layout{
		manifests: []string{".toml", ".rs"}, projects: []string{"Cargo.toml"}, outputs: []string{"target/Cargo.toml", "node_modules"},
		inherited: []string{".cargo/config.toml", ".cargo/config", "rust-toolchain.toml", "rust-toolchain", "Cargo.toml"},
	}, top)

	args := []string{"cargo", "lambda", "build", "--release"}
	if j.spec.Runtime == "provided.al2" {
		args = append(args, "--target", j.cpu("x86_64", "aarch64")+"-unknown-linux-gnu.2.26")
	} else if j.architecture() == "arm64" {
		args = append(args, "--arm64")
	}
	if binary := j.property("Binary").text(); binary != "" {
		args = append(args, "--bin", binary)
	}
	r.note(append(args, relative(top, manifest))...)

	step, err := r.step(func(ctx context.Context, s *site) ([]archive.Entry, error) {
		if err := s.run(ctx, command{dir: filepath.Dir(manifest), args: slices.Concat(args, []string{"--lambda-dir", s.temp("out")})}); err != nil {
			return nil, err
		}
		entries, err := j.gather(ctx, s.temp("out"), "", filter{})
		if err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(entry archive.Entry) bool { return !strings.HasSuffix(entry.Name, "/bootstrap") })
		if len(entries) != 1 {
			return nil, fmt.Errorf("%s has %d binaries; name one with Binary in BuildProperties", manifest, len(entries))
		}
		entries[0].Name, entries[0].Mode = "bootstrap", 0o755
		return entries, j.checkNative(entries, func(string) bool { return true })
	})
	return plan{step: step}, err
}
