package spark

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bobbin/bobbin/internal/spark/handle"
)

// Caller is what whoever runs spark-submit expects of it, beyond running the job.
type Caller struct {
	// RunsHere says that the driver is to run on this machine, and may turn out to want YARN:
	// with no master named, its code can still choose that. No other field is set then.
	RunsHere bool
	// OnYARN is false for a job that is none of Bobbin's business.
	OnYARN bool
	// Keyed says that the job may turn out to be an application that was submitted before.
	Keyed bool
	// ReportEvery is how often a state that has not changed is told again.
	ReportEvery time.Duration
	// LogLinks asks for the addresses of the driver's logs.
	LogLinks bool
	// Handle is nil unless the caller is a Java SparkLauncher.
	Handle       *handle.Address
	SparkVersion string

	// destination holds the master and the deploy mode, even if they are empty.
	destination Settings
}

// launcherCommands are what Spark's scripts give spark-submit in place of a file, with the flags behind. Only Spark's launcher reads them.
var launcherCommands = []string{"pyspark-shell-main", "sparkr-shell-main", "run-example"}

// ReadCaller reads a request's settings from wherever they are given.
func ReadCaller(ctx context.Context, request Request, env Env) (Caller, error) {
	if slices.Contains(launcherCommands, request.File) {
		return Caller{RunsHere: true}, nil
	}
	j, err := newJob(ctx, request, env)
	if err != nil {
		return Caller{}, err
	}
	if err := j.gatherUnlessDeclined(); err != nil {
		return Caller{}, err
	}
	mode, reason := j.text(keyDeployMode), j.reasonNotOnYARN()
	switch {
	case mode != "" && mode != "client" && mode != "cluster":
		return Caller{}, fmt.Errorf("the deploy mode is %q, but must be client or cluster", mode)
	case mode != "cluster" && (reason == "" || reason == reasonNoMaster && !j.has(keyMaster)):
		return Caller{RunsHere: true}, j.err
	}
	c := Caller{OnYARN: reason == "", destination: Settings{keyMaster: j.text(keyMaster), keyDeployMode: mode}}
	if !c.OnYARN {
		return c, j.err
	}
	release, err := installedRelease(j.home)
	if err != nil {
		return c, err
	}
	c.SparkVersion, c.Keyed, c.LogLinks = release.version, j.has(keyRunKey), j.bool("spark.yarn.includeDriverLogsLink", false)
	interval := min(max(j.duration("spark.yarn.report.interval", time.Second), time.Millisecond), time.Hour)
	c.ReportEvery = interval * time.Duration(min(j.int("spark.yarn.report.loggingFrequency", 30, 1), 1_000_000))

	j.settings.setDefault("spark.launcher.port", j.env["_SPARK_LAUNCHER_PORT"])
	j.settings.setDefault("spark.launcher.secret", j.env["_SPARK_LAUNCHER_SECRET"])
	if j.has("spark.launcher.port") && j.has("spark.launcher.secret") {
		c.Handle = &handle.Address{Port: j.int("spark.launcher.port", 0, 1), Secret: j.text("spark.launcher.secret")}
	}
	return c, j.err
}

// Pin returns settings with the master and deploy mode spelled out, so that no default of [Shorthand] applies.
func (c Caller) Pin(settings Settings) Settings {
	pinned := maps.Clone(c.destination)
	maps.Copy(pinned, settings)
	return pinned
}

// NamesOtherMaster reports whether arguments, which need not parse, give --master a value other than yarn.
func NamesOtherMaster(args []string) bool {
	for i, arg := range args {
		if master, ok := strings.CutPrefix(arg, "--master="); ok {
			return master != "yarn"
		} else if arg == "--master" && i+1 < len(args) {
			return args[i+1] != "yarn"
		}
	}
	return false
}
