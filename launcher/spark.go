package launcher

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"

	"github.com/bobbin/bobbin/internal/filesystem"
	"github.com/bobbin/bobbin/internal/spark"
	"github.com/bobbin/bobbin/internal/staging"
	"github.com/bobbin/bobbin/rmclient"
	"github.com/bobbin/bobbin/yarn"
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
	}, l.env)
	if err != nil {
		return nil, err
	}
	s := &submitter{Launcher: l, job: job}
	s.fileSystems = s.openFileSystems()
	defer func() { _ = s.fileSystems.Close() }()

	if err := s.checkFiles(ctx); err != nil {
		return nil, err
	}
	if description.LogSettings {
		for _, line := range job.Redacted() {
			l.logf("%s", line)
		}
	}
	if err := s.checkCluster(ctx); err != nil {
		return nil, err
	}
	return s.submit(ctx)
}

// submitter takes one job to the cluster. All that can be checked is checked before anything is written.
type submitter struct {
	*Launcher
	job         *spark.Job
	fileSystems *filesystem.Set

	userDir url.URL
	am      string
	rm      *rmclient.Client
	id      yarn.ApplicationID
}

func (s *submitter) openFileSystems() *filesystem.Set {
	return filesystem.NewSet(s.job.Hadoop, filesystem.Options{User: s.user, MaxWait: s.job.Waiting.ConnectTimeout})
}

func (s *submitter) checkFiles(ctx context.Context) (err error) {
	if err := s.job.FindFiles(ctx, s.fileSystems); err != nil {
		return err
	}
	if s.userDir, err = s.job.UserDir(ctx, s.fileSystems, s.user); err != nil {
		return err
	}
	if s.am, err = findAM("am", s.job.Staging.AM, s.userDir.Scheme == "file"); err != nil {
		return err
	}
	for _, warning := range s.job.Warnings {
		s.logf("warning: %s", warning)
	}
	return nil
}

func (s *submitter) checkCluster(ctx context.Context) (err error) {
	if s.rm, err = s.client(s.job.Hadoop); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.job.Waiting.ConnectTimeout)
	defer cancel()
	var largest yarn.Resource
	if s.id, largest, err = s.rm.NewApplication(ctx); err != nil {
		return err
	}
	if err := s.job.Fit(largest); err != nil {
		return err
	}
	return checkQueue(ctx, s.rm, s.job.Queue())
}

func (s *submitter) submit(ctx context.Context) (*Application, error) {
	dir, cacheDir := spark.StagingDir(s.userDir, s.id), s.userDir
	cacheDir.Path = path.Join(cacheDir.Path, ".bobbin", "cache")
	area, err := staging.Open(ctx, s.fileSystems, staging.Options{
		Dir: dir, CacheDir: cacheDir, HashMemo: hashMemo(), Replication: s.job.Staging.Replication, OnUpload: s.logUpload,
	})
	if err != nil {
		return nil, err
	}
	if err := s.stageAndSubmit(ctx, spark.Target{ID: s.id, User: s.user, Area: area, Dir: dir, AM: s.am}); err != nil {
		if discardErr := area.Discard(ctx); discardErr != nil {
			s.logf("warning: the staging folder is left behind: %v", discardErr)
		}
		return nil, err
	}

	app := &Application{
		id: s.id, rm: s.rm, launcher: s.Launcher, connectTimeout: s.job.Waiting.ConnectTimeout,
		pollInterval: s.job.Waiting.PollInterval, detached: !s.job.Waiting.UntilEnd,
	}
	if !s.job.Staging.Preserve {
		app.removeStaging = func(ctx context.Context) error {
			fileSystems := s.openFileSystems()
			defer func() { _ = fileSystems.Close() }()
			return fileSystems.RemoveAll(ctx, dir)
		}
	}
	return app, nil
}

func (s *submitter) stageAndSubmit(ctx context.Context, target spark.Target) error {
	submission, err := s.job.Stage(ctx, target)
	if err != nil {
		return err
	}
	if err := target.Area.Seal(ctx); err != nil {
		return err
	}
	_, err = s.rm.Submit(ctx, submission)
	if _, rejected := errors.AsType[*rmclient.RejectedError](err); err == nil || rejected {
		return err
	}
	// The submission may have arrived, and its files are about to go.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.job.Waiting.ConnectTimeout)
	defer cancel()
	if killErr := s.rm.Kill(ctx, s.id, "its submitter gave up"); killErr != nil && !errors.Is(killErr, rmclient.ErrUnknownApplication) {
		return fmt.Errorf("%w; if %v was submitted, it will fail for want of its files", err, s.id)
	}
	return err
}

// logUpload mentions only uploads that take long enough to wonder about.
func (s *submitter) logUpload(name string, size int64) {
	if megabytes := size >> 20; megabytes > 0 {
		s.logf("uploading %s (%d MB)", name, megabytes)
	}
}

// hashMemo returns where the hashes of local files are remembered, or "" if the user has no such place.
func hashMemo() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "bobbin", "hashes")
}
