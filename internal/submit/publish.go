package submit

import (
	"context"
	"net/url"

	"github.com/bobbin/bobbin/internal/store/staging"
)

// OpenPublisher opens the site's shared cache for its owner.
func (s *Submitter) OpenPublisher(ctx context.Context) (*staging.Publisher, error) {
	return staging.OpenPublisher(ctx, s.session.FileSystems, s.stagingOptions(false), s.session.User)
}

// Code returns what the plan would cache, and each kind of ApplicationMaster.
func (s *Submitter) Code() (sources []staging.Source, err error) {
	binaries, err := FindAMs(s.session.Site, s.userDir)
	if err != nil {
		return nil, err
	}
	for _, file := range s.plan.Files {
		if file.Code {
			sources = append(sources, file.Source)
		}
	}
	for _, binary := range binaries {
		sources = append(sources, staging.File(url.URL{Scheme: "file", Path: binary}))
	}
	return sources, nil
}
