package verdict

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin/bobbin/yarn"
)

const maxErrorLines = 8

var (
	stamp = `\[\d{4}-\d\d-\d\d [\d:.]+\]`
	// exitReport is a NodeManager's account of a process that failed, up to where Spark's text goes on.
	exitReport = regexp.MustCompile(`(?s)` + stamp + `(?:Exception from container-launch|Container exited with a non-zero|Container killed on request)` +
		`.*?(\nDriver stacktrace:|$)`)
	// tailOpening precedes the end of stderr, which the report has twice. The allocator may have cut it out, and left a gap.
	tailOpening = regexp.MustCompile(`Last \d+ bytes of prelaunch.err :| \[\.\.\.\] [^\n]*`)
	boilerplate = regexp.MustCompile(`^(?:` + stamp + `|Last \d+ bytes of |Container id: |Exit code: |Killed by external signal|Using Spark's default log4j)`)
	chatter     = regexp.MustCompile(`^[\d/:,. T-]*\[?(?:INFO|DEBUG|TRACE)\b`)
)

// condenseExits puts the last error lines of a container's stderr in place of each NodeManager's report.
func condenseExits(text string) string {
	return exitReport.ReplaceAllStringFunc(text, func(report string) string {
		report, goesOn := strings.CutSuffix(report, "\nDriver stacktrace:")
		condensed := lastErrorLines(report)
		if goesOn {
			condensed += "\nDriver stacktrace:"
		}
		return condensed
	})
}

func lastErrorLines(report string) string {
	parts := tailOpening.Split(report, -1)
	lines := slices.DeleteFunc(linesOf(parts[len(parts)-1]), func(line string) bool {
		return boilerplate.MatchString(line) || framePattern.MatchString(line) || chatter.MatchString(line)
	})
	if len(lines) == 0 {
		return "its stderr ends with no error."
	}
	return "its last error lines are:\n  " + strings.Join(lines[max(0, len(lines)-maxErrorLines):], "\n  ")
}

var (
	masterExit = regexp.MustCompile(`(?s)Application (application_\d+_\d+) failed (\d+) times.*? due to AM Container for \S+ exited with +exitCode: (-?\d+)` +
		`\s*(?:Failing this attempt\.\s*Diagnostics: )?(.*?)(?:For more detailed output, check.*|\. Failing the application\.\s*)?$`)
	anyStamp   = regexp.MustCompile(stamp)
	unpackedAs = regexp.MustCompile(`/\d+_tmp/(?:tmp_)?([^/'\s]+)`)
)

// OfYARN rewords the diagnostics of an application whose ApplicationMaster did not live to give its own. Others stay as they are.
func OfYARN(diagnostics string) string {
	m := masterExit.FindStringSubmatch(diagnostics)
	if m == nil {
		return killWithReason.ReplaceAllString(diagnostics, "")
	}
	status, _ := strconv.Atoi(m[3])
	detail := Secrets{}.Hide(m[4])
	var text string
	switch status {
	case yarn.ExitOverPhysicalMemory:
		text = overMemory("physical", detail)
	case yarn.ExitOverVirtualMemory:
		text = overMemory("virtual", detail)
	case yarn.ExitUnknown:
		text = notLocalised(detail)
	default:
		text = fmt.Sprintf("The ApplicationMaster's container ended with status %d: %s", status, anyStamp.ReplaceAllString(condenseExits(detail), ""))
		if status == 137 {
			text += "\nSomething killed it. Where cgroups enforce memory, that is how a container over its limit ends."
		}
		if status == 126 && strings.Contains(detail, "cannot execute binary file") {
			text += "\nIt was built for another processor than the node's. Set BOBBIN_NODE_ARCH to amd64 or arm64, as the nodes are."
		}
	}
	if m[2] != "1" {
		text += fmt.Sprintf("\nThat was the last of %s attempts.", m[2])
	}
	return tidy(text)
}

// overMemory tells from YARN's dump of the processes whose container it was.
func overMemory(kind, detail string) string {
	who, fix := "The ApplicationMaster's", "Give it more memory"
	switch {
	case strings.Contains(detail, "/executor-launcher ") || strings.Contains(detail, ".ExecutorLauncher"):
		fix = "Raise spark.yarn.am.memory"
	case strings.Contains(detail, "__spark_conf__"):
		who, fix = "The driver's", "Raise spark.driver.memoryOverhead"
	}
	text := fmt.Sprintf("%s container was killed for using too much %s memory", who, kind)
	if used, limit, ok := yarn.MemoryUse(detail, kind); ok {
		text += fmt.Sprintf(": %s, with a limit of %s", used, limit)
	}
	if kind == "virtual" {
		fix += ", or have yarn.nodemanager.vmem-check-enabled turned off"
	}
	return text + ".\n" + fix + "."
}

func notLocalised(detail string) string {
	detail = anyStamp.ReplaceAllString(detail, "")
	root := first(linesOf(detail))
	if chain, _ := parseTrace(detail); chain != nil {
		root = strings.TrimPrefix(first(chain[len(chain)-1].message), causedBy)
	}
	text := "The node could not prepare the job's files: " + cmp.Or(root, "it gave no reason.")
	switch archive := unpackedAs.FindStringSubmatch(detail); {
	case strings.Contains(detail, "changed on src filesystem"):
		return text + "\nA file was replaced after the job was submitted: submit again."
	case archive != nil && (strings.Contains(detail, "FileUtil.un") || strings.Contains(detail, "RunJar.unJar")):
		return fmt.Sprintf("The node could not unpack %s: check that it is whole, and of the kind that its name says.\n%s", archive[1], root)
	}
	return text
}

// killWithReason is what the ResourceManager puts before the reason that came with a kill.
var killWithReason = regexp.MustCompile(`^Application \S+ was killed by user .* with diagnostic message: `)
