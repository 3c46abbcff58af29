// Package state keeps what skiff stores beside a stack's artifacts in S3: the
// record of what AWS cannot tell, and the lease that keeps two writers apart.
package state

import (
	"time"

	"skiff/internal/archive"
)

// formatVersion is that of both the record and the lease.
const formatVersion = 1

// A Record holds only what AWS cannot tell. Whatever is missing from it costs
// a push, a deploy or a search by name, never a wrong skip.
type Record struct {
	Version int    `json:"version"`
	StackID string `json:"stackId"`
	// Deploy is what skiff knows about the stack's last operation.
	Deploy Deploy `json:"deploy"`
	// Builds maps the build keys of live artifacts to their digests.
	Builds map[string]archive.Digest `json:"builds,omitempty"`
	// Ties says, by resource path, which source is live where AWS cannot show it.
	Ties map[string]Tie `json:"ties,omitempty"`
	// Hotswapped names, by resource path, the properties that were set directly.
	Hotswapped map[string][]string `json:"hotswapped,omitempty"`
	// Direct has the instances of each direct resource, by logical id. They
	// outlive the stack, and so does this.
	Direct map[string][]Instance `json:"direct,omitempty"`
}

// An Instance is one resource that skiff manages outside the stack.
type Instance struct {
	Type string `json:"type"`
	// ID is "" while it is being created. Name and Nonce then let a retry find
	// it, or send the same client token.
	ID    string `json:"id,omitempty"`
	Name  string `json:"name,omitempty"`
	Nonce string `json:"nonce,omitempty"`
	// Imported proves that it is owned, in place of tags.
	Imported bool `json:"imported,omitempty"`
	Retain   bool `json:"retain,omitempty"`
	// Old says that it was replaced, or is no longer declared.
	Old bool `json:"old,omitempty"`
	// Needs has the logical ids that it refers to, to order deletions.
	Needs []string `json:"needs,omitempty"`
}

// Is reports whether two entries are about the same instance.
func (i Instance) Is(other Instance) bool { return i.Type == other.Type && i.ID == other.ID }

// Kept reports whether the instance is on record only so that it is never deleted.
func (i Instance) Kept() bool { return i.Old && i.Retain }

// A Deploy holds as long as no other operation has changed the stack.
type Deploy struct {
	// Changed is the stack's LastUpdatedTime, or its CreationTime.
	Changed time.Time `json:"changed"`
	// Checked is when an update last had nothing to do.
	Checked time.Time `json:"checked,omitzero"`
	// Unseen has a digest for each difference between what was sent and what
	// reads back: GetTemplate turns non-ASCII text into ?, and CloudFormation
	// does not store an edit that it refuses as a no-op.
	Unseen []archive.Digest `json:"unseen,omitempty"`
	// Secrets has a salted slow hash of each NoEcho parameter's value.
	Secrets map[string]Secret `json:"secrets,omitempty"`
}

// A Tie links a source to the revision in which it went live. It says nothing
// once another revision is live, so it outlasts any deploy.
type Tie struct {
	Source   archive.Digest `json:"source"`
	Revision string         `json:"revision"`
}

// bind ties the record to a stack as it is now, and forgets what was known of
// any other stack of that name, or of any other deploy.
func (r *Record) bind(stackID string, changed time.Time) {
	if r.StackID != stackID {
		r.StackID, r.Ties, r.Hotswapped, r.Deploy = stackID, nil, nil, Deploy{}
	}
	if !r.Deploy.Changed.Equal(changed) {
		r.Deploy = Deploy{Changed: changed}
	}
}

// Set puts a value in one of the record's maps, which may not exist yet.
func Set[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
