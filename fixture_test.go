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

// offline returns the environment in which a tool reaches only an endpoint.
func offline(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_EC2_METADATA_DISABLED=true", "AWS_REGION=us-east-1", "AWS_DEFAULT_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test",
	}
}
