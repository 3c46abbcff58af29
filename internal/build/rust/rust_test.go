package rust_test

import (
	"testing"

	"skiff/internal/build/buildtest"
)

type files = buildtest.Files

// The stand-in for cargo-lambda runs the real cargo, for this machine.
func TestRust(t *testing.T) {
	buildtest.NeedsLinuxAMD64(t)
	buildtest.Needs(t, "cargo")
	p := buildtest.New(t, files{
		"fn/Cargo.toml":  "[package]\nname = 'fn1'\nedition = '2021'\n[dependencies]\nlib = {path = '../lib'}",
		"fn/src/main.rs": `fn main() { print!("{}", lib::MARK) }`,
		"lib/Cargo.toml": "[package]\nname = 'lib'\nedition = '2021'",
		"lib/src/lib.rs": `pub const MARK: &str = include_str!("../../mark.txt");`,
		"mark.txt":       "one",
	})
	p.FakeTool("cargo-lambda", `[ "$2" = build ] || exit 0
		for out; do :; done
		cargo build --offline --release; mkdir "$out/fn1"; cp target/release/fn1 "$out/fn1/bootstrap"`)
	spec := buildtest.Function("fn", "provided.al2023", `"BuildMethod": "rust-cargolambda"`)
	result := p.Build(spec)
	p.WantOutput(result, "one", "./bootstrap")
	p.WantCached(spec, result)
	p.Write(files{"mark.txt": "two"})
	p.WantOutput(p.Build(spec), "two", "./bootstrap")

	// No pattern finds this path.
	p.Write(files{
		"fn/build.rs": `fn main() {
			let path = std::path::Path::new("..").join("hidden mark");
			println!("cargo:rerun-if-changed={}", path.display());
			println!("cargo:rustc-env=MARK={}", std::fs::read_to_string(path).unwrap());
		}`,
		"fn/src/main.rs": `fn main() { print!("{}", env!("MARK")) }`,
	})
	for _, mark := range []string{"three", "four"} {
		p.Write(files{"hidden mark": mark})
		result = p.Build(spec)
		p.WantOutput(result, mark, "./bootstrap")
		p.WantWatched(result, "hidden mark")
	}
	p.WantCached(spec, result)

	spec.Architecture = "arm64"
	p.WantError(spec, "not for Linux on arm64")
}
