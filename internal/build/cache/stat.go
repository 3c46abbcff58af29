package cache

import (
	"time"

	"skiff/internal/blob"
	"skiff/internal/filestat"
)

// A hashed file has Digest for as long as it has Stamp.
type hashed struct {
	Stamp  filestat.Stamp
	Digest string // its bytes, which gob reads many times faster than an array
	Used   int64  // the day, counted from 1970
}

func day(t time.Time) int64 { return t.Unix() / (24 * 60 * 60) }

// knownDigest returns the digest of a file that has not changed since it was hashed.
func (s *Store) knownDigest(path string, stamp filestat.Stamp) (blob.Digest, bool) {
	s.load.Do(s.loadIndex)
	s.mu.Lock()
	defer s.mu.Unlock()
	file, ok := s.index.Files[path]
	if !ok || file.Stamp != stamp || len(file.Digest) != len(blob.Digest{}) {
		return blob.Digest{}, false
	}
	if today := day(s.now()); file.Used != today {
		file.Used = today
		s.index.Files[path] = file
		s.dirty = true
	}
	return blob.Digest([]byte(file.Digest)), true
}

// hash returns the digest of the file at path, which had stamp a moment ago.
func (s *Store) hash(path string, stamp filestat.Stamp) (blob.Digest, error) {
	if digest, ok := s.knownDigest(path, stamp); ok {
		return digest, nil
	}
	now := s.now()
	digest, err := blob.SumFile(path)
	if err == nil && stamp.Settled(now) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.index.Files[path] = hashed{Stamp: stamp, Digest: string(digest[:]), Used: day(now)}
		s.dirty = true
	}
	return digest, err
}
