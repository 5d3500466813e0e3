package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/bobbin/bobbin/internal/hadoop/credentials"
	"github.com/bobbin/bobbin/internal/hadoop/rpc"
	"github.com/bobbin/bobbin/internal/hadoop/site"
	"github.com/bobbin/bobbin/yarn"
)

// TimelinePrefix starts the settings of YARN's timeline service.
const TimelinePrefix = "yarn.timeline-service."

// TimelineNeedsToken reports whether Hadoop's client would give each application one. Version 2 of the service has none.
func TimelineNeedsToken(hadoop *site.Config) bool {
	versions, _ := hadoop.List(TimelinePrefix + "versions")
	if len(versions) == 0 {
		version, _ := hadoop.Trimmed(TimelinePrefix + "version")
		versions = []string{cmp.Or(version, "1")}
	}
	guard, _ := hadoop.Trimmed(TimelinePrefix + "http-authentication.type")
	return hadoop.Bool(TimelinePrefix+"enabled", false) && guard == "kerberos" && slices.ContainsFunc(versions, func(text string) bool {
		version, _ := site.ParseDouble(text)
		return int(version) == 1
	})
}

// TimelineToken fetches a token that the ResourceManager can renew. It tries a server that is down as often as Hadoop's client does.
func (c Client) TimelineToken(ctx context.Context, hadoop *site.Config) (yarn.Token, error) {
	yarnSite, siteErr := hadoop.YARN()
	address, addressErr := c.timelineAddress(hadoop)
	retries, retriesErr := hadoop.Int(TimelinePrefix+"client.max-retries", 30) // -1 is for ever
	pause, pauseErr := hadoop.Int(TimelinePrefix+"client.retry-interval-ms", 1000)
	if err := cmp.Or(siteErr, addressErr, retriesErr, pauseErr); err != nil {
		return yarn.Token{}, err
	}
	text, err := backoff.Retry(ctx, func() (string, error) {
		var reply struct{ Token struct{ URLString string } }
		err := c.getJSON(ctx, address, "/ws/v1/timeline/", url.Values{"op": {"GETDELEGATIONTOKEN"}, "renewer": {yarnSite.Renewer}}, &reply)
		if err != nil && (RefusedByTLS(err) || !errors.As(err, new(*net.OpError))) {
			err = backoff.Permanent(err)
		}
		return reply.Token.URLString, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(time.Duration(pause)*time.Millisecond)), backoff.WithMaxTries(uint(max(retries+1, 0))), backoff.WithMaxElapsedTime(0))
	if err != nil {
		return yarn.Token{}, err
	}
	token, err := credentials.ParseToken(text)
	if err != nil {
		return token, fmt.Errorf("%s: %w", address, err)
	}
	token.Service, err = rpc.Service{Server: yarnSite.Server}.NameForTokens(ctx, []string{address})
	return token, err
}

func (c Client) timelineAddress(hadoop *site.Config) (string, error) {
	key, port := TimelinePrefix+"webapp.address", "8188"
	if c.scheme == "https://" {
		key, port = TimelinePrefix+"webapp.https.address", "8190"
	}
	if text, _ := hadoop.Trimmed(key); text == "" {
		key = TimelinePrefix + "hostname"
	}
	return hadoop.Address(key, port)
}
