package am

import (
	"regexp"
	"strconv"
	"time"

	"github.com/bobbin/bobbin/yarn"
)

// AttemptLimit is the rule by which the ResourceManager stops retrying an application.
type AttemptLimit struct {
	MaxAttempts int
	// FailureWindow is how long a failed attempt counts; 0 is for ever.
	FailureWindow time.Duration
}

// An attempt's report has its container's exit status only in this phrase of
// RMAppAttemptImpl's.
var attemptExitPattern = regexp.MustCompile(recoveryNotes + `AM Container for \S+ exited with +exitCode: (-?\d+)`)

// IsLast reports whether the ResourceManager will give up if attempt number
// current fails now. An earlier attempt counts unless its report shows that
// the cluster ended it or that it failed too long ago.
func (l AttemptLimit) IsLast(now time.Time, current int, reports []yarn.AttemptReport) bool {
	failures := current
	for _, report := range reports {
		if int(report.ID.Number) < current && l.forgives(now, report) {
			failures--
		}
	}
	return failures >= l.MaxAttempts
}

func (l AttemptLimit) forgives(now time.Time, report yarn.AttemptReport) bool {
	if l.FailureWindow > 0 && !report.Finished.IsZero() && now.Sub(report.Finished) > l.FailureWindow {
		return true
	}
	m := attemptExitPattern.FindStringSubmatch(report.Diagnostics)
	if m == nil {
		return false
	}
	switch status, _ := strconv.Atoi(m[1]); status {
	case yarn.ExitAborted, yarn.ExitDisksFailed, yarn.ExitPreempted, yarn.ExitKilledByRM:
		return true
	}
	return false
}
