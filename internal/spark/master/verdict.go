package master

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"

	"github.com/bobbin/bobbin/am"
	"github.com/bobbin/bobbin/internal/diagnose"
	"github.com/bobbin/bobbin/internal/hadoop/credentials"
	"github.com/bobbin/bobbin/internal/spark/advice"
	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/text/textfile"
)

// verdict words a failure for the job's user.
func (s *submitted) verdict(result am.Result) am.Verdict {
	facts := advice.Facts{ID: s.attempt.Application, Secrets: s.secrets(), Interpreters: map[string]string{}}
	if dir := s.r.Env["PWD"]; dir != "" && !s.clientMode() {
		facts.Files = os.DirFS(dir)
	}
	// Where two name the same program, the one that Spark prefers comes last.
	for _, variable := range []string{"PYSPARK_PYTHON", "PYSPARK_DRIVER_PYTHON"} {
		facts.Interpreters[s.r.Env[variable]] = variable
	}
	for _, key := range []string{"spark.pyspark.python", "spark.pyspark.driver.python"} {
		facts.Interpreters[s.r.Settings[key]] = key
	}
	facts.ExecutorPython = cmp.Or(s.r.Settings["spark.pyspark.python"], s.r.Env["PYSPARK_PYTHON"])
	facts.DriverPython = cmp.Or(s.r.Settings["spark.pyspark.driver.python"], s.r.Settings["spark.pyspark.python"], s.r.Env["PYSPARK_DRIVER_PYTHON"], facts.ExecutorPython)
	facts.PythonIsLimited = s.r.Has("spark.executor.pyspark.memory")
	if master, err := os.ReadFile(s.masterRecord); err == nil && s.live.Load() == nil {
		facts.OtherMaster = string(master)
	}
	return advice.Verdict(result, facts)
}

func (s *submitted) secrets() diagnose.Secrets {
	named := map[string]string{}
	maps.Copy(named, s.r.Env)
	maps.Copy(named, s.r.Settings)
	if live := s.live.Load(); live != nil {
		maps.Copy(named, *live)
	}
	// These have the word in their names, and hold no secret.
	delete(named, credentials.EnvTokenFile)
	delete(named, "spark.redaction.regex")
	// The submitter puts these into the site, from its own environment.
	for _, key := range []string{"fs.s3a.access.key", "fs.s3a.secret.key", "fs.s3a.session.token"} {
		if value, _ := s.hadoop.Get(key); value != "" {
			named[key] = value
		}
	}
	return diagnose.NewSecrets(s.r.Settings["spark.redaction.regex"], s.r.Settings["spark.redaction.string.regex"], named, s.args.Args)
}

const (
	// tailBytes has room for a traceback with several of the JVM's traces within it.
	tailBytes = 256 << 10
	tailLines = 10
)

// evidence returns what the driver's output says about its failure.
// explained is true if the bridge has sent the exception or exit status.
func (s *submitted) evidence(explained bool) string {
	stdout, _ := textfile.Tail(filepath.Join(s.args.LogDir, "stdout"), tailBytes)
	stderr, _ := textfile.Tail(filepath.Join(s.args.LogDir, "stderr"), tailBytes)
	switch {
	case !explained:
		// A JVM that cannot start, or crashes, says why on either stream.
		return section("stderr", conf.LastLines(stderr, tailLines)) + section("stdout", conf.LastLines(stdout, tailLines))
	case s.args.PyFile != "" || s.args.RFile != "":
		// Spark sends both of the interpreter's streams to stdout.
		if traceback := advice.LastTraceback(stdout); traceback != "" {
			return traceback
		}
		return section("output", conf.LastLines(stdout, tailLines))
	}
	return ""
}

func section(stream, lines string) string {
	if lines == "" {
		return ""
	}
	return "The driver's " + stream + " ends with:\n" + lines + "\n"
}
