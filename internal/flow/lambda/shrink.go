package lambda

import (
	"archive/zip"
	"slices"

	"skiff/internal/flow"
	"skiff/internal/stack"
)

// maxUnzipped is Lambda's limit on a function's code and layers together.
const maxUnzipped = 262_144_000

// shrinksFirst reports whether a function's new code must be pushed before a
// deploy gives it a dependency layer. CloudFormation attaches the layer while
// the old code, which holds the same dependencies, is still there.
func shrinksFirst(t flow.Target, latest version, code stack.Artifact) bool {
	takesDependencies := func(layer *stack.Resource) bool {
		return layer.Artifacts["Content"].Owners != nil && indexOfLayer(latest.layers(), layer.PhysicalID) < 0
	}
	if !t.Deploying || !slices.ContainsFunc(t.Layers, takesDependencies) {
		return false
	}
	size := unzippedSize(code.Blob.File)
	for _, layer := range t.Layers {
		layerSize := unzippedSize(layer.Artifacts["Content"].Blob.File)
		size += layerSize
		if takesDependencies(layer) { // the old code holds as much again
			size += layerSize
		}
	}
	return size >= maxUnzipped
}

// unzippedSize returns 0 for a file that cannot be read, which leaves the verdict to Lambda.
func unzippedSize(path string) (size uint64) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return 0
	}
	defer archive.Close()
	for _, file := range archive.File {
		size += file.UncompressedSize64
	}
	return size
}
