package build

import "os/exec"

// stopWithChildren has nothing to add here: the console sends Ctrl-C to the children too.
func stopWithChildren(*exec.Cmd) {}

func killChildren(*exec.Cmd) {}
