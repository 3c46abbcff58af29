package build

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"skiff/internal/archive"
	"skiff/internal/blob"
	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// buildFolder lists a folder's files, after running its command.
func (j *Job) buildFolder(ctx context.Context) (Result, error) {
	source := j.Spec.Source
	if j.Spec.Command != nil {
		if err := j.runFolderCommand(ctx); err != nil {
			return Result{}, err
		}
	}
	if !j.Trace.Exists(source) || !paths.IsDir(source) {
		return Result{}, fmt.Errorf("its Source %s is not a folder; create it, or correct the path", source)
	}
	files, err := j.SourceFiles(ctx)
	if err != nil {
		return Result{}, err
	}
	if len(files) == 0 {
		const advice = "add some, or remove the resource to delete what it uploaded"
		return Result{}, fmt.Errorf("its Source %s has no files; %s", source, advice)
	}
	return Result{Code: blob.Blob{Digest: Key(archive.Fingerprint(files))}, Files: files}, nil
}

// runFolderCommand runs the command, unless its inputs and its output are as a run left them.
func (j *Job) runFolderCommand(ctx context.Context) error {
	t := j.Trace.Child()
	inputs, err := j.folderInputs(ctx, t)
	if err != nil {
		return err
	}
	id := Key(slices.Concat([]string{j.Spec.Source, j.Spec.BaseDir}, j.Spec.Command)...)
	key := Key("last run", id.String())
	state := []string{inputs, j.folderOutput(ctx, t)}
	if last, ok := j.Cache.Get(key); ok && slices.Equal(last.Text, state) {
		return nil
	}
	_, err = j.builder.runUnlessSettled(t, id, func() (cache.Record, error) {
		done, err := j.StartTool(ctx)
		if err != nil {
			return cache.Record{}, err
		}
		defer done()
		if _, err := (Command{Dir: j.Spec.BaseDir, Args: j.Spec.Command}).Output(ctx); err != nil {
			return cache.Record{}, err
		}
		// With the inputs from before the run, so that an edit made meanwhile is a miss.
		return cache.Record{}, j.Cache.Put(key, cache.Record{Text: []string{inputs, j.folderOutput(ctx, j.Cache.Trace())}})
	})
	return err
}

// folderInputs returns the fingerprint of all that the command may read. Lock files stand for node_modules.
func (j *Job) folderInputs(ctx context.Context, t *cache.Trace) (string, error) {
	dir := j.Spec.BaseDir
	if !t.Exists(dir) || !paths.IsDir(dir) {
		return "", fmt.Errorf("its BuildDirectory %s is not a folder; correct the path", dir)
	}
	filter, err := j.ShipFilter(t, dir)
	if err != nil {
		return "", err
	}
	filter.maxSize = 0
	filter.Exclude = []string{"node_modules", "__pycache__", ".venv"}
	filter.Skip = func(name string, _ bool) bool { return slices.Contains(j.Spec.Outputs, filepath.Join(dir, name)) }
	files, err := j.Walk(ctx, t, dir, filter)
	return archive.Fingerprint(files), err
}

// folderOutput returns the fingerprint of the source, or "" if it cannot be read. The command may yet mend that.
func (j *Job) folderOutput(ctx context.Context, t *cache.Trace) string {
	files, err := j.Walk(ctx, t, j.Spec.Source, Filter{})
	if err != nil {
		return ""
	}
	return archive.Fingerprint(files)
}
