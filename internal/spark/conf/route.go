package conf

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bobbin/bobbin/internal/store/filesystem"
)

// FallbackError says that a job needs something that only Spark's own
// spark-submit can do. Nothing has been submitted.
type FallbackError struct {
	Reason string
	// SparkSubmit is the path of that program.
	SparkSubmit string
	// OnYARN is false for a job that is none of Bobbin's business.
	OnYARN bool
	// Settings go on top of the job's. They mark it in YARN as one that has fallen back.
	Settings map[string]string
}

func (e *FallbackError) Error() string { return "this job needs Spark's own spark-submit: " + e.Reason }

// launcherCommands are what Spark's scripts give spark-submit in place of a file, with the flags behind. Only Spark's launcher reads them.
var launcherCommands = []string{"pyspark-shell-main", "sparkr-shell-main", "run-example"}

// route gathers a request's settings, and decides where its job goes. runsHere is for a driver that
// may yet turn out to want YARN: with no master named, its code can still choose that.
func route(request Request, env Env) (r *Reader, runsHere bool, err error) {
	// No file is read for a request that is plainly not Bobbin's, so that no fault in one can stop it.
	given := &Reader{Settings: Settings{}, Env: env}
	maps.Copy(given.Settings, request.Settings)
	if r = given; reasonGiven(given.Settings) == "" {
		if r, err = gather(request, env); err != nil {
			return nil, false, err
		}
	}

	mode, reason := r.Text(KeyDeployMode), r.reasonNotOnYARN()
	switch {
	case request.ClusterOnly:
	case slices.Contains(launcherCommands, request.File):
		return r, true, request.checkForClientMode()
	case mode != "" && mode != "client" && mode != "cluster":
		return nil, false, fmt.Errorf("the deploy mode is %q, but must be client or cluster", mode)
	case r.err != nil:
		return nil, false, r.err
	case mode != "cluster" && (reason == "" || reason == reasonNoMaster && !r.Has(KeyMaster)):
		return r, true, request.checkForClientMode()
	}

	// From here on the master and the deploy mode count as given, wherever they were found.
	for _, key := range []string{KeyMaster, KeyDeployMode} {
		if _, set := given.Settings[key]; !set {
			given.Settings[key] = r.Text(key)
			r.Settings[key] = given.Settings[key]
		}
	}
	if reason := reasonGiven(given.Settings); reason != "" {
		return nil, false, given.fallback(reason, false)
	}
	if reason == reasonNoMaster && mode == "cluster" {
		return nil, false, errors.New("the deploy mode is cluster, but no master is given; add --master yarn")
	}
	if reason = cmp.Or(reason, reasonNotInCluster(request, mode)); reason != "" {
		return nil, false, r.fallback(reason, false)
	}
	return r, false, nil
}

// checkForClientMode refuses, before any of the user's code runs, what a driver on this machine cannot be given.
func (r Request) checkForClientMode() error {
	if _, keyed := r.Settings[KeyRunKey]; keyed {
		return errKeyInClientMode
	}
	return nil
}

// LeftToSpark reports whether the request alone, whatever files and variables say, has its job fall back.
func (r Request) LeftToSpark() bool {
	return reasonGiven(r.Settings) != "" && (&Reader{Settings: r.Settings}).reliedOn(false) == ""
}

const reasonNoMaster = "no master is given, which means a local run"

// Each reason below is "" if there is nothing against the native path.

// reasonGiven is one that no file could remove, as it might by naming the master or filling in a reference.
func reasonGiven(given Settings) string {
	if reason := (&Reader{Settings: given}).reasonNotOnYARN(); reason != reasonNoMaster && !strings.Contains(reason, "${") {
		return reason
	}
	return ""
}

func (r *Reader) reasonNotOnYARN() string {
	switch master := r.Text(KeyMaster); {
	case !r.Bool("spark.bobbin.enabled", true):
		return "spark.bobbin.enabled is false"
	case r.Text("spark.remote") != "":
		return "spark.remote calls for Spark Connect"
	case master == "":
		return reasonNoMaster
	case master != "yarn":
		return fmt.Sprintf("the master is %q, not yarn", master)
	}
	return ""
}

// reasonNotInCluster is about what a client-mode driver's own JVM does, and that we cannot do for one in the cluster.
func reasonNotInCluster(request Request, mode string) string {
	switch {
	case mode != "cluster":
		return "the deploy mode is not cluster"
	case strings.EqualFold(filepath.Ext(request.File), ".r"):
		return "it is an R application"
	case request.Class == "org.apache.spark.sql.connect.service.SparkConnectServer":
		return "it is the Spark Connect server"
	}
	return ""
}

func (r *Reader) reasonInKeys() string {
	for _, key := range slices.Sorted(maps.Keys(r.Settings)) {
		if group, _ := groupOf(key); group.treatment == fallsBack && r.Text(key) != "" {
			return fmt.Sprintf("%s calls for %s", key, group.reason)
		}
	}
	return ""
}

// Fallback is for a reason that shows only after Load, such as a file that Bobbin cannot ship.
// It returns a *FallbackError, or a refusal if the job relies on what Spark would not do.
func (s Spec) Fallback(reason string) error { return s.Reader().fallback(reason, s.ClientMode) }

// FallbackIfUnsupported is Fallback for the error of a file system that Bobbin lacks. It returns any other as it is.
func (s Spec) FallbackIfUnsupported(err error) error {
	if unsupported, ok := errors.AsType[*filesystem.UnsupportedError](err); ok {
		return s.Fallback(unsupported.Reason())
	}
	return err
}

func (r *Reader) fallback(reason string, clientMode bool) error {
	if key := r.reliedOn(clientMode); key != "" {
		return fmt.Errorf("%s cannot be honoured, because this job needs Spark's own spark-submit: %s; leave the setting out", key, reason)
	}
	fallback := &FallbackError{Reason: reason, SparkSubmit: SubmitScript(r.Env["SPARK_HOME"]), OnYARN: r.reasonNotOnYARN() == ""}
	if fallback.OnYARN {
		fallback.Settings = r.fallbackTag()
	}
	return fallback
}

// reliedOn returns a setting that is a promise which Spark's own spark-submit would not keep, or "".
func (r *Reader) reliedOn(clientMode bool) string {
	if r.Text(KeyRunKey) != "" {
		return KeyRunKey
	}
	if r.Text(KeyMaster) == "yarn" && r.Bool("spark.bobbin.enabled", true) {
		for _, key := range r.watchKeys(clientMode) {
			if r.origins[key] == "" { // what a file sets for every job is for those that Bobbin runs
				return key
			}
		}
	}
	return ""
}
