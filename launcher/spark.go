package launcher

import (
	"context"

	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/spark/submitter"
	"github.com/bobbin/bobbin/yarn"
)

// SparkJob describes a Spark application as spark-submit's arguments do. Only File is required.
type SparkJob struct {
	// File is the application's jar or Python file: a path or a URL.
	File string
	// Class is the main class, if the jar's manifest is not to name it.
	Class string
	Args  []string

	// Name is what YARN and Spark call the job. Like the fields from here to Key, it wins over Settings.
	Name  string
	Queue string
	// Jars, PyFiles, Files and Archives are paths, URLs or globs, each with an optional #name, as for the flags of those names.
	Jars, PyFiles, Files, Archives []string
	// Key makes the job run once, however often it is started: StartSpark then
	// returns the application that runs or has succeeded under the key, if there is one.
	Key string

	// Settings are Spark's and Bobbin's, such as spark.executor.memory. They win over files.
	// The master is yarn and the deploy mode is cluster, whatever files say, unless Settings has others.
	Settings map[string]string
	// PropertiesFile is read in place of spark-defaults.conf, or with LoadDefaults on top of it.
	PropertiesFile string
	LoadDefaults   bool
	// ProxyUser is another user to run the job as. For a keytab, set spark.kerberos.principal and spark.kerberos.keytab.
	ProxyUser string

	// LogSettings sends the final settings to the Launcher's log, with secrets hidden.
	LogSettings bool
	// StreamOutput says that Wait will be given writers, so that even a driver that fails at once waits
	// for it to connect. It is the default of the setting spark.bobbin.streamOutput.
	StreamOutput bool
	// BeforeSubmit, if set, gets the job's id after all checks and before anything is written. A caller
	// that records it can find the application even after a crash of its own. An error ends StartSpark.
	// With a Key, the id stays unused if another application holds the key.
	BeforeSubmit func(yarn.ApplicationID) error
}

// NeedsSparkError says that only Spark's own spark-submit can submit a job. Nothing has been submitted.
//
//	Reason string
//	SparkSubmit string          is the path of that program
//	OnYARN bool                 is false for a job that is none of Bobbin's business
//	Settings map[string]string  go on top of the job's, to mark it in YARN as one that has fallen back
type NeedsSparkError = conf.FallbackError

// StartSpark submits a job, and returns once YARN has accepted it. After an
// error nothing runs and the job's staging folder is gone. ctx bounds only the
// submission, and the job outlives it.
//
// The error may be a [*NeedsSparkError] or an [*github.com/bobbin/bobbin/rmclient.RejectedError].
func (l *Launcher) StartSpark(ctx context.Context, job SparkJob) (*Application, error) {
	settings, err := conf.Shorthand{
		Name: job.Name, Queue: job.Queue, RunKey: job.Key, Jars: job.Jars, PyFiles: job.PyFiles, Files: job.Files, Archives: job.Archives,
	}.Over(job.Settings)
	if err != nil {
		return nil, err
	}
	env, err := l.machine.SparkEnv(ctx)
	if err != nil {
		return nil, err
	}
	spec, err := conf.Load(ctx, conf.Request{
		File: job.File, Class: job.Class, Args: job.Args, Settings: settings, PropertiesFile: job.PropertiesFile, LoadDefaults: job.LoadDefaults,
		ProxyUser: job.ProxyUser, StreamOutput: job.StreamOutput, ClusterOnly: true,
	}, env)
	if err != nil {
		return nil, err
	}
	options := submitter.Options{BeforeSubmit: job.BeforeSubmit}
	if job.LogSettings {
		options.LogSettings = l.output.Log
	}
	return submitter.Start(ctx, l.pool, spec, options)
}
