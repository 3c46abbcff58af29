package artifact

import "cmp"

// Repositories maps a resource path to its ECR repository. The key "" serves all others.
type Repositories map[string]string

// For returns where a function's image goes: the repository given for it, or
// else the one that its current image is in.
func (r Repositories) For(path, currentImage string) string {
	return cmp.Or(r[path], r[""], RepositoryOf(currentImage))
}
