package localrun

import (
	"errors"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A group is a process with all that it starts. Windows kills a job when its
// handle is closed, which happens however this process dies.
type group struct{ job windows.Handle }

func newGroup() (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	const class = windows.JobObjectExtendedLimitInformation
	_, err = windows.SetInformationJobObject(job, class, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return nil, errors.Join(err, windows.CloseHandle(job))
	}
	return &group{job: job}, nil
}

func (g *group) start(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	var refused error
	err := cmd.Process.WithHandle(func(handle uintptr) {
		refused = windows.AssignProcessToJobObject(g.job, windows.Handle(handle))
	})
	return errors.Join(err, refused)
}

func (g *group) kill() { _ = windows.CloseHandle(g.job) }
