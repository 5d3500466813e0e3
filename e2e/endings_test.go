//go:build integration

package e2e_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin/bobbin/yarn"
)

// noExecutors is for jobs that run no task.
var noExecutors = conf("spark.dynamicAllocation.enabled=true", "spark.dynamicAllocation.shuffleTracking.enabled=true", "spark.executor.instances=0")

func TestFailuresEndWithTheirCause(t *testing.T) {
	twoAttempts := conf("spark.yarn.maxAppAttempts=2")
	for name, test := range map[string]struct {
		steps    string
		flags    []string
		code     int
		attempts int
		cause    []string
	}{
		"throws":       {"start throw", noExecutors, 15, 1, []string{"the spool is empty", "Caused by: java.io.IOException: no thread on it"}},
		"throws early": {"throw", twoAttempts, 15, 2, []string{"the spool is empty"}},
		"no context":   {"thread", nil, 13, 1, []string{"did not create a SparkContext"}},
		"too slow":     {"hold=never", conf("spark.yarn.am.waitTime=1s"), 13, 1, []string{"within 1s", "raise spark.yarn.am.waitTime"}},
		"no class":     {"", append([]string{"--class", "no.Such"}, twoAttempts...), 101, 1, []string{"no.Such"}},
		"bad option":   {"", conf("spark.driver.extraJavaOptions=-Xss1k"), 1, 1, []string{"stack size"}},
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(s *site) {
				job := s.steps("cluster", test.steps, test.flags...).exits(test.code)
				s.contains("the terminal", job.stderr(), test.cause...)
				if report := job.application().leavesNothing(yarn.StatusFailed, test.cause...); report.Attempt != test.attempts {
					s.Errorf("it took %d attempts, want %d", report.Attempt, test.attempts)
				}
			})
		})
	}
}

func TestHugeCauseKeepsItsStartAndTheExitCode(t *testing.T) {
	onBoth(t, func(s *site) {
		s.puppet("ready fail=20000").exits(15).application().leavesNothing(yarn.StatusFailed, "Exit code 15: the start")
	})
}

func TestPythonTracebackIsTheCause(t *testing.T) {
	s := newest(t)
	job := s.submit("cluster", s.testdata("steps.py"), "unravel").exits(1)
	s.contains("the terminal", job.stderr(), "ValueError: there is no step unravel")
	job.application().leavesNothing(yarn.StatusFailed, "Traceback", "ValueError: there is no step unravel")
}

func TestSystemExitZeroSucceedsAndRunsOnce(t *testing.T) {
	s := oldest(t)
	job := s.steps("cluster", "start stop exit=0", append(conf("spark.yarn.maxAppAttempts=2"), noExecutors...)...).exits(0)
	if report := job.application().leavesNothing(yarn.StatusSucceeded); report.Attempt != 1 {
		s.Errorf("it took %d attempts", report.Attempt)
	}
}

func TestKillWhileTheSubmitterWaits(t *testing.T) {
	onEach(t, func(s *site) {
		job := s.steps("cluster", "start hold=never")
		job.finding("holding-never")
		app := job.application()
		s.contains("the list", s.bobbin("list").exits(0).stdout(), app.id.String()+"  RUNNING")
		s.contains("the status", s.bobbin("status", app.id.String()).exits(0).stdout(), "RUNNING", "/proxy/"+app.id.String())

		s.bobbin("kill", app.id.String()).exits(0)
		s.contains("the terminal", job.exits(1).stderr(), "KILLED")
		app.leavesNothing(yarn.StatusKilled)
		if list := s.bobbin("list").exits(0).stdout(); strings.Contains(list, app.id.String()) {
			s.Errorf("the list still has the application:\n%s", list)
		}
		s.contains("a second kill", s.bobbin("kill", app.id.String()).exits(0).stderr(), "had already ended")
	})
}

func TestJobOutlivesItsSubmitter(t *testing.T) {
	s := oldest(t)
	detached := s.steps("cluster", "hold=go", conf("spark.yarn.submit.waitAppCompletion=false")...).exits(0).application()
	interrupted := s.steps("cluster", "hold=go")
	interrupted.finding("holding-go")
	must(t, interrupted.cmd.Process.Signal(syscall.SIGINT))
	s.contains("the terminal", interrupted.exits(130).stderr(), "keeps running", "bobbin kill "+interrupted.application().id.String())

	apps := []application{detached, interrupted.application()}
	if slices.ContainsFunc(apps, func(app application) bool { return app.report().State.Ended() || !app.staged() }) {
		s.Fatal("a job went with its submitter")
	}
	s.release("go")
	for _, app := range apps {
		app.leavesNothing(yarn.StatusFailed, "did not create a SparkContext")
	}
}
