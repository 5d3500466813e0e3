//go:build !linux

package childproc

import "os/exec"

// EndWithParent does nothing here, where only the mock cluster runs. That kills a container's whole group.
func EndWithParent(*exec.Cmd) {}
