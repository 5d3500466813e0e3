package launcher

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bobbin/bobbin/am"
	"github.com/bobbin/bobbin/rmclient"
	"github.com/bobbin/bobbin/yarn"
)

// Application is a handle on a submitted job. It is safe for concurrent use.
type Application struct {
	id             yarn.ApplicationID
	rm             *rmclient.Client
	launcher       *Launcher
	connectTimeout time.Duration

	// These are set only on the submitter's own handle.
	pollInterval  time.Duration
	detached      bool
	removeStaging func(context.Context) error
}

// Status is YARN's report on an application, and what it means.
type Status struct {
	yarn.Report
	// ExitCode is set once the application has ended: 0 for success, the
	// driver's own code if it had one, and otherwise 1.
	ExitCode int
	// Cause explains a failure.
	Cause string
}

func statusOf(report yarn.Report) Status {
	status := Status{Report: report}
	if !report.State.Ended() || (report.State == yarn.StateFinished && report.FinalStatus == yarn.StatusSucceeded) {
		return status
	}
	status.ExitCode, status.Cause = 1, report.Diagnostics
	if code, cause, ok := am.ParseDiagnostics(report.Diagnostics); ok && code != 0 {
		status.ExitCode, status.Cause = code, cause
	}
	status.Cause = strings.TrimSpace(status.Cause)
	return status
}

// describeEnd says in a sentence or more how the application ended.
func (s Status) describeEnd() string {
	how := s.State.String()
	if s.State == yarn.StateFinished {
		how = s.FinalStatus.String()
	}
	return strings.TrimSpace(fmt.Sprintf("%v has ended as %s. %s", s.ID, how, s.Cause))
}

// ID returns the application's id.
func (a *Application) ID() yarn.ApplicationID { return a.id }

// Detached reports whether the job's settings tell its submitter not to wait for it.
func (a *Application) Detached() bool { return a.detached }

// Status asks the ResourceManager once.
func (a *Application) Status(ctx context.Context) (Status, error) {
	ctx, cancel := context.WithTimeout(ctx, a.connectTimeout)
	defer cancel()
	report, err := a.rm.Report(ctx, a.id)
	return statusOf(report), err
}

// Kill ends the application. To kill one that has ended is no error.
func (a *Application) Kill(ctx context.Context) error {
	if _, err := a.Status(ctx); err != nil {
		return err
	}
	return a.rm.Kill(ctx, a.id, "")
}

// Wait returns when the application has ended, well or badly. It outlasts a
// restart of the ResourceManager; cancelling ctx leaves the application running.
//
// onChange, if not nil, is called with the first status and whenever the state or the attempt changes.
// The submitter's own handle also removes what a killed application has left in staging.
func (a *Application) Wait(ctx context.Context, onChange func(Status)) (Status, error) {
	return a.await(ctx, onChange, func(Status) bool { return false })
}

// await is Wait, except that it also returns the first status that is enough.
func (a *Application) await(ctx context.Context, onChange func(Status), enough func(Status) bool) (Status, error) {
	var last Status
	for started := time.Now(); ; {
		report, err := a.rm.Report(ctx, a.id)
		if errors.Is(err, rmclient.ErrUnknownApplication) {
			// A ResourceManager that restarts without recovery has ended it.
			a.cleanUp(ctx)
		}
		if err != nil {
			return last, err
		}
		status := statusOf(report)
		if onChange != nil && (status.State != last.State || status.Attempt != last.Attempt) {
			onChange(status)
		}
		if last = status; status.State.Ended() {
			a.cleanUp(ctx)
			return status, nil
		}
		if enough(status) {
			return status, nil
		}
		select {
		case <-time.After(pollDelay(a.pollInterval, time.Since(started))):
		case <-ctx.Done():
			return last, ctx.Err()
		}
	}
}

// pollDelay notices the end of a short job quickly, and spares the ResourceManager over a long one.
func pollDelay(configured, waited time.Duration) time.Duration {
	if configured > 0 {
		return configured
	}
	return min(max(waited/100, 100*time.Millisecond), time.Second)
}

func (a *Application) cleanUp(ctx context.Context) {
	if a.removeStaging == nil {
		return
	}
	if err := a.removeStaging(ctx); err != nil {
		a.launcher.logf("warning: the staging folder is left behind: %v", err)
	}
}
