package workspace

import (
	"skiff/internal/build"
	"skiff/internal/build/dotnet"
	"skiff/internal/build/golang"
	"skiff/internal/build/image"
	"skiff/internal/build/java"
	"skiff/internal/build/makefile"
	"skiff/internal/build/node"
	"skiff/internal/build/python"
	"skiff/internal/build/ruby"
	"skiff/internal/build/rust"
)

// Toolchains returns what builds each BuildMethod and Runtime. A new toolchain is one package and one row.
func Toolchains() build.Toolchains {
	return build.Toolchains{
		Methods: []build.Method{
			{Prefix: "python-uv", Build: python.BuildWithUV, LayerDir: "python/"},
			{Prefix: "python", Build: python.Build, LayerDir: "python/", HandlerFiles: python.HandlerFiles},
			{Prefix: "nodejs", Build: node.Build, LayerDir: "nodejs/", HandlerFiles: node.HandlerFiles},
			{Prefix: "esbuild", Build: node.Bundle},
			{Prefix: "go1.x", Build: golang.Build, HandlerFiles: golang.HandlerFiles},
			{Prefix: "java", Build: java.Build, LayerDir: "java/", HandlerFiles: java.HandlerFiles},
			{Prefix: "dotnet", Build: dotnet.Build, LayerDir: "dotnet/", HandlerFiles: dotnet.HandlerFiles},
			{Prefix: "ruby", Build: ruby.Build, LayerDir: "ruby/lib/", HandlerFiles: ruby.HandlerFiles},
			{Prefix: "rust-cargolambda", Build: rust.Build},
			{Prefix: "makefile", Build: makefile.Build, LayerDir: "/"},
			{Prefix: "provided", Build: makefile.BuildIfPresent, LayerDir: "/", HandlerFiles: makefile.HandlerFiles},
		},
		Image: image.Build,
	}
}
