package advice

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bobbin/bobbin/internal/diagnose"
)

const (
	tracebackOpening = "Traceback (most recent call last):"
	// interpreterExited is how the bridge tells of a Python or R program's failure.
	interpreterExited = "User application exited with status "
)

// LastTraceback returns Python's output from the last traceback on, with those that it is chained to.
// A worker's, which comes within the message of the driver's, does not count as one.
func LastTraceback(output string) string {
	output = "\n" + output
	start := strings.LastIndex(output, "\n"+tracebackOpening)
	if start < 0 {
		return ""
	}
	for {
		before := strings.TrimRight(output[:start], "\n")
		chained := slices.ContainsFunc([]string{"the following exception:", "another exception occurred:", "see the stack trace below."},
			func(link string) bool { return strings.HasSuffix(before, link) })
		earlier := strings.LastIndex(before, "\n"+tracebackOpening)
		if !chained || earlier < 0 {
			return strings.Trim(output[start:], "\n")
		}
		start = earlier
	}
}

var (
	// An exception's line is told from a print by its place, and by the name of its class.
	anyException   = regexp.MustCompile(`^(?:[\w<>]+\.)*[A-Z]\w*(?::|$)`)
	usualException = regexp.MustCompile(`^(?:[\w<>]+\.)*\w*(?:Error|Exception|Interrupt)(?::|$)`)
)

// exceptionLines returns the first line of each exception that has ended a Python program, given the bridge's
// word and the last traceback. Nothing tells the further lines of a message from what was printed after it.
func exceptionLines(text string) []string {
	lines := diagnose.Lines(text)
	// Python exits with 1 after an exception that nothing has caught.
	if len(lines) < 2 || lines[0] != interpreterExited+"1" {
		return nil
	}
	if doesNotParse.MatchString(text) {
		return lines[len(lines)-1:]
	}
	if lines[1] != tracebackOpening {
		return nil
	}
	var found []string
	inFrames := false
	for i, line := range lines {
		ends := inFrames && !strings.HasPrefix(line, " ")
		// Py4J gives the JVM's exception on the line after its own.
		ofJVM := i > 0 && strings.HasPrefix(line, ": ") && strings.HasPrefix(lines[i-1], "py4j.protocol.Py4JJavaError: ")
		inFrames = (inFrames && !ends) || strings.HasSuffix(line, tracebackOpening)
		if ofJVM || (ends && (usualException.MatchString(line) || (i == len(lines)-1 && anyException.MatchString(line)))) {
			if line = strings.TrimSuffix(line, ": "+tracebackOpening); !slices.Contains(found, line) && len(found) < diagnose.MaxLines {
				found = append(found, line)
			}
		}
	}
	return found
}

var (
	containerDir = regexp.MustCompile(`File "[^"\n]*/container_(?:e\d+_)?\d+_\d+_\d+_\d+/`)
	libraryFrame = regexp.MustCompile(`^  File "[^"]*\b(?:pyspark|py4j)/`)
)

// shortTraceback keeps Python's order, with the root last. It drops the frames
// of PySpark and of the JVM, and the causes that only repeat a message.
func shortTraceback(text string) string {
	var (
		lines     []string
		inLibrary bool
	)
	for _, line := range diagnose.Lines(containerDir.ReplaceAllString(text, `File "`)) {
		inLibrary = libraryFrame.MatchString(line) || (inLibrary && strings.HasPrefix(line, "    "))
		if !inLibrary && !framePattern.MatchString(line) && line != "Driver stacktrace:" {
			lines = append(lines, line)
		}
	}
	causes := strings.Split(strings.Join(lines, "\n"), "\n"+causedBy)
	text = causes[0]
	for _, cause := range causes[1:] {
		if !strings.Contains(text, cause) {
			text += "\n" + causedBy + cause
		}
	}
	return text
}
