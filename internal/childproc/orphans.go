package childproc

import (
	"os"
	"os/exec"
	"syscall"
)

// lifeline is the pipe that the kernel closes when this process ends. Nothing else may, so it is held here.
var lifeline *os.File

// LeaveNoOrphans has all that a container's first process starts killed when that ends, even by SIGKILL. YARN
// means to kill the process group then, but often has deleted its note of the id, and a driver
// would work on beside the next attempt's. In any other process it does nothing.
func LeaveNoOrphans() error {
	if os.Getenv("CONTAINER_ID") == "" || syscall.Getpgrp() != os.Getpid() || lifeline != nil {
		return nil
	}
	watched, held, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = watched.Close() }()
	lifeline = held
	guard := exec.Command("/bin/sh", "-c", "trap '' HUP INT QUIT TERM; read -r line; kill -s KILL 0")
	guard.Stdin, guard.Env = watched, []string{}
	return guard.Start()
}
