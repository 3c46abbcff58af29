// Package filestat tells whether a file has changed, without reading it.
package filestat

import (
	"io/fs"
	"time"
)

// A Stamp is what the file system says of a file. Any write changes Changed,
// and unlike Modified no tool can set it back.
type Stamp struct {
	Mode              fs.FileMode
	Size              int64
	Modified, Changed int64 // in Unix nanoseconds
	Inode             uint64
}

// Settled reports whether a write from now on is sure to change the stamp.
// One within the same tick of the file system's clock would not.
func (s Stamp) Settled(now time.Time) bool {
	tick := 50 * time.Millisecond
	if s.Changed%int64(10*time.Millisecond) == 0 {
		tick = 3 * time.Second // FAT, HFS+ and some network file systems
	}
	return now.Sub(time.Unix(0, s.Changed)) > tick
}
