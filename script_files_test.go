package main_test

import (
	"archive/zip"
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/rogpeppe/go-internal/testscript"

	"skiff/internal/archive"
)

// replace FILE OLD NEW edits a file.
func replaceText(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s has no %q", args[0], args[1])
	}
	replacement := strings.ReplaceAll(args[2], `\n`, "\n")
	text = strings.ReplaceAll(text, args[1], replacement)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o644))
}

// copy DIR copies a folder's contents here.
func copyFolder(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.CopyFS(ts.MkAbs("."), os.DirFS(args[0])))
}

// random FILE MEGABYTES writes a file that does not compress.
func writeRandom(ts *testscript.TestScript, _ bool, args []string) {
	size, err := strconv.Atoi(args[1])
	ts.Check(err)
	data := make([]byte, size<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o644))
}

// zeros FILE MEGABYTES writes a file that is large only once it is unzipped.
func writeZeros(ts *testscript.TestScript, _ bool, args []string) {
	size, err := strconv.ParseInt(args[1], 10, 32)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), nil, 0o644))
	ts.Check(os.Truncate(ts.MkAbs(args[0]), size<<20))
}

// unzip ZIP unpacks a zip here.
func unzip(ts *testscript.TestScript, _ bool, args []string) {
	packed, err := zip.OpenReader(args[0])
	ts.Check(err)
	defer packed.Close()
	ts.Check(os.CopyFS(ts.MkAbs("."), packed))
}

// zip ZIP FILE writes a zip of one file.
func writeZip(ts *testscript.TestScript, _ bool, args []string) {
	entry := archive.Literal(args[1], []byte(ts.ReadFile(args[1])))
	var zip bytes.Buffer
	ts.Check(archive.Write(context.Background(), &zip, []archive.Entry{entry}))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), zip.Bytes(), 0o644))
}

// image FILE TEXT writes an image archive.
func writeImage(ts *testscript.TestScript, _ bool, args []string) {
	image, err := crane.Image(map[string][]byte{"app": []byte(args[1])})
	ts.Check(err)
	ts.Check(tarball.WriteToFile(ts.MkAbs(args[0]), name.MustParseReference("app:latest"), image))
}
