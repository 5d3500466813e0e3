package submit

import (
	"context"
	"net/url"
	"slices"

	"github.com/bobbin/bobbin/internal/store/staging"
)

// OpenPublisher opens the site's shared cache for its owner.
func (s *Submitter) OpenPublisher(ctx context.Context) (*staging.Publisher, error) {
	return staging.OpenPublisher(ctx, s.session.FileSystems, s.stagingOptions(false), s.session.User)
}

// Code returns what the plan would cache, and each kind of ApplicationMaster.
func (s *Submitter) Code() (sources []staging.Source, err error) {
	for _, file := range slices.DeleteFunc(slices.Clone(s.plan.Files), func(file staging.Upload) bool { return !file.Code }) {
		sources = append(sources, file.Source)
	}
	for _, name := range []string{"am", "executor-launcher"} {
		binary, err := FindAM(s.session.Site, name, s.userDir)
		if err != nil {
			return nil, err
		}
		sources = append(sources, staging.File(url.URL{Scheme: "file", Path: binary}))
	}
	return sources, nil
}
