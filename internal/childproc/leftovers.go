package childproc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
	"time"
)

// SignalAll signals a child and all that it has started: the processes of our group
// whose environment holds mark. YARN means to kill the group when a container
// exits, but misses it if it has not learnt the group's id by then. It reports whether there were any.
func SignalAll(mark string, signal syscall.Signal) (found bool) {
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
			found = syscall.Kill(pid, signal) == nil || found
		}
	}
	return found
}

// StopAll sends TERM to the same processes, and waits until they are gone or the deadline has come.
func StopAll(mark string, deadline time.Time) {
	for left := SignalAll(mark, syscall.SIGTERM); left && time.Now().Before(deadline); left = SignalAll(mark, 0) {
		time.Sleep(50 * time.Millisecond) // they are not our children, so nothing tells of their end
	}
}
