package cli

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/config"
	"skiff/template"
)

// save writes what was typed to samconfig, apart from secrets.
func (r *run) save() error {
	s := r.settings
	line := r.line
	saved := config.Table{}
	for _, o := range line.command.allOptions(new(settings)) {
		if line.has(o.key()) && !o.once {
			saved[o.key()] = line.given[o.key()]
		}
	}
	if line.has("template_file") && !filepath.IsAbs(s.configFile) {
		// The file is beside the template, and a later run finds it from there.
		saved["template_file"] = config.Text("", filepath.Base(s.Template))
	}
	secret, err := r.unsavedParameters()
	if err != nil {
		return err
	}
	text, err := s.file.Edited(line.command.tables[0], saved, secret)
	if err != nil {
		return err
	}
	if err := writeFile(s.file.Path, []byte(text)); err != nil {
		return fmt.Errorf("save the flags: %w", err)
	}
	r.events.Noticef("Saved the flags in %s", s.file.Path)
	return nil
}

// unsavedParameters returns the overrides that the template does not declare
// to be public. A mistyped name must not put a password in a file.
func (r *run) unsavedParameters() ([]string, error) {
	s := r.settings
	if !r.line.has("parameter_overrides") {
		return nil, nil
	}
	if err := s.findTemplate(); err != nil {
		return nil, err
	}
	t, err := template.ReadFile(s.Template)
	if err != nil {
		return nil, err
	}
	typed, _, err := r.line.given["parameter_overrides"].Parameters()
	for _, p := range t.Parameters() {
		if !p.NoEcho {
			delete(typed, p.Name)
		}
	}
	names := slices.Sorted(maps.Keys(typed))
	if len(names) > 0 {
		r.events.Noticef("No value is saved for a parameter that is NoEcho or undeclared: %s", strings.Join(names, ", "))
	}
	return names, err
}
