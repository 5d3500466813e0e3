package advice

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin/bobbin/internal/diagnose"
)

const (
	causedBy = "Caused by: "
	// A root exception shows the frames where it was thrown, and the first few of the user's own.
	topFrames, ownFrames = 2, 3
	maxMessageLines      = 14
	maxWrappers          = 3
	// maxFrames is the most that a JVM records.
	maxFrames = 1024
)

var framePattern = regexp.MustCompile(`^\s+(?:at (?:[\w.@$-]*/)*([\w$][^\s(]*)\(.*|\.\.\. \d+ (?:more|common frames omitted))$`)

// throwable is one exception of a printed stack trace.
type throwable struct {
	message []string
	frames  []string
}

// parseTrace returns a chain of exceptions, outermost first, and the lines that follow it.
// The outermost has whatever came before it in its message. Text without frames has no chain.
func parseTrace(text string) (chain []throwable, rest []string) {
	lines := diagnose.Lines(text)
	last := -1
	for i, line := range lines {
		if framePattern.MatchString(line) {
			last = i
		}
	}
	for _, line := range lines[:last+1] {
		if chain == nil || strings.HasPrefix(line, causedBy) {
			chain = append(chain, throwable{})
		}
		switch t := &chain[len(chain)-1]; {
		case strings.HasPrefix(line, "\tat "):
			t.frames = append(t.frames, line)
		case strings.HasPrefix(line, "\t... ") && len(chain) > 1 && len(t.frames) < maxFrames:
			// The frames that an exception shares with the one around it are printed only there.
			shared, _ := strconv.ParseUint(strings.Fields(line)[1], 10, 16)
			outer := chain[len(chain)-2].frames
			t.frames = append(t.frames, outer[max(0, len(outer)-int(shared)):]...)
		case t.frames == nil && !framePattern.MatchString(line) && line != "Driver stacktrace:" && !strings.HasPrefix(line, "\tSuppressed: "):
			t.message = append(t.message, line)
		}
	}
	return chain, lines[last+1:]
}

// rootFirst turns a stack trace round, and keeps only the root's most telling frames. Other text stays as it is.
func rootFirst(text string) string {
	chain, rest := parseTrace(text)
	// Output that is quoted as evidence is short already, and its order is what happened.
	if chain == nil || slices.ContainsFunc(chain[0].message, func(line string) bool { return strings.HasSuffix(line, " ends with:") }) {
		return text
	}
	root := chain[len(chain)-1]
	lines := slices.Concat(diagnose.Abridge(root.message, maxMessageLines), tellingFrames(root.frames))
	if len(chain) > 1 {
		told := map[string]bool{first(root.message): true}
		for _, wrapper := range slices.Backward(chain[1 : len(chain)-1]) {
			if headline := first(wrapper.message); !told[headline] && len(told) <= maxWrappers {
				told[headline] = true
				lines = append(lines, "Wrapped in: "+strings.TrimPrefix(headline, causedBy))
			}
		}
		lines = append(lines, diagnose.Abridge(chain[0].message, maxMessageLines)...)
	}
	return strings.Join(append(lines, rest...), "\n")
}

func first(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return lines[0]
}

var libraryMethod = regexp.MustCompile(`^(?:java|javax|jdk|sun|scala|py4j|org\.apache\.(?:spark|hadoop))\.`)

func tellingFrames(frames []string) []string {
	var kept []string
	own := 0
	for i, frame := range frames {
		var method string
		if m := framePattern.FindStringSubmatch(frame); m != nil {
			method = m[1]
		}
		isOwn := !libraryMethod.MatchString(method)
		if strings.HasPrefix(method, "org.apache.spark.deploy.bobbin.") || own == ownFrames {
			break
		}
		if isOwn {
			own++
		}
		if isOwn || (i < topFrames && !strings.Contains(method, ".reflect.")) {
			kept = append(kept, frame)
		}
	}
	return kept
}
