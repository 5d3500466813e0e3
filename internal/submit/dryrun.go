package submit

import (
	"context"

	"github.com/bobbin/bobbin/internal/application"
	"github.com/bobbin/bobbin/internal/store/staging"
)

// DryRun makes the checks of Start, and returns what that would stage and submit. It changes
// nothing on the cluster, and fetches no token. The id that YARN gives it stays unused.
func (s *Submitter) DryRun(ctx context.Context) (preview application.Preview, err error) {
	s.warn(s.plan.Warnings)
	if err := s.checkCluster(ctx); err != nil {
		return preview, err
	}
	options := s.stagingOptions(false)
	warn := options.OnSharedFailure
	options.OnSharedFailure = func(err error) { preview.SharedFailure = err; warn(err) }
	area, err := staging.OpenPreview(ctx, s.session.FileSystems, options)
	if err != nil {
		return preview, err
	}
	if preview.Files, err = area.Preview(ctx, s.uploads()); err != nil {
		return preview, err
	}
	staged := s.staged(area)
	for _, file := range preview.Files {
		staged.Files = append(staged.Files, file.LocalResource)
	}
	s.setAMApart(&staged)
	if preview.Submission, err = s.plan.Launch(ctx, staged); err != nil {
		return preview, err
	}
	preview.Submission.Tags = s.withReleaseTag(preview.Submission.Tags)
	return preview, nil
}
