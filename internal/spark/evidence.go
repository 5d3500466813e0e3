package spark

import (
	"io"
	"os"
	"path/filepath"
	"strings"
)

const (
	tailBytes = 16 << 10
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
		if traceback := lastTraceback(stdout); traceback != "" {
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

// lastTraceback returns Python's output from the last traceback on, with those that it is chained to.
func lastTraceback(output string) string {
	const opening = "Traceback (most recent call last):"
	start := strings.LastIndex(output, opening)
	if start < 0 {
		return ""
	}
	for {
		before := strings.TrimRight(output[:start], "\n")
		chained := strings.HasSuffix(before, "the following exception:") || strings.HasSuffix(before, "another exception occurred:")
		earlier := strings.LastIndex(before, opening)
		if !chained || earlier < 0 {
			return strings.TrimRight(output[start:], "\n")
		}
		start = earlier
	}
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
