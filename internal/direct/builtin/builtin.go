// Package builtin lists the types of direct resources that come with skiff, and joins a template's own to them.
package builtin

import (
	"maps"

	"skiff/internal/direct"
	"skiff/internal/direct/emr"
	"skiff/internal/direct/exec"
	"skiff/internal/direct/folder"
	"skiff/internal/direct/ssm"
	"skiff/internal/workspace"
	"skiff/template"
)

// Types returns a new table of them.
func Types() direct.Types {
	return direct.Types{
		"AWS::EMRContainers::JobTemplate": emr.JobTemplate(),
		"AWS::SSM::Parameter":             ssm.Parameter(),
		workspace.FolderType:              folder.Type(),
	}
}

// With returns Types, and those of a template's block of providers, which may be nil.
func With(t *template.Template, providers *template.Node, mode exec.Mode) (direct.Types, error) {
	custom, err := exec.Types(t, providers, mode)
	all := Types()
	maps.Copy(all, custom)
	return all, err
}

// Check checks a template's blocks of providers and of resources. It runs nothing.
func Check(t *template.Template, providers, resources *template.Node) error {
	types, err := With(t, providers, exec.Forbidden)
	if err == nil {
		_, err = direct.Parse(t, resources, types)
	}
	return err
}
