//go:build integration

package e2e_test

import (
	"regexp"
	"testing"

	"github.com/bobbin/bobbin/internal/testenv"
	"github.com/bobbin/bobbin/yarn"
)

func TestExecutorLauncherAndAgentSurviveTheVirtualMemoryCheck(t *testing.T) {
	t.Parallel()
	homes := testenv.SparkHomes(t)
	s := newSite(t, privateCluster(t, "yarn.nodemanager.resource.memory.enforced=false", "yarn.nodemanager.vmem-check-enabled=true",
		"yarn.nodemanager.container-monitor.interval-ms=200", "yarn.scheduler.minimum-allocation-mb=64"), homes[len(homes)-1])
	flags := append(conf("spark.yarn.jars=local:"+s.spark+"/jars/*"), noExecutors...)
	job := s.steps("client", "start hold=checked stop", flags...)
	job.finding("holding-checked")

	s.script("task", "echo up; hold checked")
	small := s.runSmall("./task")
	small.prints(`\[0\] up`)

	// The control starts later and dies, so the check has had its chance at the first.
	control := s.steps("client", "start stage=never", append(conf("spark.yarn.am.memory=128m"), flags...)...).exits(1)
	report := control.application().endsAs(yarn.StatusFailed, "exitCode: -103")
	t.Log(regexp.MustCompile(`Current usage:[^\n]*`).FindString(report.Diagnostics))

	s.release("checked")
	small.exits(0)
	job.exits(0).application().leavesNothing(yarn.StatusSucceeded)
}
