//go:build unix

package localrun

import (
	"io"
	"os/exec"
	"syscall"
)

// A group is a process with all that it starts. Its leader is a shell that kills
// the group when its input ends, which happens however this process dies.
type group struct {
	leader *exec.Cmd
	input  io.Closer
}

func newGroup() (*group, error) {
	leader := exec.Command("/bin/sh", "-c", "read line; kill -s KILL 0")
	leader.Env = []string{}
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := leader.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &group{leader: leader, input: input}, leader.Start()
}

func (g *group) start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.leader.Process.Pid}
	return cmd.Start()
}

func (g *group) kill() {
	_ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGKILL)
	_ = g.input.Close()
	_ = g.leader.Wait()
}
