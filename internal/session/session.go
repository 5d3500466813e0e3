// Package session logs a user in at a site, and holds the connections that the user's applications share.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bobbin/bobbin/internal/application"
	"github.com/bobbin/bobbin/internal/hadoop/credentials"
	"github.com/bobbin/bobbin/internal/hadoop/web"
	"github.com/bobbin/bobbin/internal/store/filesystem"
	"github.com/bobbin/bobbin/internal/store/staging"
	"github.com/bobbin/bobbin/login"
)

// QuickWait is how long a question waits whose answer nothing depends on, or which a person has asked.
const QuickWait = 5 * time.Second

const envProxyUser = "HADOOP_PROXY_USER"

// Session is one user at one site. It is safe for concurrent use.
type Session struct {
	application.Site
	Output
	Login *login.Login
	// User is the name under which the cluster knows Login.
	User        string
	FileSystems *filesystem.Set

	pool *Pool
}

// Output is where the user is told of a session's work. Either function may be nil.
type Output struct {
	// Log gets warnings and progress, a line at a time.
	Log func(line string)
	// OnUpload follows uploads in place of Log.
	OnUpload func(name string, sent, size int64)
}

// Logf formats a line for Log.
func (o Output) Logf(format string, args ...any) {
	if o.Log != nil {
		o.Log(fmt.Sprintf(format, args...))
	}
}

// Silent returns the same session without its Output.
func (s *Session) Silent() *Session {
	silent := *s
	silent.Output = Output{}
	return &silent
}

// LocalUser is the name that a process states where nobody asks for proof.
func LocalUser(env map[string]string) (string, error) {
	if name := env["HADOOP_USER_NAME"]; name != "" {
		return name, nil
	}
	return filesystem.CurrentUser()
}

// UsesKerberos reports whether the user has to prove who they are.
func (s *Session) UsesKerberos() bool { return s.Login.Method() == login.Kerberos }

// Web returns a client of YARN's web services.
func (s *Session) Web() (web.Client, error) {
	client, err := web.New(s.Hadoop, s.User)
	return client.As(s.Login), err
}

// UserDir returns the folder under which the user's applications are staged. The error may wrap a *filesystem.UnsupportedError.
func (s *Session) UserDir(ctx context.Context) (dir url.URL, err error) {
	if dir, err = s.namedUserDir(ctx); err == nil {
		dir, err = staging.ResolveUserDir(ctx, s.FileSystems, dir)
	}
	if unsupported, ok := errors.AsType[*filesystem.UnsupportedError](err); ok {
		what := cmp.Or(unsupported.What, fmt.Sprintf("the %q file system", unsupported.Scheme))
		err = foreignStagingError{&filesystem.UnsupportedError{Scheme: unsupported.Scheme, What: what + " for its staging folder (spark.yarn.stagingDir)"}}
	} else if errors.Is(err, filesystem.ErrNotMounted) {
		err = fmt.Errorf("the staging folder, which spark.yarn.stagingDir can move: %w", err)
	}
	return dir, err
}

// namedUserDir is UserDir as the settings name it, perhaps in a mount table.
func (s *Session) namedUserDir(ctx context.Context) (url.URL, error) {
	dir := s.StagingDir
	if dir == (url.URL{}) {
		return s.FileSystems.Home(ctx)
	}
	dir.Path = path.Join(dir.Path, s.User)
	return dir, nil
}

type foreignStagingError struct{ *filesystem.UnsupportedError }

func (e foreignStagingError) Unwrap() error { return e.UnsupportedError }

func (e foreignStagingError) Error() string {
	return "nothing is staged by Bobbin with these settings, since every job goes to Spark's own spark-submit: " + e.Reason()
}

// ClusterName tells apart clusters that share a file system. It is "" for a site that cannot be read.
func (s *Session) ClusterName() string {
	yarnSite, _ := s.Hadoop.YARN()
	var names []string
	for _, address := range yarnSite.ClientAddresses {
		// On the ResourceManager's own machine, the sites of two clusters may read the same.
		host, port, _ := net.SplitHostPort(strings.ToLower(address))
		if ip := net.ParseIP(host); host == "localhost" || ip.IsLoopback() || ip.IsUnspecified() {
			host, _ = os.Hostname()
		}
		names = append(names, net.JoinHostPort(host, port))
	}
	slices.Sort(names)
	return strings.Join(names, ",")
}

// TokenFile returns the credentials that the user brings along. As in Hadoop, the file may be missing.
func (s *Session) TokenFile() (set credentials.Set, err error) {
	data, err := os.ReadFile(s.Env[credentials.EnvTokenFile])
	if errors.Is(err, fs.ErrNotExist) {
		return set, nil
	}
	// Hadoop takes the file for that of the user in this variable, and otherwise for the real user's.
	if proxy := s.Login.User(); s.Login.RealUser() != "" && proxy != s.Env[envProxyUser] {
		s.Logf("warning: the job of %s does not get the tokens in %s; if they are that user's, set %s=%[1]s", proxy, credentials.EnvTokenFile, envProxyUser)
		return set, nil
	}
	if err == nil {
		set, err = credentials.Parse(data)
	}
	if err != nil {
		return set, fmt.Errorf("%s names no token file: %w; correct or unset it", credentials.EnvTokenFile, err)
	}
	return set, nil
}

// Within bounds calls by limit. Zero leaves them to the site's retry settings.
func Within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, limit)
}
