package watch

import (
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"skiff/internal/filestat"
)

// maxCompared bounds how much of a file each scan reads, while its stamp is not settled.
const maxCompared = 8 << 20

// A poller scans the inputs, for file systems that send no events.
type poller struct {
	interval time.Duration
	ignore   func(path string) bool

	mu     sync.Mutex
	inputs map[string]snapshot
}

// A snapshot holds what exists of an input and its direct entries, by path.
type snapshot map[string]fileState

type fileState struct {
	stamp     filestat.Stamp
	unsettled bool   // the file can change again and keep its stamp, so its bytes are compared
	sum       uint32 // of the content, if unsettled now or at the scan before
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
		state, exists := readState(path, before[path])
		if exists {
			after[path] = state
		}
		return state.stamp.Mode.IsDir()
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

func readState(path string, before fileState) (state fileState, exists bool) {
	now := time.Now()
	stamp, err := filestat.Stat(path)
	if err != nil {
		// A broken symlink fails a build, so its coming and going count.
		_, err := os.Lstat(path)
		return fileState{}, err == nil
	}
	if stamp.Mode.IsDir() { // its times and size also follow entries that are ignored, or no input's
		return fileState{stamp: filestat.Stamp{Mode: stamp.Mode, Inode: stamp.Inode}}, true
	}
	state = fileState{stamp: stamp, unsettled: !stamp.Settled(now)}
	compared := state.unsettled || before.unsettled
	if compared && stamp.Mode.IsRegular() {
		state.sum = checksum(path)
	}
	return state, true
}

func (s fileState) differs(now fileState) bool {
	rewritten := s.unsettled && s.sum != now.sum
	return rewritten || s.stamp != now.stamp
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
