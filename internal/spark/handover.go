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

// SubmitScript returns the path of Spark's own spark-submit, also if home is a shim.
func SubmitScript(home string) string {
	if stock := filepath.Join(home, shimStockLink, "bin", "spark-submit"); isFile(stock) {
		return stock
	}
	return filepath.Join(home, "bin", "spark-submit")
}

// HandOver returns a *HandoverError, or a refusal if the job relies on what Spark would not do.
func (j *Job) HandOver(reason string) error {
	if err := j.refuseHandover(reason); err != nil {
		return err
	}
	return &HandoverError{Reason: reason, SparkSubmit: SubmitScript(j.home)}
}

// LeftToSpark reports whether the request alone, whatever files and variables say, sends its job to Spark's own spark-submit.
func LeftToSpark(request Request) bool {
	j := Job{reader: reader{settings: request.Settings}, request: request}
	reason := request.reasonDeclined()
	return reason != "" && j.refuseHandover(reason) == nil
}

const reasonNoMaster = "no master is given, which means a local run"

// Each of the methods below returns "" if it has nothing against the native path.

func (r Request) reasonDeclined() string {
	j := Job{reader: reader{settings: r.Settings}}
	// A file may yet name the master, or fill in a reference.
	if reason := j.reasonNotOnYARN(); reason != reasonNoMaster && !strings.Contains(reason, "${") {
		return reason
	}
	return ""
}

func (j *Job) reasonNotOnYARN() string {
	switch master := j.text(keyMaster); {
	case !j.bool("spark.bobbin.enabled", true):
		return "spark.bobbin.enabled is false"
	case j.text("spark.remote") != "":
		return "spark.remote calls for Spark Connect"
	case master == "":
		return reasonNoMaster
	case master != "yarn":
		return fmt.Sprintf("the master is %q, not yarn", master)
	}
	return ""
}

// reasonNotInCluster is about what a client-mode driver's own JVM does, and that we cannot do for one in the cluster.
func (j *Job) reasonNotInCluster() string {
	switch {
	case j.text(keyDeployMode) != "cluster":
		return "the deploy mode is not cluster"
	case strings.EqualFold(filepath.Ext(j.request.File), ".r"):
		return "it is an R application"
	case j.request.Class == "org.apache.spark.sql.connect.service.SparkConnectServer":
		return "it is the Spark Connect server"
	}
	return ""
}

func (j *Job) reasonToHandOver() string {
	for _, key := range sortedKeys(j.settings) {
		if group, _ := groupOf(key); group.treatment == handedOver && j.text(key) != "" {
			return fmt.Sprintf("%s calls for %s", key, group.reason)
		}
	}
	return ""
}
