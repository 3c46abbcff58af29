package sandbox

import (
	logtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"skiff/internal/archive"
)

// An account is all the state there is. Its exported fields, at any depth, are
// the saved format: to change their meaning, raise formatVersion.
type account struct {
	Regions table[*region]
	Buckets table[*bucket]
	Logs    table[[]logtypes.FilteredLogEvent] // by group
	ListLag int

	blobs   *blobs
	changed bool // since it was saved; a read that changes something must say so
}

// A region holds the resources that are not global.
type region struct {
	Stacks        table[*stack] // by ARN
	Functions     table[*function]
	Layers        table[[]*layerVersion]
	StateMachines table[*stateMachine] // by ARN
	APIs          table[*api]
	Parameters    table[*parameter]
	JobTemplates  []*jobTemplate

	regionName string
	account    *account
}

func (a *account) region(name string) *region {
	r := obtain(&a.Regions, name)
	r.regionName, r.account = name, a
	return r
}

func (r *region) arn(service, resource string) string {
	return "arn:aws:" + service + ":" + r.regionName + ":" + accountID + ":" + resource
}

// blobsInUse returns the digests that anything still refers to.
func (a *account) blobsInUse() map[archive.Digest]bool {
	used := map[archive.Digest]bool{}
	for _, b := range a.Buckets {
		for _, o := range b.Objects {
			used[o.Content] = true
		}
		for _, parts := range b.Uploads {
			for _, part := range parts {
				used[part] = true
			}
		}
	}
	for _, r := range a.Regions {
		for _, f := range r.Functions {
			used[f.Latest.Code.Zip] = true
			for _, v := range f.Versions {
				used[v.Code.Zip] = true
			}
		}
		for _, versions := range r.Layers {
			for _, v := range versions {
				used[v.Code.Zip] = true
			}
		}
	}
	return used
}
