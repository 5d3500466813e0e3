package master

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bobbin/bobbin/internal/application"
	"github.com/bobbin/bobbin/internal/link/control"
	"github.com/bobbin/bobbin/internal/process/workdir"
	"github.com/bobbin/bobbin/internal/text/textfile"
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
	name string
	file io.Writer
	// onGap is called once at most.
	onGap func(stream, text string)

	mu      sync.Mutex
	written int64
	// closed says that no more lines are taken, and gap why some are missing.
	closed bool
	gap    string
}

func (o *output) write(lines []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return
	}
	if o.written += int64(len(lines)); o.written > mostOutput {
		o.closed = true
		o.noteGap(fmt.Sprintf("the workers wrote over %d MB to it", mostOutput>>20))
	} else if _, err := o.file.Write(lines); err != nil {
		o.closed = true
		o.noteGap(fmt.Sprintf("the ApplicationMaster's node did not take it (%v)", err))
	}
}

// lose records that some lines may never have come.
func (o *output) lose(why string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.noteGap(why)
}

func (o *output) noteGap(why string) {
	if o.gap == "" {
		o.gap = application.DescribeGap(o.name, why)
		o.onGap(o.name, o.gap)
	}
}

// onGap tells the user, a later `bobbin logs`, and the later attempts that will not run the finished workers again.
func (m *master) onGap(stream, text string) {
	m.workers.note(text)
	if file, err := os.OpenFile(filepath.Join(m.LogDir, application.GapLog), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640); err == nil {
		fmt.Fprintln(file, text)
		_ = file.Close()
	}
	if record := m.workers.record; record != nil && stream == control.Stdout && !m.spec.Job.Rerun {
		go func() { _ = record.AddUnheard(context.Background()) }() // it ends with the attempt's file systems
	}
}

// gaps returns a line for each stream that is not whole.
func (m *master) gaps() string {
	var lines []string
	for _, o := range []*output{m.workers.stdout, m.workers.stderr} {
		o.mu.Lock()
		lines = append(lines, o.gap)
		o.mu.Unlock()
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

var notTheDrivers = regexp.MustCompile(`^(\[[\w-]+ \d+\] |` + notePrefix + `)`)

// evidence returns the last lines of a driver that has not said why it failed.
func (m *master) evidence(explained bool) string {
	if explained {
		return ""
	}
	stderr, _ := textfile.Tail(filepath.Join(m.LogDir, control.Stderr), evidenceBytes)
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(stderr)), notTheDrivers.MatchString)
	if len(lines) == 0 {
		return ""
	}
	last := strings.Join(lines[max(0, len(lines)-evidenceLines):], "")
	return "The driver's stderr ends with:\n" + last + workdir.ExplainMissing(os.DirFS("."), m.spec.Job.Driver.Command, last)
}
