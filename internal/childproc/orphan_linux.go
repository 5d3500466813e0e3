package childproc

import (
	"os/exec"
	"syscall"
)

// EndWithParent has the kernel kill the process that cmd starts if this one is killed.
func EndWithParent(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
