package launcher

import (
	"context"
	"errors"

	"github.com/bobbin/bobbin/internal/spark"
)

// SparkJob describes a Spark application as spark-submit's arguments do.
type SparkJob struct {
	// File is the application's jar or Python file: a path or a URL.
	File string
	// Class is the main class, if the jar's manifest is not to name it.
	Class string
	Args  []string
	// Settings are Spark's, such as spark.master, spark.submit.deployMode and spark.jars. They win over files.
	Settings map[string]string
	// PropertiesFile is read in place of spark-defaults.conf, or with LoadDefaults on top of it.
	PropertiesFile string
	LoadDefaults   bool
	ProxyUser      string
	// LogSettings sends the final settings to the Launcher's log, with secrets hidden.
	LogSettings bool
	// StreamOutput says that Wait will be given writers, so that even a driver that fails at once waits
	// for it to connect. It is the default of the setting spark.bobbin.streamOutput.
	StreamOutput bool
}

// NeedsSparkError says that only Spark's own spark-submit can submit a job. Nothing has been submitted.
type NeedsSparkError struct {
	Reason string
	// SparkSubmit is the path of that program.
	SparkSubmit string
}

func (e *NeedsSparkError) Error() string {
	return "this job needs Spark's own spark-submit: " + e.Reason
}

// StartSpark submits a job, and returns once YARN has accepted it. After an
// error nothing runs and the job's staging folder is gone.
func (l *Launcher) StartSpark(ctx context.Context, description SparkJob) (*Application, error) {
	app, err := l.startSpark(ctx, description)
	if handover, ok := errors.AsType[*spark.HandoverError](err); ok {
		return nil, &NeedsSparkError{Reason: handover.Reason, SparkSubmit: handover.SparkSubmit}
	}
	return app, err
}

func (l *Launcher) startSpark(ctx context.Context, description SparkJob) (*Application, error) {
	job, err := spark.NewJob(ctx, spark.Request{
		File: description.File, Class: description.Class, Args: description.Args, Settings: description.Settings,
		PropertiesFile: description.PropertiesFile, LoadDefaults: description.LoadDefaults, ProxyUser: description.ProxyUser,
		StreamOutput: description.StreamOutput,
	}, l.env)
	if err != nil {
		return nil, err
	}
	s, err := l.newSubmitter(ctx, job)
	if err != nil {
		return nil, err
	}
	if description.LogSettings {
		for _, line := range job.Redacted() {
			l.logf("%s", line)
		}
	}
	return s.start(ctx)
}
