package lambda

import (
	"fmt"

	"skiff/internal/archive"
	"skiff/internal/sandbox/wire"
)

// search finds a function in any region, or returns nil.
func search(a *wire.Account, name string) (*wire.Region, *function) {
	for _, r := range a.Regions() {
		if f, _, err := findFunction(r, name); err == nil {
			return r, f
		}
	}
	return nil, nil
}

// FailNextUpdate makes a function's next direct update end as Failed.
func FailNextUpdate(a *wire.Account, name string) error {
	_, f := search(a, name)
	if f == nil {
		return fmt.Errorf("FailNextUpdate: there is no function %s", name)
	}
	f.FailNext = true
	a.Changed = true
	return nil
}

// Files returns the files that an invoke would run, by name: the function's own,
// and those of each layer. What does not exist is nil.
func Files(a *wire.Account, name, qualifier string) (own map[string]string, ofLayers []map[string]string, err error) {
	r, f := search(a, name)
	if f == nil {
		return nil, nil, nil
	}
	v, _ := f.invoked(qualifier)
	if v == nil {
		return nil, nil, nil
	}
	for _, layer := range v.Config.Layers {
		files, err := wire.Value(findLayer(r, *layer.Arn)).Code.files(a.Blobs)
		if err != nil {
			return nil, nil, err
		}
		ofLayers = append(ofLayers, files)
	}
	own, err = v.Code.files(a.Blobs)
	return own, ofLayers, err
}

// files returns the content of each file by name.
func (c code) files(blobs *wire.Blobs) (map[string]string, error) {
	if c.Zip.IsZero() {
		return nil, nil
	}
	reader, err := c.open(blobs)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for _, entry := range archive.EntriesOf(reader) {
		content, err := entry.Bytes()
		if err != nil {
			return nil, err
		}
		files[entry.Name] = string(content)
	}
	return files, nil
}
