package launcher

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"

	"github.com/bobbin/bobbin/internal/control"
	"github.com/bobbin/bobbin/internal/credentials"
	"github.com/bobbin/bobbin/internal/filesystem"
	"github.com/bobbin/bobbin/internal/spark"
	"github.com/bobbin/bobbin/internal/staging"
	"github.com/bobbin/bobbin/rmclient"
	"github.com/bobbin/bobbin/yarn"
)

// submitter takes one job to the cluster. All that can be checked is checked before anything is written.
type submitter struct {
	*Launcher
	job         *spark.Job
	fileSystems *filesystem.Set
	key         control.Key
	// attach is where a client-mode driver can be reached.
	attach string

	userDir url.URL
	am      string
	rm      *rmclient.Client
	id      yarn.ApplicationID
}

// newSubmitter checks the job's files. The result must be closed.
func (l *Launcher) newSubmitter(ctx context.Context, job *spark.Job) (*submitter, error) {
	s := &submitter{Launcher: l, job: job, key: control.NewKey()}
	s.fileSystems = s.openFileSystems()
	if err := s.checkFiles(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *submitter) close() { _ = s.fileSystems.Close() }

// start returns once YARN has accepted the job.
func (s *submitter) start(ctx context.Context) (*Application, error) {
	for _, warning := range s.job.Warnings {
		s.logf("warning: %s", warning)
	}
	if err := s.checkCluster(ctx); err != nil {
		return nil, err
	}
	return s.submit(ctx)
}

func (s *submitter) stagingDir() url.URL { return spark.StagingDir(s.userDir, s.id) }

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
	if name := s.job.AMName(); name != "" {
		s.am, err = findAM(name, s.job.Staging.AMDir, s.userDir.Scheme == "file")
	}
	return err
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
	dir, cacheDir := s.stagingDir(), s.userDir
	cacheDir.Path = path.Join(cacheDir.Path, ".bobbin", "cache")
	area, err := staging.Open(ctx, s.fileSystems, staging.Options{
		Dir: dir, CacheDir: cacheDir, HashMemo: hashMemo(), Replication: s.job.Staging.Replication, OnUpload: s.logUpload,
	})
	if err != nil {
		return nil, err
	}
	if err := s.stageAndSubmit(ctx, spark.Target{ID: s.id, User: s.user, Area: area, Dir: dir, AM: s.am, Attach: s.attach}); err != nil {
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
	if !submission.Unmanaged {
		submission.AM.Credentials = credentials.Set{Secrets: map[string][]byte{control.SecretAlias: s.key.Bytes()}}.Marshal()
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
