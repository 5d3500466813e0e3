package master

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bobbin/bobbin/internal/control"
)

const (
	notePrefix = "bobbin: "
	// mostOutput keeps a thousand workers' logs from filling one node's disk.
	mostOutput = 1 << 30
	// evidenceBytes and evidenceLines bound what is quoted of a driver's stderr.
	evidenceBytes, evidenceLines = 64 << 10, 10
)

// output is one of this container's streams, where the workers' lines join the driver's. Followers read it from there.
type output struct {
	file    io.Writer
	mu      sync.Mutex
	written int64
}

func (o *output) write(lines []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.written >= mostOutput {
		return
	}
	_, _ = o.file.Write(lines) // each worker's own log has them too
	if o.written += int64(len(lines)); o.written >= mostOutput {
		fmt.Fprintf(o.file, "%sthe workers have written %d MB here; for the rest, use `bobbin logs --executor ID`\n", notePrefix, mostOutput>>20)
	}
}

var notTheDrivers = regexp.MustCompile(`^(\[[\w-]+ \d+\] |` + notePrefix + `)`)

// evidence returns the last lines of a driver that has not said why it failed.
func (m *master) evidence(explained bool) string {
	if explained {
		return ""
	}
	file, err := os.Open(filepath.Join(m.LogDir, control.Stderr))
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	_, _ = file.Seek(-evidenceBytes, io.SeekEnd) // a shorter file is read from its start
	data, _ := io.ReadAll(io.LimitReader(file, evidenceBytes))
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(string(data))), notTheDrivers.MatchString)
	if len(lines) == 0 {
		return ""
	}
	return "The driver's stderr ends with:\n" + strings.Join(lines[max(0, len(lines)-evidenceLines):], "")
}
