package spark

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/bobbin/bobbin/internal/spark/verdict"
)

const (
	// tailBytes has room for a traceback with several of the JVM's traces within it.
	tailBytes = 256 << 10
	tailLines = 10
)

// evidence returns what the driver's output says about its failure.
// explained is true if the bridge has sent the exception or exit status.
func (c *Container) evidence(explained bool) string {
	stdout, stderr := tail(filepath.Join(c.logDir, "stdout")), tail(filepath.Join(c.logDir, "stderr"))
	switch {
	case !explained:
		// A JVM that cannot start, or crashes, says why on either stream.
		return section("stderr", lastLines(stderr, tailLines)) + section("stdout", lastLines(stdout, tailLines))
	case c.args.PyFile != "" || c.args.RFile != "":
		// Spark sends both of the interpreter's streams to stdout.
		if traceback := verdict.LastTraceback(stdout); traceback != "" {
			return traceback
		}
		return section("output", lastLines(stdout, tailLines))
	}
	return ""
}

func section(stream, lines string) string {
	if lines == "" {
		return ""
	}
	return "The driver's " + stream + " ends with:\n" + lines + "\n"
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

// tail returns the end of a file, or "" if it cannot be read.
func tail(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	_, _ = file.Seek(-tailBytes, io.SeekEnd) // a shorter file is read from its start
	data, _ := io.ReadAll(io.LimitReader(file, tailBytes))
	return string(data)
}
