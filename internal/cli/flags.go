package cli

import (
	"regexp"
	"slices"

	"skiff/internal/config"
)

// The groups of options that commands share. A command's own are in its file.

func (s *settings) stackOptions() group {
	return group{"Stack", []option{
		{name: "stack-name", value: text(&s.StackName, "NAME"), usage: "the stack to act on; required"},
	}}
}

// projectOptions take the short form of --template-file, which logs cannot have.
func (s *settings) projectOptions(short ...string) group {
	return group{"Project", []option{
		{
			name:    "template-file",
			aliases: append(short, "template"),
			env:     templateVariable,
			value:   text(&s.Template, "PATH"),
			usage:   "the root template, if not template.yaml, .yml or .json",
		},
		{
			name:  "config-file",
			once:  true,
			value: text(&s.configFile, "PATH"),
			usage: "the settings, if not samconfig.toml, .yaml or .yml",
		},
		{
			name:    "config-env",
			once:    true,
			initial: config.DefaultEnv,
			value:   text(&s.configEnv, "NAME"),
			usage:   "the environment to read in samconfig",
		},
		{
			name:  "save-params",
			once:  true,
			value: on(&s.saveParams),
			usage: "save this command line's flags in samconfig, then run",
		},
		{name: "region", value: text(&s.region, "REGION"), usage: "the AWS region"},
		{name: "profile", value: text(&s.profile, "NAME"), usage: "the AWS profile"},
		{name: "sandbox", value: onOff(&s.sandbox), usage: "use a stand-in cloud in .skiff/sandbox; needs no account"},
		{name: "quiet", aliases: []string{"q"}, value: on(&s.quiet), usage: "show only warnings and errors"},
		{name: "debug", env: "SAM_DEBUG", value: on(&s.debug), usage: "show every step and AWS call"},
		{name: "trace", once: true, value: text(&s.trace, "FILE"), usage: "write a timeline in trace-event JSON"},
		{name: "beta-features", value: ignored(toggle), usage: "accepted for SAM's sake; they are always on"},
		{name: "language-extensions", value: ignored(toggle), usage: "accepted for SAM's sake; they are always on"},
	}}
}

func (s *settings) streamOptions() group {
	return group{"Events", []option{
		{
			name:    "output",
			once:    true,
			initial: "text",
			value:   choice(&s.output, "text", "json"),
			usage:   "json puts events on stdout, one a line, and all else on stderr",
		},
	}}
}

func (s *settings) yesOption() option {
	return option{
		name:    "yes",
		aliases: []string{"y"},
		once:    true,
		value:   on(&s.yes),
		usage:   "answer yes to every question",
	}
}

func (s *settings) parameterOptions() group {
	return group{"Parameters", []option{
		{
			name:  "parameter-overrides",
			value: value{words, "KEY=VALUE", s.setParameters},
			usage: "the template's parameters, or file://PATH",
		},
	}}
}

func (s *settings) setParameters(v config.Value) error {
	values, files, err := v.Parameters()
	s.Parameters = values
	s.watch.Settings = append(s.watch.Settings, files...)
	return err
}

func (s *settings) deployOptions() group {
	return group{"Deploy", []option{
		{
			name:  "tags",
			value: store(&s.Tags, words, "KEY=VALUE", config.Value.Tags),
			usage: `the stack's tags; kept if omitted, removed by ""`,
		},
		{
			name:  "notification-arns",
			value: set(&s.NotificationARNs, "ARN"),
			usage: `topics for stack events; kept if omitted, removed by ""`,
		},
		{name: "role-arn", value: text(&s.RoleARN, "ARN"), usage: "the role that CloudFormation assumes; kept if omitted"},
		{
			name:    "capabilities",
			initial: "CAPABILITY_NAMED_IAM CAPABILITY_AUTO_EXPAND",
			value:   set(&s.Capabilities, "NAME"),
			usage:   "what the stack may do",
		},
		{name: "express", value: onOff(&s.Express), usage: "deploy in CloudFormation's express mode"},
		{
			name:  "disable-rollback",
			value: onOff(&s.DisableRollback),
			usage: "keep what a failed deploy made; no resource can then be replaced",
		},
		{name: "protect-data", value: onOff(&s.ProtectData), usage: "fail if a deploy would delete stored data"},
		{name: "validate", initial: "true", value: onOffNot(&s.NoValidate), usage: "check the templates before a deploy"},
	}}
}

func (s *settings) bucketOptions() group {
	return group{"Bucket", []option{
		{
			name:  "s3-bucket",
			value: text(&s.Storage.Bucket, "NAME"),
			usage: "where artifacts and the record go, if not SAM's managed bucket",
		},
		{name: "s3-prefix", value: text(&s.Storage.Prefix, "PREFIX"), usage: "the prefix of their keys"},
	}}
}

