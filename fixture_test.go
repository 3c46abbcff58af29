package main_test

import (
	"math/rand/v2"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func writeImage(path, text string) error {
	image, err := crane.Image(map[string][]byte{"app": []byte(text)})
	if err != nil {
		return err
	}
	return tarball.WriteToFile(path, name.MustParseReference("app:latest"), image)
}
