// Package state keeps what skiff stores beside a stack's artifacts in S3: the
// record of what AWS cannot tell, and the lease that keeps two writers apart.
package state

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"skiff/internal/blob"
)

const (
	leaseVersion = 1
	// recordVersion is the newest. Version 2 has the same fields as 1, and says
	// that the record has swaps or types which a skiff that reads only 1 does not know.
	recordVersion = 2
)

var knownToVersion1 = regexp.MustCompile(`^(Environment\..*|MemorySize|Timeout|Handler|Description)$`)

// A Record holds only what AWS cannot tell, and only what skiff sent. Whatever
// is missing from it costs a read, a push or a deploy, never a wrong skip.
type Record struct {
	Version int    `json:"version"`
	StackID string `json:"stackId"`
	// Incomplete says that the record is younger than the stack, and that no
	// sync has yet looked for the swaps that an earlier one may have held.
	Incomplete bool `json:"incomplete,omitempty"`
	// ByDeploy says that "skiff deploy" wrote it, which does not show the stack to be for development.
	ByDeploy bool `json:"byDeploy,omitempty"`
	// Deploy is what skiff knows about the stack's last operation.
	Deploy Deploy `json:"deploy"`
	// Builds maps the build keys of live artifacts to their digests.
	Builds map[string]blob.Digest `json:"builds,omitempty"`

	// The parts of each Entry, by resource path.
	Receipts  map[string]Receipt    `json:"ties,omitempty"`
	Swapped   map[string][]string   `json:"hotswapped,omitempty"`
	Handovers map[string][]string   `json:"handovers,omitempty"`
	Settled   map[string]string     `json:"settled,omitempty"`
	Direct    map[string][]Instance `json:"direct,omitempty"`
}

// A Deploy holds as long as no other operation has changed the stack.
type Deploy struct {
	// Changed is the stack's LastUpdatedTime, or its CreationTime.
	Changed time.Time `json:"changed"`
	// Since is the Changed of skiff's last deploy, or the first that it saw, if other operations have followed.
	// Those may have left a dynamic reference as it was, so this alone outlasts them.
	Since time.Time `json:"since,omitzero"`
	// Sent says that skiff ran this deploy, so that the fields below are whole.
	Sent bool `json:"sent,omitempty"`
	// Checked is when an update last had nothing to do.
	Checked time.Time `json:"checked,omitzero"`
	// HiddenEdits has a digest for each difference between what was sent and
	// what reads back: GetTemplate turns non-ASCII text into ?, and
	// CloudFormation does not store an edit that it refuses as a no-op.
	HiddenEdits []blob.Digest `json:"unseen,omitempty"`
	// Role is the role that was sent. A no-op does not store that either.
	Role string `json:"role,omitempty"`
	// Secrets has a salted slow hash of each value that does not read back.
	Secrets map[string]Secret `json:"secrets,omitempty"`
	// Values has the digest of each value from outside the stack, by its reference.
	Values map[string]blob.Digest `json:"values,omitempty"`
	// Nested has the Changed time of each nested stack, by its path.
	Nested map[string]time.Time `json:"nested,omitempty"`
}

// IsOwn reports whether skiff ran the deploy. The first release did not note that, but only its deploys left these.
func (d Deploy) IsOwn() bool { return d.Sent || len(d.HiddenEdits) > 0 || len(d.Secrets) > 0 }

// FollowedBy returns the deploy once an operation that was not skiff's, or that failed, has changed the stack.
func (d Deploy) FollowedBy(changed time.Time) Deploy {
	d.Since = cmp.Or(d.Since, d.Changed)
	d.Changed = changed
	return d
}

// oldestVersion returns the oldest version that holds the record whole.
func (r *Record) oldestVersion() int {
	for _, names := range r.Swapped {
		if slices.ContainsFunc(names, func(name string) bool { return !knownToVersion1.MatchString(name) }) {
			return recordVersion
		}
	}
	isNew := func(i Instance) bool {
		return i.Type != "AWS::EMRContainers::JobTemplate" && i.Type != "AWS::SSM::Parameter"
	}
	for _, instances := range r.Direct {
		if slices.ContainsFunc(instances, isNew) {
			return recordVersion
		}
	}
	return 1
}

// bind makes the record about a stack as it is now. It forgets what was known
// of any other stack of that name, or of any other deploy.
func (r *Record) bind(stackID string, changed time.Time) {
	if r.StackID != stackID {
		*r = Record{Version: r.Version, StackID: stackID, Incomplete: true, Builds: r.Builds, Direct: r.Direct}
	}
	if !r.Deploy.Changed.Equal(changed) {
		r.Deploy = Deploy{Changed: changed, Since: r.Deploy.FollowedBy(changed).Since}
	}
}

// Set puts a value in one of the record's maps, which may not exist yet.
func Set[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