func (s *settings) uploadOptions() group {
	repositories := &s.Storage.ImageRepositories
	return group{"Uploads", []option{
		{name: "kms-key-id", value: text(&s.Storage.KMSKeyID, "ID"), usage: "the key that encrypts them"},
		{
			name:  "metadata",
			value: store(&s.Storage.Metadata, single, "K=V,L=W", config.Value.Metadata),
			usage: "S3 metadata for each, also as flat JSON",
		},
		{
			name:  "image-repository",
			value: byResource(repositories, single, "URI"),
			usage: "the ECR repository for every image function",
		},
		{
			name:  "image-repositories",
			value: byResource(repositories, repeated, "ID=URI"),
			usage: "the ECR repository for one image function",
		},
		{
			name:  "resolve-image-repos",
			value: on(&s.Storage.ResolveImageRepositories),
			usage: "make a repository for each of the others, in SAM's companion stack",
		},
		{
			name:  "signing-profiles",
			value: store(&s.Storage.SigningProfiles, words, "ID=PROFILE[:OWNER]", config.Value.SigningProfiles),
			usage: "have AWS Signer sign this function's or layer's code",
		},
		{name: "force-upload", value: on(&s.Storage.ForceUpload), usage: "upload even what the bucket has"},
	}}
}

func (s *settings) buildOptions() group {
	b := &s.Build
	return group{"Builds", []option{
		{
			name:    "base-dir",
			aliases: []string{"s"},
			value:   text(&b.BaseDir, "DIR"),
			usage:   "the base of code paths, if not each template's folder",
		},
		{name: "no-cache", value: on(&b.NoCache), usage: "build even what is cached or live"},
		{name: "build-in-source", value: onOff(&b.InSource), usage: "build in the source folder, not in a copy"},
		{name: "use-container", aliases: []string{"u"}, value: onOff(&b.UseContainer), usage: "build in a container"},
		{
			name:    "build-image",
			aliases: []string{"bi"},
			value:   byResource(&b.Images, repeated, "[ID=]URI"),
			usage:   "the container's image",
		},
		{
			name:    "container-env-var-file",
			aliases: []string{"ef"},
			value:   value{single, "FILE", s.readContainerEnv},
			usage:   "the container's variables, as JSON",
		},
	}}
}

func (s *settings) readContainerEnv(v config.Value) error {
	path, err := v.Text()
	if err != nil || path == "" {
		return err
	}
	s.watch.Settings = append(s.watch.Settings, path)
	s.Build.ContainerEnv, err = config.ReadVariables(path)
	return err
}

func (s *settings) decisionOptions() group {
	p := &s.Policy
	f := &s.Filter
	return group{"What to sync", []option{
		{
			name:    "skip-deploy-sync",
			initial: "true",
			value:   onOffNot(&p.AlwaysDeploy),
			usage:   "skip the deploy where pushing code is enough",
		},
		{
			name:    "max-flows",
			initial: "50",
			value:   number(&p.MaxFlows, 0),
			usage:   "deploy when this many resources need a push; 0 for never",
		},
		{
			name:    "auto-sync-days",
			initial: "7",
			value:   number(&p.AutoSyncDays, 0),
			usage:   "deploy when the last deploy is older; 0 for never",
		},
		{name: "hotswap", value: s.hotswap(), usage: "make edits in place by direct calls, and let the stack lag"},
		{
			name:    "dependency-layer",
			initial: "true",
			value:   onOff(&s.Build.DependencyLayer),
			usage:   "move sizeable dependencies to a layer",
		},
		{name: "code", value: onOff(&f.CodeOnly), usage: "only push code; never deploy"},
		{
			name:  "resource-id",
			value: texts(&f.Resources, "PATH"),
			usage: "with --code: only this resource, as Id or Child/Id",
		},
		{name: "resource", value: texts(&f.Types, "TYPE"), usage: "with --code: only resources of this type"},
		{name: "stack-filter", value: texts(&f.Stacks, "PATH"), usage: "only this nested stack; a needed deploy is an error"},
		{name: "concurrency", initial: "10", value: number(&s.Concurrency, 1), usage: "how many pushes run at once"},
	}}
}

func (s *settings) providerOptions() group {
	return group{"Providers", []option{{
		name:  "run-providers",
		once:  true,
		value: on(&s.RunProviders),
		usage: "with --sandbox, run the template's providers, which can reach real services",
	}}}
}

func (s *settings) lockOptions() group {
	return group{"Lease", []option{
		{name: "lock-timeout", initial: "30m", value: duration(&s.LockTimeout), usage: "how long to wait for another writer"},
	}}
}

// stackGroups are what sync, plan and refresh all take, so that one command line serves each.
func (s *settings) stackGroups(own ...group) []group {
	return slices.Concat([]group{s.stackOptions(), s.appOptions()}, own, []group{
		s.decisionOptions(), s.parameterOptions(), s.deployOptions(), s.bucketOptions(), s.uploadOptions(),
		s.buildOptions(), s.providerOptions(), s.lockOptions(), s.streamOptions(), s.projectOptions("t"),
	})
}

func excludePatterns(v config.Value) (map[string][]string, error) {
	patterns, err := v.ByResource()
	if len(patterns[""]) > 0 {
		return nil, v.Errorf("want Id=pattern")
	}
	for _, list := range patterns {
		for _, pattern := range list {
			if _, err := regexp.Compile(pattern); err != nil {
				return nil, v.Errorf("want a regular expression, not a glob: %v", err)
			}
		}
	}
	return patterns, err
}

// hotswap is a switch with a third state: a watch that is told nothing swaps, and lets the stack catch up.
func (s *settings) hotswap() value {
	return store(&s.Policy.Hotswap, toggle, "", func(v config.Value) (bool, error) {
		s.hotswapGiven = true
		return v.Bool()
	})
}
