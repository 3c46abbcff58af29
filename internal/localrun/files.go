package localrun

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"skiff/internal/archive"
	"skiff/internal/blob"
)

// A layerFolder stands for /opt. It outlives a process, so that new code need
// not wait for the same layers to be unpacked again.
type layerFolder struct {
	dir    string
	unpack func() error // does its work once
	users  atomic.Int32
}

// useLayers returns the folder for a list of layers, with one more user.
func (r *Runner) useLayers(layers []blob.Blob) (*layerFolder, error) {
	var key string
	for _, layer := range layers {
		key += layer.Digest.String()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.layers[key] == nil {
		r.removeUnusedLayers()
		parent, err := r.tempDir()
		if err != nil {
			return nil, err
		}
		dir, err := os.MkdirTemp(parent, "opt")
		if err != nil {
			return nil, err
		}
		unpackAll := func() error { return files{opt: dir}.extract(dir, layers...) }
		r.layers[key] = &layerFolder{dir: dir, unpack: sync.OnceValue(unpackAll)}
	}
	r.layers[key].users.Add(1)
	return r.layers[key], nil
}

func (r *Runner) removeUnusedLayers() {
	for key, folder := range r.layers {
		if folder.users.Load() == 0 {
			delete(r.layers, key)
			r.work.Go(func() { _ = os.RemoveAll(folder.dir) }) // Close reports what is left
		}
	}
}

// files are the folders of one process.
type files struct {
	dir  string // its own, which holds task
	task string // stands for /var/task
	opt  string
}

// unpack puts a function's code below the layers' nodejs folder. Lambda lets an
// ES module import from a layer, and plain Node.js only searches the folders above.
func unpack(code blob.Blob, layers *layerFolder) (files, error) {
	if err := layers.unpack(); err != nil {
		return files{}, fmt.Errorf("unpack the layers: %w", err)
	}
	dir := filepath.Join(layers.dir, "nodejs", ".run"+randomHex(4))
	f := files{dir: dir, task: filepath.Join(dir, "task"), opt: layers.dir}
	if err := f.extract(f.task, code); err != nil {
		return f, fmt.Errorf("unpack the code: %w", err)
	}
	// This keeps a layer's "type": "module" from applying to the function.
	return f, os.WriteFile(filepath.Join(dir, "package.json"), []byte("{}"), 0o644)
}

// extract unpacks zips into dir, each over the one before.
func (f files) extract(dir string, zips ...blob.Blob) error {
	for _, zipped := range zips {
		data, err := zipped.Bytes()
		if err != nil {
			return err
		}
		reader, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return err
		}
		entries := archive.EntriesOf(reader)
		for i, entry := range entries {
			if entry.Mode&fs.ModeSymlink == 0 {
				continue
			}
			target, err := entry.Bytes()
			if err != nil {
				return err
			}
			entries[i] = archive.Entry{Name: entry.Name, Mode: entry.Mode, Data: []byte(f.local(string(target)))}
		}
		if err := archive.Place(entries, dir); err != nil {
			return err
		}
	}
	return nil
}

// local returns where a path of Lambda's is on this machine.
func (f files) local(path string) string {
	for prefix, dir := range map[string]string{"/opt/": f.opt, "/var/task/": f.task} {
		if rest, ok := strings.CutPrefix(path+"/", prefix); ok && dir != "" {
			return filepath.Join(dir, rest)
		}
	}
	return path
}

// lambdaPaths undoes local in a text, so that a stack trace reads as Lambda's does.
func (f files) lambdaPaths() *strings.Replacer {
	return strings.NewReplacer(f.task, "/var/task", f.dir, "/var/runtime", f.opt, "/opt")
}
