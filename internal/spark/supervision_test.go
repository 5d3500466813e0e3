package spark

import (
	"strings"
	"testing"
)

func TestWatchingIsAPromiseOnlyWhereTheJobAsksForIt(t *testing.T) {
	g := newGateway(t)
	const noWait = "-c " + keyWait + "=false "
	g.refuses("--kill-on-exit "+noWait+"app.jar", "need a submitter that waits")
	g.refuses("--start-timeout 1min --files s3a://bucket/a.txt app.jar", keyStartTimeout, "cannot be honoured")
	g.refuses("--key k -c spark.bobbin.enabled=false app.jar", keyRunKey, "cannot be honoured")

	g.write("spark/conf/spark-defaults.conf", keyKillOnExit+" true\n"+keyStartTimeout+" 1min")
	g.handsOver("--files s3a://bucket/a.txt app.jar", "s3a")
	g.handsOver("-c spark.bobbin.enabled=false app.jar", "enabled is false")
	job := g.job(noWait + "app.jar")
	g.holds(strings.Join(job.warnings, "\n"), keyKillOnExit+" does not apply")
	g.equal("the grace period of a job that nobody waits for", job.Supervision().KillAfter, "0s")
}
