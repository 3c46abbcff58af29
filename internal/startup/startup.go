// Package startup keeps the garbage collector out of a short run's first
// milliseconds. The AWS SDK's initialisation alone passes the default
// threshold; this package imports so little that it is initialised before.
package startup

import (
	"os"
	"runtime/debug"
)

func init() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
}
