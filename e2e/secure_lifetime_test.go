//go:build integration

package e2e_test

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin/bobbin/internal/mockyarn/yarntest"
	"github.com/bobbin/bobbin/yarn"
)

// shortLives has HDFS tokens last 90 s, and YARN's keys for ApplicationMasters and nodes change every 50 s.
var shortLives = []string{
	"hdfs:dfs.namenode.delegation.token.max-lifetime=90000", "hdfs:dfs.namenode.delegation.token.renew-interval=90000",
	"yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs=50", "yarn.am.liveness-monitor.expiry-interval-ms=15000",
	"yarn.resourcemanager.nm-tokens.master-key-rolling-interval-secs=50", "yarn.nm.liveness-monitor.expiry-interval-ms=15000",
}

// Both jobs are detached, so that only their ApplicationMasters can remove their staging folders.
func TestJobOutlivesItsTokensAndKeys(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "cluster")
	t.Cleanup(func() { must(t, runCluster(dir, "", "down")) })
	must(t, runCluster(dir, "privacy,ha", append([]string{"up"}, shortLives...)...))
	s := secureSite(t, dir)
	flags := append(conf("spark.yarn.submit.waitAppCompletion=false", "spark.yarn.maxAppAttempts=2",
		"spark.yarn.am.waitTime=10min", "spark.yarn.jars=local:"+s.spark+"/jars/*"), "--principal", "alice", "--keytab", s.keytab("alice"))
	data := s.secureData("words.txt", "warp weft warp\n")

	retried := s.puppet("ready run=retried hold=done", append(flags, "--key", s.dir)...).exits(0).application()
	yarntest.Await(t, "the puppet to run", func() bool { return s.runs("retried") == 1 })
	app := s.steps("cluster", "start stage=work words="+data.String()+" stop", flags...).exits(0).application()
	workers := func(count int) map[int]int {
		// The submitter is gone, so this stands for one that runs.
		return (&command{site: s, exited: make(chan struct{})}).workers("work", count)
	}
	first := workers(1)[1]
	keyChanges := func() int {
		return strings.Count(contentOf(filepath.Join(dir, "logs", "rm1.log")), "AMRMTokenSecretManager: Activating next master key")
	}
	firstTokens, changesBefore := s.executorTokens(first), keyChanges()
	if !s.opensHDFS(firstTokens) {
		t.Fatal("the first executor's token is refused")
	}
	yarntest.Await(t, "the first tokens to expire", func() bool { return !s.opensHDFS(firstTokens) })
	if s.opensHDFS(app.driverTokens(1)) || s.opensHDFS(retried.driverTokens(1)) {
		t.Fatal("the tokens of a submission are still good")
	}
	// A token may be made with a key that is not yet active, so it takes two changes to void it.
	yarntest.Await(t, "the ResourceManager to replace its key twice", func() bool { return keyChanges() >= changesBefore+2 })

	// A token is checked only when a connection is made.
	must(t, runCluster(dir, "", "failover"))
	must(t, syscall.Kill(first, syscall.SIGKILL))
	if second := workers(2)[2]; !s.opensHDFS(s.executorTokens(second)) {
		t.Error("the later executor's token is refused")
	}
	s.release("work")
	if report := app.leavesNothing(yarn.StatusSucceeded); report.Attempt != 1 {
		t.Errorf("the job took %d attempts", report.Attempt)
	}
	s.contains("the result", s.read(*data.JoinPath("counts", "part-00000")), "warp: 2")

	must(t, syscall.Kill(retried.master("am"), syscall.SIGKILL))
	yarntest.Await(t, "the second attempt", func() bool { return s.runs("retried") == 2 || retried.report().State.Ended() })
	if !s.opensHDFS(retried.driverTokens(2)) {
		t.Error("the second attempt's token is refused")
	}
	s.release("done")
	retried.leavesNothing(yarn.StatusSucceeded)
}
