package childproc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/bobbin/bobbin/internal/process/environ"
	"github.com/bobbin/bobbin/internal/text/textfile"
)

// Find returns the file that a command's first word names, by the PATH of env and not our own.
func Find(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("%s is not found; ship it with --files or a job file's files, or correct the path", name)
		}
		return name, nil
	}
	path := environ.Parse(env)["PATH"]
	for _, dir := range filepath.SplitList(path) {
		candidate, _ := filepath.Abs(filepath.Join(dir, name)) // if that fails, so does the look-up
		if _, err := exec.LookPath(candidate); err == nil {
			return candidate, nil
		}
	}
	if _, err := os.Stat(name); err == nil {
		return "", fmt.Errorf("%s is not on PATH; for the file of that name, write ./%[1]s", name)
	}
	return "", fmt.Errorf("%s is not found on PATH (%s); install it on the nodes, or ship it and write ./%[1]s", name, path)
}

// WhyNotStarted adds the fix to the error with which a file that Find has found could not be started.
func WhyNotStarted(err error) error {
	switch failed, _ := errors.AsType[*fs.PathError](err); {
	case errors.Is(err, syscall.ENOENT) && failed != nil && isWindowsScript(failed.Path):
		return fmt.Errorf("%w; the script has Windows line ends, which spoil its #! line: convert it, as with dos2unix", err)
	case errors.Is(err, syscall.ENOENT):
		return fmt.Errorf("%w; the file is there, but not the interpreter on its #! line, or the loader that it was linked for", err)
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%w; give a script a #! line, and build a program for the nodes' system and processor", err)
	case errors.Is(err, syscall.EACCES):
		return fmt.Errorf("%w; it must be a file that may be executed, as after chmod +x", err)
	case errors.Is(err, syscall.E2BIG):
		return fmt.Errorf("%w; Linux allows an argument or a variable 128 KiB, so pass large data in a file", err)
	}
	return err
}

func isWindowsScript(path string) bool {
	start, _ := textfile.Head(path, 4096) // what is no short line is no #! line
	first, _, ended := strings.Cut(string(start), "\n")
	return ended && strings.HasPrefix(first, "#!") && strings.HasSuffix(first, "\r")
}
