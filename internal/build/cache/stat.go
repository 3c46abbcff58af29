package cache

import (
	"io/fs"
	"time"

	"skiff/internal/archive"
)

// A Stamp is what the file system says of a file. Any write changes Changed,
// and unlike Modified no tool can set it back.
type Stamp struct {
	Mode              fs.FileMode
	Size              int64
	Modified, Changed int64 // in Unix nanoseconds
	Inode             uint64
}

// settled reports whether a write from now on is sure to change the stamp.
// One within the same tick of the file system's clock would not.
func (s Stamp) settled(now time.Time) bool {
	tick := 50 * time.Millisecond
	if s.Changed%int64(10*time.Millisecond) == 0 {
		tick = 3 * time.Second // FAT, HFS+ and some network file systems
	}
	return now.Sub(time.Unix(0, s.Changed)) > tick
}

// A hashed file has Digest for as long as it has Stamp.
type hashed struct {
	Stamp  Stamp
	Digest string // its bytes, which gob reads many times faster than an array
	Used   int64  // the day, counted from 1970
}

func day(t time.Time) int64 { return t.Unix() / (24 * 60 * 60) }

// recall returns the digest of a file that has not changed since it was hashed.
func (s *Store) recall(path string, stamp Stamp) (archive.Digest, bool) {
	s.load.Do(s.loadIndex)
	s.mu.Lock()
	defer s.mu.Unlock()
	file, ok := s.index.Files[path]
	if !ok || file.Stamp != stamp || len(file.Digest) != len(archive.Digest{}) {
		return archive.Digest{}, false
	}
	if today := day(s.now()); file.Used != today {
		file.Used = today
		s.index.Files[path], s.dirty = file, true
	}
	return archive.Digest([]byte(file.Digest)), true
}

// hash returns the digest of the file at path, which had stamp a moment ago.
func (s *Store) hash(path string, stamp Stamp) (archive.Digest, error) {
	if digest, ok := s.recall(path, stamp); ok {
		return digest, nil
	}
	now := s.now()
	digest, err := archive.SumFile(path)
	if err == nil && stamp.settled(now) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.index.Files[path], s.dirty = hashed{stamp, string(digest[:]), day(now)}, true
	}
	return digest, err
}
