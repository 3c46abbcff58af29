package build

import (
	"cmp"
	"path"
	"strings"
)

// LogicalID returns the id of the job's resource in its template.
func (j *Job) LogicalID() string { return path.Base(j.Spec.Path) }

// Property returns one of the resource's BuildProperties.
func (j *Job) Property(name string) Value { return j.Spec.Metadata.BuildProperties[name] }

// Runtime returns the runtime to build for. A BuildMethod that names one beats Runtime.
func (j *Job) Runtime() string {
	method := string(j.Spec.Metadata.BuildMethod)
	if method != "go1.x" && strings.ContainsAny(method, "0123456789") {
		return method
	}
	return j.Spec.Runtime
}

// HasCustomRuntime reports whether the function runs on one of the provided runtimes, and so from a bootstrap.
func (j *Job) HasCustomRuntime() bool { return strings.HasPrefix(j.Spec.Runtime, "provided") }

// Architecture returns the architecture to build for, as Lambda names it.
func (j *Job) Architecture() string {
	if j.Spec.Kind == Layer && j.Spec.Metadata.BuildArchitecture != "" {
		return string(j.Spec.Metadata.BuildArchitecture)
	}
	return cmp.Or(j.Spec.Architecture, "x86_64")
}

// CPU returns a tool's own name for the architecture.
func (j *Job) CPU(intel, arm string) string {
	if j.Architecture() == "arm64" {
		return arm
	}
	return intel
}

// Glibc returns the minor version of the C library beside the runtime on Lambda, or 0 if that is not known.
func (j *Job) Glibc() int {
	switch j.Runtime() {
	case "provided", "provided.al2", "go1.x", "dotnet6", "nodejs16.x", "nodejs18.x", "ruby2.7", "ruby3.2",
		"python3.6", "python3.7", "python3.8", "python3.9", "python3.10", "python3.11":
		return 26 // Amazon Linux 2, or older
	case "provided.al2023", "dotnet8", "dotnet10", "nodejs20.x", "nodejs22.x", "nodejs24.x", "ruby3.3", "ruby3.4",
		"python3.12", "python3.13", "python3.14", "java21", "java25":
		return 34 // Amazon Linux 2023
	}
	return 0
}

// Platform returns the system and architecture to build for, as a container engine names them.
func (j *Job) Platform() string { return "linux/" + j.CPU("amd64", "arm64") }
