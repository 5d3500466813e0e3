package childproc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

// SignalAll signals a child and all that it has started: the processes of our group
// whose environment holds mark. YARN means to kill the group when a container
// exits, but misses it if it has not learnt the group's id by then.
func SignalAll(mark string, signal syscall.Signal) {
	entries, _ := os.ReadDir("/proc") // where there is none, this is left to YARN
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if group, err := syscall.Getpgid(pid); err != nil || group != syscall.Getpgrp() {
			continue
		}
		if env, _ := os.ReadFile("/proc/" + entry.Name() + "/environ"); bytes.Contains(env, append([]byte(mark), 0)) {
			_ = syscall.Kill(pid, signal)
		}
	}
}
