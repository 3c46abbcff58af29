// Package startup keeps the garbage collector out of a short run's first
// milliseconds. The AWS SDK's initialisation alone passes the default threshold.
package startup

import _ "unsafe" // for go:linkname

// setGCPercent is debug.SetGCPercent. Importing that package would put this
// one's initialisation after the SDK's, which is too late.
//
//go:linkname setGCPercent runtime/debug.setGCPercent
func setGCPercent(percent int32) (previous int32)

func init() {
	const byDefault = 100
	previous := setGCPercent(200)
	if previous != byDefault { // GOGC is set
		setGCPercent(previous)
	}
}
