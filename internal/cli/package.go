package cli

import (
	"context"
	"os"
	"path/filepath"

	"skiff/internal/config"
	"skiff/internal/export"
	"skiff/telemetry"
)

func packageCommand() command {
	return command{
		name:     "package",
		summary:  "Upload the code, and write a template that points at it",
		examples: []string{"skiff package --resolve-s3 --output-template-file packaged.yaml"},
		tables:   []string{"package"},
		options: func(s *settings) []group {
			return []group{{"Package", []option{
				{name: "output-template-file", value: text(&s.templateOut, "FILE"), usage: "where the template goes, if not to stdout"},
				{name: "use-json", value: on(&s.pack.JSON), usage: "write it as JSON"},
				{name: "force-upload", value: on(&s.pack.ForceUpload), usage: "upload even what the bucket has"},
				{name: "resolve-s3", value: ignored(bare), usage: "accepted for SAM's sake; its managed bucket is the default"},
				{name: "no-progressbar", value: ignored(bare), usage: "accepted for SAM's sake; see --quiet"},
				{name: "signing-profiles", value: value{words, "ID=PROFILE", refuseSigning}, usage: "not supported"},
				{name: "resolve-image-repos", value: on(&s.resolveRepos), usage: "not supported, and ignored in samconfig"},
			}}, s.bucketOptions(), s.uploadOptions(), s.parameterOptions(), s.projectOptions("t")}
		},
		document: func(s *settings) bool { return s.templateOut == "" },
		run:      runPackage,
	}
}

// refuseSigning also refuses samconfig's key, since unsigned code is no substitute.
func refuseSigning(v config.Value) error {
	if profiles, err := v.Strings(); err == nil && len(profiles) == 0 {
		return nil
	}
	return v.Errorf(`signing is not supported; run "skiff build", then "sam package --signing-profiles"`)
}

func runPackage(ctx context.Context, r *run) (result telemetry.Result, err error) {
	s := r.settings
	if s.resolveRepos && r.line.has("resolve_image_repos") {
		return result, usagef("--resolve-image-repos is not supported; create an ECR repository, and pass it as --image-repository")
	}
	// The sandbox is the project's, not the build's.
	if err := r.connect(ctx, s); err != nil {
		return result, err
	}
	built := filepath.Join(buildDir, "template.yaml")
	if _, err := os.Stat(built); err == nil && s.Template == "" {
		s.Template = built
		r.events.Noticef("Packaging the last build, %s", built)
	}
	if err := s.findTemplate(); err != nil {
		return result, err
	}
	s.Events = r.events
	packaged, err := export.Package(ctx, r.cloud.config, s.Options, s.pack)
	if err != nil {
		return result, err
	}
	if s.templateOut == "" {
		r.terminal.Close()
		_, err = r.stdout.Write(packaged)
		return result, err
	}
	if err := writeFile(s.templateOut, packaged); err != nil {
		return result, about("--output-template-file", err)
	}
	r.events.Noticef("Wrote %s", s.templateOut)
	return result, nil
}
