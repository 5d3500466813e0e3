package advice

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/bobbin/bobbin/am"
	"github.com/bobbin/bobbin/internal/diagnose"
	"github.com/bobbin/bobbin/internal/hadoop/nodereport"
)

// reworded cuts a stack trace or a traceback down to its cause. Of the output, only the line that names a Python exception gets into the Cause.
func reworded(result am.Result, job Facts) am.Verdict {
	whole := cmp.Or(result.Detail, result.Cause)
	// Secrets go first, as a cut could leave a part of one. The output may mark one that the cause repeats.
	secrets := job.Secrets.With(whole)
	advised := func(text string) string {
		return joinLines(diagnose.Tidy(text), diagnose.Lines(secrets.Show(strings.Join(advice(whole, text, job), "\n"))))
	}
	return am.Verdict{
		Cause:     advised(joinLines(rootFirst(secrets.Hide(result.Cause)), exceptionLines(nodereport.Strip(secrets.Hide(whole))))),
		Detail:    advised(shorten(nodereport.Condense(secrets.Hide(whole)))),
		Permanent: doesNotParse.MatchString(whole),
	}
}

func shorten(text string) string {
	switch opening, rest, _ := strings.Cut(text, "\n"); {
	case !strings.HasPrefix(rest, tracebackOpening):
		return rootFirst(text)
	case strings.HasPrefix(opening, interpreterExited): // which the exit code says already
		return shortTraceback(rest)
	}
	return shortTraceback(text)
}

func joinLines(first string, rest []string) string {
	return strings.Join(append([]string{first}, rest...), "\n")
}

// doesNotParse finds a script that Python has not even begun: the error has no traceback before it.
var doesNotParse = regexp.MustCompile(`(?s)^` + interpreterExited + `[^\n]*\n[^\n]*\n *File "[^\n]*", line \d+\n(?: [^\n]*\n)*(?:Syntax|Indentation|Tab)Error: [^\n]*\s*$`)
