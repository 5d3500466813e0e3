package submit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin/bobbin/internal/application"
	"github.com/bobbin/bobbin/internal/application/sweep"
	"github.com/bobbin/bobbin/internal/follow"
	"github.com/bobbin/bobbin/internal/hadoop/credentials"
	"github.com/bobbin/bobbin/internal/link/control"
	"github.com/bobbin/bobbin/internal/store/filesystem"
	"github.com/bobbin/bobbin/internal/store/staging"
	"github.com/bobbin/bobbin/internal/store/usercache"
	"github.com/bobbin/bobbin/yarn"
)

// submit stages the job and submits it, without the cache if that is in the way.
func (s *Submitter) submit(ctx context.Context) (*follow.Application, error) {
	app, err := s.stageAndSend(ctx, false)
	refusal, overQuota := errors.AsType[*filesystem.QuotaError](err)
	if s.filesNeeded || overQuota && s.plan.Staging.Optional || !overQuota && !errors.Is(err, staging.ErrEntryLost) {
		return app, err
	}
	if overQuota {
		folder := sweep.Folder{FileSystems: s.session.FileSystems, UserDir: s.userDir, Report: s.rm.Report}
		if err := folder.GiveWay(ctx, s.session.ClusterName(), refusal); err != nil {
			s.session.Logf("warning: a quota is full, and the cache could not be emptied: %v", err)
		}
	}
	return s.stageAndSend(ctx, true)
}

// stage fills the application's folder. After an error that is gone.
func (s *Submitter) stage(ctx context.Context, bypass bool) (staged application.Staged, submission yarn.Submission, err error) {
	area, err := staging.Open(ctx, s.session.FileSystems, s.stagingOptions(bypass))
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w; have %v made for %s, or set spark.yarn.stagingDir, or a job file's staging_dir", err, &s.userDir, s.session.User)
	}
	if err != nil {
		return staged, submission, err
	}
	staged = s.staged(area)
	if submission, err = s.fill(ctx, &staged); err != nil {
		s.discard(ctx, area)
	}
	return staged, submission, err
}

func (s *Submitter) stagingOptions(bypass bool) staging.Options {
	hashMemo, _ := usercache.Path("hashes") // without one, files are hashed each time
	return staging.Options{
		Dir: s.StagingDir(), CacheDir: staging.CacheDir(s.userDir), Cluster: s.session.ClusterName(), Preserve: s.plan.Staging.Preserve,
		Guarded: s.session.UsesKerberos(), HashMemo: hashMemo, Replication: s.plan.Staging.Replication, OnUpload: s.logUpload, OnProgress: s.session.OnUpload,
		OnCount: s.logCount(), Bypass: bypass, OnCacheFailure: func(err error) { s.session.Logf("warning: this job goes without the cache: %v", err) },
		Shared: s.session.SharedCache, OnSharedFailure: func(err error) {
			s.session.Logf("warning: this job goes without some or all of the shared cache: %v", err)
		},
	}
}

func (s *Submitter) staged(area *staging.Area) application.Staged {
	return application.Staged{ID: s.id, User: s.session.User, Largest: s.largest, Area: area, Dir: s.StagingDir(), Attach: s.attach}
}

func (s *Submitter) fill(ctx context.Context, staged *application.Staged) (submission yarn.Submission, err error) {
	steps, stepsCtx := errgroup.WithContext(ctx)
	steps.Go(func() (err error) {
		if staged.Files, err = staged.Area.StageAll(stepsCtx, s.uploads()); err == nil {
			s.setAMApart(staged)
			submission, err = s.plan.Launch(stepsCtx, *staged)
		}
		return err
	})
	steps.Go(func() error {
		folder, err := control.FolderIn(stepsCtx, s.session.FileSystems, staged.Dir)
		if err != nil {
			return err
		}
		return folder.Create(stepsCtx, s.key)
	})
	if err := steps.Wait(); err != nil {
		return submission, err
	}
	if !submission.Unmanaged {
		submission.AM.Credentials = credentials.Set{Secrets: map[string][]byte{control.SecretAlias: s.key.Bytes()}}.Marshal()
	}
	return submission, staged.Area.Seal(ctx)
}

// uploads are the plan's files, and then the ApplicationMaster's binary.
func (s *Submitter) uploads() []staging.Upload {
	if s.am == "" {
		return s.plan.Files
	}
	return append(slices.Clip(s.plan.Files), staging.Upload{Source: staging.File(url.URL{Scheme: "file", Path: s.am}), Code: true})
}

// setAMApart takes the binary off the end of the staged uploads.
func (s *Submitter) setAMApart(staged *application.Staged) {
	if count := len(s.plan.Files); s.am != "" {
		// The binary checks a node's copies of the other files. Nothing checks it, so nodes fetch it anew for each application.
		staged.Files, staged.AM = staged.Files[:count], &staged.Files[count]
		staged.AM.Visibility = yarn.VisibilityApplication
	}
}

func (s *Submitter) discard(ctx context.Context, area *staging.Area) {
	if err := area.Discard(ctx); err != nil {
		s.session.Logf("warning: the staging folder is left behind: %v", err)
	}
}

// logUpload mentions only uploads that take long enough to wonder about.
func (s *Submitter) logUpload(name string, size int64) {
	if megabytes := size >> 20; megabytes > 0 && s.session.OnUpload == nil {
		s.session.Logf("uploading %s (%d MB)", name, megabytes)
	}
}

// logCount returns a function that tells how far the staging of many files has come.
func (s *Submitter) logCount() func(done, total int) {
	const many, every = 200, 2 * time.Second
	var last time.Time
	return func(done, total int) {
		switch {
		case done == 0 && total >= many:
			s.session.Logf("staging %d files", total)
		case done > 0 && (done == total || total < many/10 || time.Since(last) < every):
			return
		case done > 0:
			s.session.Logf("staged %d of %d files", done, total)
		}
		last = time.Now()
	}
}
