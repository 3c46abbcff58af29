package image

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// A dockerBuild is one run of "docker build".
type dockerBuild struct {
	recipe     *build.Recipe
	dir        string // the context
	dockerfile string
	flags      []string
	env        []string
	values     []string // of the build arguments, which may be secrets
}

func buildDockerfile(ctx context.Context, j *build.Job) (build.Contents, error) {
	b, err := newDockerBuild(ctx, j)
	if err != nil {
		return build.Contents{}, err
	}
	if b.recipe.Uncacheable {
		record, err := b.run(ctx)
		if err != nil {
			return build.Contents{}, err
		}
		return contents(j, record, "")
	}
	key := b.recipe.Key()
	if j.ShouldAskLive(key) {
		if code, ok := j.Live(key.String()); ok {
			return build.Contents{Finished: &build.Result{Code: code}}, nil
		}
	}
	record, err := j.Cached(j.Trace, key, func(*cache.Trace) (cache.Record, error) { return b.run(ctx) })
	if err != nil {
		return build.Contents{}, err
	}
	return contents(j, record, key.String())
}

func newDockerBuild(ctx context.Context, j *build.Job) (*dockerBuild, error) {
	meta := j.Spec.Metadata
	r := j.NewRecipe("image")
	r.InSource = true
	r.Uncacheable = slices.ContainsFunc(meta.DockerBuildExtraParams, hasUnknownInputs)
	dir := paths.Resolve(j.Spec.BaseDir, string(meta.DockerContext))
	b := &dockerBuild{
		recipe:     r,
		dir:        dir,
		dockerfile: paths.Resolve(dir, string(cmp.Or(meta.Dockerfile, "Dockerfile"))),
		flags:      []string{"--platform", j.Platform()},
		env:        []string{"BUILDX_NO_DEFAULT_ATTESTATIONS=1"}, // Lambda refuses an image that has them.
	}
	text := r.Read(b.dockerfile)
	if text == nil {
		r.Fail(fmt.Errorf("%s does not exist; correct Dockerfile or DockerContext in Metadata", b.dockerfile))
		return nil, r.Err()
	}
	filter, err := b.contextFilter()
	if err != nil {
		return nil, err
	}
	files, err := j.Walk(ctx, r.Trace, dir, filter)
	if err != nil {
		return nil, err
	}
	if meta.DockerBuildTarget != "" {
		b.flags = append(b.flags, "--target", string(meta.DockerBuildTarget))
	}
	for _, name := range slices.Sorted(maps.Keys(meta.DockerBuildArgs)) {
		b.addBuildArg(name, string(meta.DockerBuildArgs[name]))
	}
	b.flags = append(b.flags, meta.DockerBuildExtraParams...)
	if j.Options.NoCache {
		b.flags = append(b.flags, "--no-cache")
	}
	r.AddToKey(string(text), archive.Fingerprint(files), string(meta.DockerBuildTarget))
	r.AddToKey(meta.DockerBuildExtraParams...)
	return b, nil
}

// hasUnknownInputs reports whether a flag makes the engine read more than the context.
func hasUnknownInputs(param string) bool {
	flags := []string{"--build-context", "--no-cache", "--pull"}
	return slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(param, flag) })
}

// addBuildArg passes the value by the environment if it can, since anyone can read a command line.
func (b *dockerBuild) addBuildArg(name, value string) {
	b.recipe.AddToKey(name, value)
	b.values = append(b.values, value)
	if _, set := os.LookupEnv(name); set {
		b.flags = append(b.flags, "--build-arg", name+"="+value) // The engine itself may need that variable.
		return
	}
	b.flags = append(b.flags, "--build-arg", name)
	b.env = append(b.env, name+"="+value)
}

// contextFilter returns the filter for what the engine reads of the context.
func (b *dockerBuild) contextFilter() (build.Filter, error) {
	filter := build.Filter{KeepLinks: true}
	for _, path := range []string{b.dockerfile + ".dockerignore", filepath.Join(b.dir, ".dockerignore")} {
		text, err := build.ReadIgnoreFile(b.recipe.Trace, path)
		if text == nil && err == nil {
			continue
		}
		patterns, parseErr := ignorefile.ReadAll(bytes.NewReader(text))
		matcher, matchErr := patternmatcher.New(patterns)
		if err := cmp.Or(err, parseErr, matchErr); err != nil {
			return filter, fmt.Errorf("%s: %w", path, err)
		}
		filter.Skip = func(name string, folder bool) bool {
			ignored, _ := matcher.MatchesOrParentMatches(name) // The engine reports a bad pattern.
			mayHoldException := folder && matcher.Exclusions()
			return ignored && !mayHoldException
		}
		break
	}
	return filter, nil
}

// run builds the image, and moves it from the engine to the cache.
func (b *dockerBuild) run(ctx context.Context) (cache.Record, error) {
	var record cache.Record
	err := b.recipe.InWorkdir(ctx, func(w *build.Workdir) error {
		engine, err := build.ContainerEngine()
		if err != nil {
			return err
		}
		call := func(args ...string) error {
			command := build.Command{Dir: b.dir, Env: b.env, Secrets: b.values, Args: append([]string{engine}, args...)}
			_, err := command.Output(ctx)
			return err
		}
		tag := "skiff-build:" + b.recipe.Key().String()[:16]
		if b.recipe.Uncacheable {
			tag += "-" + rand.Text() // Another build of the same may remove its tag at any time.
		}
		args := slices.Concat([]string{"build"}, b.flags, []string{"--tag", tag, "--file", b.dockerfile, b.dir})
		if err := call(args...); err != nil {
			return err
		}
		saved := w.Temp("image.tar")
		if err := call("save", "--output", saved, tag); err != nil {
			return err
		}
		_ = call("rmi", "--no-prune", tag) // The layers stay in the engine's build cache.
		record, err = store(w.Job, archive.Entry{Path: saved})
		if err != nil {
			return err
		}
		return build.CheckUnchanged(b.recipe.Trace)
	})
	return record, err
}
