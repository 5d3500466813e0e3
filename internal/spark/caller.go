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

const keyMaster, keyDeployMode = "spark.master", "spark.submit.deployMode"

// Caller is what whoever runs spark-submit expects of it, beyond running the job.
type Caller struct {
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

// ReadCaller reads a request's settings from wherever they are given.
func ReadCaller(ctx context.Context, request Request, env Env) (Caller, error) {
	j, err := newJob(ctx, request, env)
	if err != nil {
		return Caller{}, err
	}
	if err := j.gatherUnlessDeclined(); err != nil {
		return Caller{}, err
	}
	c := Caller{
		OnYARN:      j.reasonNotOnYARN() == "",
		destination: Settings{keyMaster: j.text(keyMaster), keyDeployMode: j.text(keyDeployMode)},
	}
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

// Shorthand is the settings that a Go program gives as fields.
type Shorthand struct {
	Name, Queue, RunKey            string
	Jars, PyFiles, Files, Archives []string
}

// Over returns a copy of settings with the fields that are set on top, and YARN's cluster mode as the default.
func (s Shorthand) Over(settings Settings) (Settings, error) {
	merged := Settings{keyMaster: "yarn", keyDeployMode: "cluster"}
	maps.Copy(merged, settings)
	values := Settings{"spark.app.name": s.Name, "spark.yarn.queue": s.Queue, keyRunKey: s.RunKey}
	for key, files := range map[string][]string{
		"spark.jars": s.Jars, "spark.submit.pyFiles": s.PyFiles, "spark.files": s.Files, "spark.archives": s.Archives,
	} {
		if i := slices.IndexFunc(files, func(file string) bool { return strings.Contains(file, ",") }); i >= 0 {
			return nil, fmt.Errorf("%q holds a comma, at which Spark would split it; list each file apart, and write a comma in a name as %%2C in a file: URL", files[i])
		}
		values[key] = strings.Join(files, ",")
	}
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	maps.Copy(merged, values)
	return merged, nil
}
