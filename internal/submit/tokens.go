package submit

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"

	"github.com/bobbin/bobbin/internal/application"
	"github.com/bobbin/bobbin/internal/follow/logarchive"
	"github.com/bobbin/bobbin/internal/hadoop/credentials"
	"github.com/bobbin/bobbin/internal/link/control"
	"github.com/bobbin/bobbin/internal/session"
	"github.com/bobbin/bobbin/internal/store/filesystem"
	"github.com/bobbin/bobbin/login"
	"github.com/bobbin/bobbin/rmclient"
	"github.com/bobbin/bobbin/yarn"
)

// checkZone refuses to stage where Bobbin cannot write.
func (s *Submitter) checkZone(ctx context.Context) error {
	encrypted, err := s.session.FileSystems.Encrypted(ctx, s.userDir)
	if encrypted {
		return &login.Error{
			Problem: s.userDir.String() + " lies in an encryption zone, where Bobbin cannot stage", Fix: "stage outside it", Unsupported: true,
		}
	}
	return err
}

// gatherTokens gets all that the job's containers are to prove themselves with. Of two tokens with one alias the later stays.
func (s *Submitter) gatherTokens(ctx context.Context) error {
	brought, err := s.session.TokenFile()
	if err != nil {
		return err
	}
	s.tokens = brought.ForContainers()
	yarnSite, err := s.session.Hadoop.YARN()
	if err != nil {
		return err
	}
	var incomplete bool
	if !s.plan.Security.NoFileSystemTokens {
		if incomplete, err = s.fetchFileSystemTokens(ctx, yarnSite.Renewer); err != nil {
			return err
		}
	}
	if fetch := s.plan.Security.OwnTokens; fetch != nil {
		own, err := fetch(ctx, incomplete)
		if err != nil {
			return err
		}
		maps.Copy(s.tokens.Tokens, own.ForContainers().Tokens)
		maps.Copy(s.tokens.Secrets, own.Secrets)
	} else if incomplete {
		s.session.Logf("warning: the job gets no token for a key server, or for a file system other than HDFS; bring those in %s", credentials.EnvTokenFile)
	}
	if err := s.fetchTimelineToken(ctx); err != nil {
		return err
	}
	// Under federation a Router would issue the token, and the ResourceManager would fail the job because it cannot renew that.
	if s.plan.AM == "" || s.session.Hadoop.Bool("yarn.federation.enabled", false) {
		return nil
	}
	ctx, cancel := session.Within(ctx, s.plan.Waiting.ConnectTimeout)
	defer cancel()
	switch token, err := s.rm.DelegationToken(ctx, yarnSite.Renewer); {
	case err == nil:
		s.tokens.Tokens[application.ClientTokenAlias] = token
	case ctx.Err() != nil || errors.Is(err, rmclient.ErrUnreachable):
		return err
	default:
		s.session.Logf("warning: the ApplicationMaster cannot ask about earlier attempts or racks: %v", err)
	}
	return nil
}

// fetchFileSystemTokens reports whether some file system needs a token that only Hadoop's own client can fetch.
func (s *Submitter) fetchFileSystemTokens(ctx context.Context, renewer string) (incomplete bool, err error) {
	for _, key := range []string{"hadoop.security.key.provider.path", "dfs.encryption.key.provider.uri"} {
		if provider, _ := s.session.Hadoop.Trimmed(key); provider != "" {
			incomplete = true
		}
	}
	needed := []url.URL{{}, s.session.StagingDir}
	systems := slices.Concat(needed, s.plan.Security.FileSystems, s.logFileSystems(ctx))
	// settle lets a job go on without a token that it may not need: sites list and mount file systems that few jobs use.
	settle := func(system url.URL, needed bool, err error) error {
		switch {
		case errors.As(err, new(*filesystem.UnsupportedError)):
			incomplete = true
		case err == nil:
		case needed || ctx.Err() != nil:
			return err
		default:
			s.session.Logf("warning: the job gets no token for %v: %v", &system, err)
		}
		return nil
	}
	done := map[filesystem.FS]bool{}
	for i, named := range systems {
		mounts, err := s.session.FileSystems.Mounts(ctx, named)
		if err := settle(named, i < len(needed), err); err != nil {
			return false, err
		}
		incomplete = incomplete || mounts.Partial
		renewer := renewer
		if slices.Contains(s.plan.Security.Unrenewed, mounts.Host) {
			renewer = "" // which the ResourceManager passes over
		}
		for _, root := range mounts.Roots {
			staging, _, _ := mounts.Direct.Resolve(ctx, s.userDir)
			system, _, err := mounts.Direct.Resolve(ctx, root)
			if err == nil && !done[system] {
				var hasKeyServer bool
				hasKeyServer, err = s.fetchFileSystemToken(ctx, mounts.Direct, root, renewer)
				done[system], incomplete = true, incomplete || hasKeyServer
			}
			if err := settle(root, system == staging || i < len(needed) && len(mounts.Roots) == 1, err); err != nil {
				return false, err
			}
		}
	}
	return incomplete, nil
}

// logFileSystems returns where the nodes upload the job's logs, which they do with its tokens.
func (s *Submitter) logFileSystems(ctx context.Context) []url.URL {
	logs, err := logarchive.Root(s.session.Hadoop)
	if err != nil || logs.Scheme == "" || !logarchive.Enabled(s.session.Hadoop) {
		return nil
	}
	if _, err := s.session.FileSystems.Mounts(ctx, logs); !errors.As(err, new(*filesystem.UnsupportedError)) {
		return []url.URL{logs}
	}
	// Spark's providers know nothing of the logs.
	if !slices.ContainsFunc(s.plan.Security.FileSystems, func(u url.URL) bool { return u.Scheme == logs.Scheme && u.Host == logs.Host }) {
		s.session.Logf("warning: the job gets no token for %v, where its logs go; if that needs one, list it in spark.kerberos.access.hadoopFileSystems, or bring it in %s",
			&logs, credentials.EnvTokenFile)
	}
	return nil
}

func (s *Submitter) fetchFileSystemToken(ctx context.Context, systems *filesystem.Set, system url.URL, renewer string) (hasKeyServer bool, err error) {
	tokens, err := systems.Tokens(ctx, renewer, system)
	if err != nil {
		return false, err
	}
	for _, token := range tokens {
		s.tokens.Tokens[token.Service] = token
	}
	keyServer, err := systems.KeyProvider(ctx, system)
	return keyServer != "", err
}

// send submits with this submitter's tokens. They join the submission only
// here, so that a run key, which stores it for other submitters, holds none.
func (s *Submitter) send(ctx context.Context, submission yarn.Submission) error {
	stored, err := credentials.Parse(submission.AM.Credentials)
	if err != nil {
		return err
	}
	all := s.tokens.ForContainers()
	delete(all.Secrets, control.SecretAlias) // of a job that this submitter runs in
	maps.Copy(all.Secrets, stored.Secrets)
	submission.AM.Credentials = all.Marshal()
	_, err = s.rm.Submit(ctx, submission)
	return s.explainRejection(ctx, err, submission.Queue)
}
