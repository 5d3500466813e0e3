package submit

import (
	"context"
	"fmt"

	"github.com/bobbin/bobbin/internal/hadoop/credentials"
	"github.com/bobbin/bobbin/internal/hadoop/web"
	"github.com/bobbin/bobbin/internal/session"
)

// fetchTimelineToken does as Hadoop's client: a job that has brought no such token gets one, or is refused unless the site is content with less.
// A job also goes without if TLS fails, since Java may trust a certificate that Bobbin cannot.
func (s *Submitter) fetchTimelineToken(ctx context.Context) error {
	hadoop := s.session.Hadoop
	if !web.TimelineNeedsToken(hadoop) {
		return nil
	}
	for _, token := range s.tokens.Tokens {
		if token.Kind == credentials.KindTimeline {
			return nil
		}
	}
	client, err := s.session.Web()
	if err != nil {
		return err
	}
	bounded, cancel := session.Within(ctx, s.plan.Waiting.ConnectTimeout)
	defer cancel()
	const bestEffort = web.TimelinePrefix + "client.best-effort"
	switch token, err := client.TimelineToken(bounded, hadoop); {
	case err == nil:
		s.tokens.Tokens[token.Service] = token
	case ctx.Err() != nil || !hadoop.Bool(bestEffort, false) && !web.RefusedByTLS(err):
		return fmt.Errorf("get a token from YARN's timeline service: %w; check that service, or go without it by --conf spark.hadoop.%s=true", err, bestEffort)
	default:
		s.session.Logf("warning: the job gets no token for YARN's timeline service: %v", err)
	}
	return nil
}
