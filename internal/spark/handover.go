package spark

import (
	"fmt"
	"path/filepath"
	"strings"
)

// HandoverError says that a job needs something that only Spark's own
// spark-submit can do. Nothing has been submitted.
type HandoverError struct {
	Reason string
	// SparkSubmit is the path of that program.
	SparkSubmit string
}

func (e *HandoverError) Error() string { return "this job needs Spark's own spark-submit: " + e.Reason }

// SubmitScript returns the path of spark-submit in a Spark installation.
func SubmitScript(home string) string { return filepath.Join(home, "bin", "spark-submit") }

func (j *Job) handOver(reason string) error {
	return &HandoverError{Reason: reason, SparkSubmit: SubmitScript(j.home)}
}

// handedOverKeys are the settings that the native path cannot honour, with what they call for.
var handedOverKeys = map[string]string{
	"spark.remote":                 "Spark Connect",
	"spark.jars.packages":          "Ivy",
	"spark.jars.ivySettings":       "Ivy",
	"spark.kerberos.keytab":        "a Kerberos login",
	"spark.kerberos.principal":     "a Kerberos login",
	"spark.yarn.am.tokenConfRegex": "delegation tokens",
}

// reasonToHandOver returns "" if the settings ask for nothing beyond the native path.
func (j *Job) reasonToHandOver() string {
	for _, key := range sortedKeys(handedOverKeys) {
		if value, foundAs := j.lookup(key); value != "" {
			return fmt.Sprintf("%s calls for %s", foundAs, handedOverKeys[key])
		}
	}
	switch master := j.text("spark.master"); {
	case master == "":
		return "no master is given, which means a local run"
	case master != "yarn":
		return fmt.Sprintf("the master is %q, not yarn", master)
	case j.text("spark.submit.deployMode") != "cluster":
		return "the deploy mode is not cluster"
	case j.request.ProxyUser != "":
		return "it runs as a proxy user"
	case strings.EqualFold(filepath.Ext(j.request.File), ".r"):
		return "it is an R application"
	case j.env["_SPARK_LAUNCHER_PORT"] != "" || j.has("spark.launcher.port"):
		return "a SparkLauncher waits for its reports"
	}
	return ""
}
