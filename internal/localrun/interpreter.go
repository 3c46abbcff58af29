package localrun

import (
	"context"
	"fmt"
	"math"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	probeTimeout = 20 * time.Second
	maxDistance  = 8 // between a runtime's version and one in a command's name
)

// A language is a family of runtimes that differ by one number.
type language struct {
	runtime   string   // the name of a runtime, up to that number
	title     string   // the same, for people
	numbered  string   // the same, for a command
	commands  []string // the names of an interpreter of any version
	probe     []string // arguments that make it print its number and its real path
	script    string
	bootstrap string
}

func languages() []language {
	return []language{{
		runtime:   "python3.",
		title:     "Python 3.",
		numbered:  "python3.",
		commands:  []string{"python3", "python"},
		probe:     []string{"-ISc", "import sys; print(sys.version_info[1], sys.executable)"},
		script:    "bootstrap.py",
		bootstrap: pythonBootstrap,
	}, {
		runtime:   "nodejs",
		title:     "Node.js ",
		numbered:  "node",
		commands:  []string{"node"},
		probe:     []string{"-p", "parseInt(process.versions.node) + ' ' + process.execPath"},
		script:    "bootstrap.cjs",
		bootstrap: nodeBootstrap,
	}}
}

// interpreters remembers what was found on the PATH.
type interpreters struct {
	mu    sync.Mutex
	paths map[string]string // by title and version
}

// nearest returns the path of the interpreter that is closest to a version. It
// warns, once, if that is another version.
func (i *interpreters) nearest(ctx context.Context, l language, version int, warn func(string)) (string, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	wanted := l.title + strconv.Itoa(version)
	if path, ok := i.paths[wanted]; ok {
		return path, nil
	}
	found := l.search(ctx, version)
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if found.path == "" {
		return "", fmt.Errorf("the sandbox needs %s on the PATH to run it; install %s", l.commands[0], wanted)
	}
	if found.version != version {
		warn(fmt.Sprintf("%s is not on the PATH, so the sandbox uses %s%d", wanted, l.title, found.version))
	}
	if i.paths == nil {
		i.paths = map[string]string{}
	}
	i.paths[wanted] = found.path
	return found.path, nil
}

type interpreter struct {
	path    string // empty for none
	version int
}

func (i interpreter) distance(version int) int {
	if i.path == "" {
		return math.MaxInt
	}
	return max(i.version-version, version-i.version)
}

// search asks as few commands as it can, since each takes a while to answer.
func (l language) search(ctx context.Context, version int) (best interpreter) {
	for distance := range maxDistance {
		commands := []string{l.numbered + strconv.Itoa(version+distance)}
		if distance == 0 {
			commands = append(commands, l.commands...)
		} else {
			commands = append(commands, l.numbered+strconv.Itoa(version-distance))
		}
		for _, command := range commands {
			if best.distance(version) <= distance {
				return best
			}
			if found := l.ask(ctx, command); found.distance(version) < best.distance(version) {
				best = found
			}
		}
	}
	return best
}

// ask sees through a version manager's shim, which may stand for nothing, and
// would not work without the user's environment.
func (l language) ask(ctx context.Context, command string) interpreter {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, command, l.probe...)
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	number, path, _ := strings.Cut(strings.TrimSpace(string(output)), " ")
	version, notNumber := strconv.Atoi(number)
	if err != nil || notNumber != nil {
		return interpreter{}
	}
	return interpreter{path: path, version: version}
}
