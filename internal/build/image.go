package build

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// buildImage builds a Dockerfile with the container engine, or takes an image archive.
func buildImage(ctx context.Context, j *job) (plan, error) {
	meta := j.spec.Metadata
	if meta.Dockerfile == "" && meta.DockerContext == "" || bool(meta.SkipBuild) {
		return loadImage(j)
	}
	dir := resolve(j.spec.BaseDir, string(meta.DockerContext))
	dockerfile := resolve(dir, string(cmp.Or(meta.Dockerfile, "Dockerfile")))
	r := j.recipe("image")
	r.inSource = true
	text := r.read(dockerfile)
	if text == nil {
		return plan{}, cmp.Or(r.err, fmt.Errorf("%s does not exist; correct Dockerfile or DockerContext in Metadata", dockerfile))
	}
	f, err := dockerignore(r.trace, dir, dockerfile)
	if err != nil {
		return plan{}, err
	}
	files, err := j.walk(ctx, r.trace, dir, f)
	if err != nil {
		return plan{}, err
	}
	args := []string{"build", "--platform", j.platform()}
	if meta.DockerBuildTarget != "" {
		args = append(args, "--target", string(meta.DockerBuildTarget))
	}
	// Values go by the environment, since anyone can read a command line.
	env := []string{"BUILDX_NO_DEFAULT_ATTESTATIONS=1"} // Lambda refuses an image that has them.
	for _, name := range sortedKeys(meta.DockerBuildArgs) {
		value := string(meta.DockerBuildArgs[name])
		if _, set := os.LookupEnv(name); set {
			args = append(args, "--build-arg", name+"="+value) // The engine itself may need that variable.
		} else {
			args, env = append(args, "--build-arg", name), append(env, name+"="+value)
		}
		r.note(name, value)
	}
	args = append(args, meta.DockerBuildExtraParams...)
	r.note(string(text), fingerprint(files), string(meta.DockerBuildTarget))
	r.note(meta.DockerBuildExtraParams...)
	r.volatile = slices.ContainsFunc(meta.DockerBuildExtraParams, func(param string) bool {
		return slices.ContainsFunc([]string{"--build-context", "--no-cache", "--pull"}, func(flag string) bool { return strings.HasPrefix(param, flag) })
	})
	if j.options.NoCache {
		args = append(args, "--no-cache")
	}
	key := keyOf(r.notes...)
	build := func(*cache.Trace) (record cache.Record, err error) {
		err = j.onSite(ctx, r, func(s *site) error {
			name, err := engine()
			if err != nil {
				return err
			}
			tag := "skiff-build:" + key.String()[:16]
			for _, args := range [][]string{append(args, "--tag", tag, "--file", dockerfile, dir), {"save", "--output", s.temp("image.tar"), tag}} {
				if _, err := (command{dir: dir, env: env, args: append([]string{name}, args...)}).output(ctx, nil); err != nil {
					return err
				}
			}
			// The layers stay in the engine's build cache, and the image in ours.
			_, _ = command{args: []string{name, "rmi", "--no-prune", tag}}.output(ctx, nil)
			record, err = j.keepImage(archive.Entry{Path: s.temp("image.tar")})
			return cmp.Or(err, steady(r.trace))
		})
		return record, err
	}
	if r.volatile {
		record, err := build(nil)
		return j.imagePlan(record, "", err)
	}
	if j.worthAsking(key) {
		if code, ok := j.live(key.String()); ok {
			return plan{done: &Result{Code: code}}, nil
		}
	}
	record, err := j.memo(j.trace, key, build)
	return j.imagePlan(record, key.String(), err)
}

func loadImage(j *job) (plan, error) {
	if j.spec.Source == "" {
		return plan{}, errors.New("there is no image to use; set Dockerfile and DockerContext in Metadata, or point ImageUri at an image archive")
	}
	entry, err := entryOf(j.trace, j.spec.Source)
	if err != nil {
		return plan{}, fmt.Errorf("%w; point ImageUri at the output of docker save", err)
	}
	record, err := j.memo(j.trace, keyOf("image archive", entry.Digest.String()), func(*cache.Trace) (cache.Record, error) { return j.keepImage(entry) })
	return j.imagePlan(record, "", err)
}

// keepImage copies an image archive into the cache. The record's Text is its manifest's digest.
func (j *job) keepImage(entry archive.Entry) (cache.Record, error) {
	blob, err := j.keep(entry)
	if err != nil {
		return cache.Record{}, err
	}
	image, err := tarball.ImageFromPath(j.store.Path(blob), nil)
	if err != nil {
		return cache.Record{}, fmt.Errorf("%s is not an archive of one image (%w); make it with docker save, uncompressed", entry.Path, err)
	}
	digest, err := image.Digest()
	return cache.Record{Blob: blob, Text: []string{digest.Hex}}, err
}

func (j *job) imagePlan(record cache.Record, key string, err error) (plan, error) {
	if err != nil {
		return plan{}, err
	}
	image := j.artifact(record)
	image.Key = key
	err = image.Digest.UnmarshalText([]byte(record.Text[0]))
	return plan{done: &Result{Code: image}}, err
}

// dockerignore returns the filter for what the engine reads of a context.
func dockerignore(t *cache.Trace, dir, dockerfile string) (filter, error) {
	f := filter{links: true}
	for _, path := range []string{dockerfile + ".dockerignore", filepath.Join(dir, ".dockerignore")} {
		text, err := t.Read(path)
		if text == nil && err == nil {
			continue
		}
		patterns, parseErr := ignorefile.ReadAll(bytes.NewReader(text))
		matcher, matchErr := patternmatcher.New(patterns)
		if err := cmp.Or(err, parseErr, matchErr); err != nil {
			return f, fmt.Errorf("%s: %w", path, err)
		}
		f.drop = func(name string, folder bool) bool {
			ignored, _ := matcher.MatchesOrParentMatches(name) // The engine reports a bad pattern.
			return ignored && (!folder || !matcher.Exclusions())
		}
		break
	}
	return f, nil
}
