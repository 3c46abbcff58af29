package watch

import (
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	// mtimeTick is above the coarsest clock of a file system, FAT's 2 s. A file
	// that is younger can change again and keep its time, so its bytes are compared.
	mtimeTick = 3 * time.Second
	// maxCompared bounds how much of such a file each scan reads.
	maxCompared = 8 << 20
)

// A poller scans the inputs, for file systems that send no events.
type poller struct {
	interval time.Duration
	ignore   func(path string) bool

	mu     sync.Mutex
	inputs map[string]snapshot
}

// A snapshot holds what exists of an input and its direct entries, by path.
type snapshot map[string]stamp

type stamp struct {
	info  fs.FileInfo
	young bool
	sum   uint32 // of the content, if young now or at the scan before
}

func newPoller(interval time.Duration, ignore func(string) bool) *poller {
	return &poller{interval: interval, ignore: ignore, inputs: map[string]snapshot{}}
}

func (p *poller) set(inputs map[string]bool) (fresh []string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.inputs, func(input string, _ snapshot) bool { return !inputs[input] })
	for input := range inputs {
		if p.inputs[input] == nil {
			p.inputs[input] = p.look(input, nil)
			fresh = append(fresh, input)
		}
	}
	return fresh, nil
}

func (p *poller) run(report func(Change), done <-chan struct{}) error {
	for {
		select {
		case <-time.After(p.interval): // not a ticker, so that slow scans leave gaps
			report(Change{Paths: p.scan()})
		case <-done:
			return nil
		}
	}
}

func (p *poller) scan() (changed []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for input, before := range p.inputs {
		after := p.look(input, before)
		p.inputs[input] = after
		for path, now := range after {
			if old, existed := before[path]; !existed || old.differs(now) {
				changed = append(changed, path)
			}
			delete(before, path)
		}
		for removed := range before {
			changed = append(changed, removed)
		}
	}
	return changed
}

func (p *poller) look(input string, before snapshot) snapshot {
	after := snapshot{}
	add := func(path string) (isDir bool) {
		info, err := os.Stat(path)
		if err != nil {
			// A broken symlink fails a build, so its coming and going count.
			if info, err = os.Lstat(path); err != nil {
				return false
			}
		}
		s := stamp{info: info, young: time.Since(info.ModTime()) < mtimeTick}
		if info.Mode().IsRegular() && (s.young || before[path].young) {
			s.sum = checksum(path)
		}
		after[path] = s
		return info.IsDir()
	}
	if add(input) {
		entries, _ := os.ReadDir(input) // what cannot be read looks removed
		for _, entry := range entries {
			if path := filepath.Join(input, entry.Name()); !p.ignore(path) {
				add(path)
			}
		}
	}
	return after
}

func (s stamp) differs(now stamp) bool {
	if s.info.Mode() != now.info.Mode() || !os.SameFile(s.info, now.info) {
		return true
	}
	// A folder's time and size also follow entries that are ignored, or no input's.
	return !s.info.IsDir() &&
		(s.info.Size() != now.info.Size() || !s.info.ModTime().Equal(now.info.ModTime()) || s.young && s.sum != now.sum)
}

// checksum sums as much of the file as can be read.
func checksum(path string) uint32 {
	sum := crc32.NewIEEE()
	if file, err := os.Open(path); err == nil {
		_, _ = io.CopyN(sum, file, maxCompared)
		_ = file.Close()
	}
	return sum.Sum32()
}
