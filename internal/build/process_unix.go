//go:build unix

package build

import (
	"os/exec"
	"syscall"
)

// stopWithChildren makes a cancelled command end with all that it started.
func stopWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}

// killChildren ends those that outlived the request to stop. There may be none.
func killChildren(cmd *exec.Cmd) { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
