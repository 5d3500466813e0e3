// Package diagnose cuts YARN's account of a failed job down to a few lines that name the
// cause and, where it can, the fix. It also bounds any such text, and hides the secrets in it.
package diagnose

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/bobbin/bobbin/internal/text/printable"
)

const (
	// MaxLines is the most that Tidy leaves.
	MaxLines      = 40
	maxLineLength = 1000
)

// Tidy bounds a text, and spells out control characters, since Hadoop's tools print diagnostics as they are.
func Tidy(text string) string {
	lines := Abridge(Lines(text), MaxLines)
	for i, line := range lines {
		if len(line) > maxLineLength {
			lines[i] = line[:maxLineLength/2] + " [...] " + line[len(line)-maxLineLength/2:]
		}
	}
	return printable.Lines(strings.Join(lines, "\n"))
}

// Lines leaves out blank lines, and blanks at the ends of lines.
func Lines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimRightFunc(line, unicode.IsSpace); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// Abridge cuts the middle.
func Abridge(lines []string, most int) []string {
	if len(lines) <= most {
		return lines
	}
	head := most / 2
	tail := lines[len(lines)-(most-head-1):]
	return append(append(lines[:head:head], fmt.Sprintf("[%d more lines]", len(lines)-most+1)), tail...)
}
