package cache

import "strings"

// State reports whether a name is that of a tool's own folder, which is never
// an input and never ships.
func State(name string) bool { return name == ".skiff" || name == ".aws-sam" || name == ".git" }

// Junk reports whether a name is that of an editor's swap or backup file.
func Junk(name string) bool {
	for _, suffix := range [...]string{"~", ".swp", ".swo", ".swn", ".swx", ".kate-swp", ".crswap", "___jb_tmp___", "___jb_old___"} {
		if strings.HasSuffix(name, suffix) {
			return true
		}
	}
	return name == ".DS_Store" || strings.HasPrefix(name, ".#") || strings.HasPrefix(name, ".goutputstream-") ||
		strings.HasPrefix(name, "#") && strings.HasSuffix(name, "#")
}
