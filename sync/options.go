package sync

import (
	"context"
	"time"

	"skiff/telemetry"
)

// Options say what to sync, where to, and how. Template and StackName are required.
type Options struct {
	Template  string // path of the root template
	StackName string

	// Parameters override the template's. An omitted one keeps the stack's value.
	Parameters map[string]string
	// Tags and NotificationARNs are kept when nil, and removed when empty.
	Tags             map[string]string
	NotificationARNs []string
	RoleARN          string   // kept when empty
	Capabilities     []string // sent as they are
	Express          bool     // deploy in CloudFormation's express mode
	DisableRollback  bool     // leave a failed deploy as it is
	// NoValidate deploys, and plans a deploy, although the templates seem to have mistakes.
	NoValidate bool

	Storage Storage
	Build   BuildOptions
	Policy  Policy
	Filter  Filter

	// Concurrency bounds the flows that run at once; zero means 10.
	Concurrency int
	// LockTimeout bounds the wait for another writer; zero means 30 minutes.
	LockTimeout time.Duration

	// Sandbox says that the AWS settings lead to a stand-in. A template's providers
	// could still reach real services, so they then run only with RunProviders,
	// and see no AWS settings but those.
	Sandbox, RunProviders bool

	// MaybeProduction says that nothing shows the stack to be meant for
	// syncing. Changing it then needs Confirm, unless skiff has synced it before.
	MaybeProduction bool
	// Confirm is asked before a protected stack is changed, with the reason,
	// and refuses by returning an error. Nil refuses.
	Confirm func(ctx context.Context, why string) error
	// ConfirmDataLoss is asked before a deploy deletes stored data, once Warning
	// events have named that. Nil agrees. Under a watch, saves go on meanwhile,
	// and one that changes a template ends the context.
	ConfirmDataLoss func(ctx context.Context) (agreed bool, err error)
	// ProtectData refuses such a deploy, and fails a plan of it.
	ProtectData bool

	// Events receives the run's telemetry. It may be nil.
	Events *telemetry.Stream
}

// Storage says where artifacts go.
type Storage struct {
	Bucket   string // SAM's managed bucket when empty
	Prefix   string
	KMSKeyID string
	Metadata map[string]string // set on each uploaded object

	// ImageRepositories maps a resource path to its ECR repository. The key ""
	// serves every other image function.
	ImageRepositories map[string]string
	// ResolveImageRepositories gives each image function that has none a repository in SAM's companion stack.
	ResolveImageRepositories bool
	// SigningProfiles maps the path or logical id of a function or layer to a
	// profile of AWS Signer, as "name" or "name:owner". Its code is signed, and then deployed.
	SigningProfiles map[string]string
	ForceUpload     bool // a deploy uploads even what the bucket has
}

// BuildOptions say how code is built.
type BuildOptions struct {
	BaseDir         string // replaces each template's folder as the base of code paths
	DependencyLayer bool   // move sizeable dependencies to a layer
	NoCache         bool   // build even what is cached or live
	InSource        bool   // build in the source folder, not in a copy
	Debug           bool   // SAM_BUILD_MODE=debug
	ForHost         bool   // compile Go for this machine, where a sandbox runs it, and not for Lambda
	// Ignore has files that the caller writes. They neither ship nor start a round.
	Ignore []string

	UseContainer bool
	// Images maps a resource path to its build image. The key "" serves the rest.
	Images map[string]string
	// ContainerEnv maps a resource path to variables for its build container.
	// Those of the key "" go to every container.
	ContainerEnv map[string]map[string]string
}

// Policy says when to deploy although code syncs would do, and the reverse.
// Its zero value never forces a deploy.
type Policy struct {
	MaxFlows     int  // deploy when this many resources need a code sync; 0 for no cap
	AutoSyncDays int  // deploy when the last deploy is older, in whole days; 0 for never
	AlwaysDeploy bool // --no-skip-deploy-sync
	Hotswap      bool // make edits in place by direct calls, and let the stack lag
	// DeployCode deploys unless the deployed templates name the working tree's code. A stack
	// is then changed without Confirm, and does not come to count as one that is meant for syncing.
	DeployCode bool
}

// A Filter narrows a sync. What it holds back is reported in the result.
type Filter struct {
	CodeOnly  bool     // never deploy
	Resources []string // with CodeOnly: only these resource paths...
	Types     []string // ...and resources of these types
	Stacks    []string // only these nested stacks, by path; a needed deploy is an error
}

// WatchOptions say what a watch looks at, beside the inputs that builds report.
type WatchOptions struct {
	// Exclude maps a resource path, or "*", to regular expressions over absolute paths.
	Exclude map[string][]string
	// Paths are more files and folders whose changes rebuild everything.
	Paths []string
	// Settings are the files that the options came from.
	Settings []string
	// Triggers are files whose saves start a round, though they change nothing.
	Triggers []string
	// Poll, if set, is the interval of scans that replace file system events.
	Poll time.Duration
	// Swap makes edits in place by direct calls, and lets the stack catch up in
	// the background. It has no effect under a filter, under Policy.Hotswap, or
	// on a stack that needs a confirmation.
	Swap bool
}
