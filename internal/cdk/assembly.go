// Package cdk reads a CDK app's cloud assembly into plain values, and runs the
// app to get one. It makes no AWS call.
package cdk

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/textfile"
)

const (
	manifestName = "manifest.json"
	maxFile      = 64 << 20
	maxDepth     = 20 // of stages within stages
)

// An Environment is an account and a region. What is empty is not known.
type Environment struct{ Partition, Account, Region string }

// fill puts the environment in place of the manifests' placeholders.
func (e Environment) fill(text string) string {
	return strings.NewReplacer(
		"${AWS::Partition}", e.Partition,
		"${AWS::AccountId}", e.Account,
		"${AWS::Region}", e.Region,
	).Replace(text)
}

// An Assembly is what one synthesis has made.
type Assembly struct {
	Stacks []*Stack
	// Inputs are the paths whose change calls for another Load.
	Inputs []string
}

// A Role is one that the bootstrap has made. Without an ARN it stands for the caller.
type Role struct {
	ARN        string `json:"assumeRoleArn"`
	ExternalID string `json:"assumeRoleExternalId"`
}

type manifest struct {
	Version   string
	Artifacts map[string]artifact
	Missing   []struct{ Key string }
}

type artifact struct {
	Type, Environment, DisplayName string
	Dependencies                   []string
	Metadata                       metadata
	AdditionalMetadataFile         string
	Properties                     struct {
		Settings
		DirectoryName, DisplayName string // of a stage
		File                       string // of an asset manifest
	}
}

// metadata has what constructs say of themselves, by their paths.
type metadata map[string][]struct {
	Type string
	Data json.RawMessage
}

// read adds the stacks of the assembly in dir. Stages has the names of those that it is within.
func (a *Assembly) read(dir string, stages []string, env Environment) error {
	path := filepath.Join(dir, manifestName)
	a.Inputs = append(a.Inputs, path)
	var m manifest
	switch err := readJSON(path, &m); {
	case err != nil:
		return fmt.Errorf(`read the cloud assembly: %w; run "cdk synth"`, err)
	case m.Version == "" || len(stages) > maxDepth:
		return fmt.Errorf(`%s is not the manifest of a cloud assembly; run "cdk synth"`, path)
	case len(m.Missing) > 0:
		return fmt.Errorf(`%s: the app lacks the context %s; run "cdk synth", which looks it up and saves it`,
			path, m.Missing[0].Key)
	}
	var problems []error
	for _, id := range slices.Sorted(maps.Keys(m.Artifacts)) {
		switch item := m.Artifacts[id]; item.Type {
		case "cdk:cloud-assembly":
			within := append(slices.Clip(stages), cmp.Or(item.Properties.DisplayName, id))
			problems = append(problems, a.read(filepath.Join(dir, item.Properties.DirectoryName), within, env))
		case stackType:
			s, err := m.stack(dir, id, env)
			if len(stages) > 0 {
				s.Stage = stages[0]
			}
			a.Stacks = append(a.Stacks, s)
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

func readJSON(path string, into any) error {
	data, err := textfile.Read(path, maxFile)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(textfile.Decode(data)), into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
