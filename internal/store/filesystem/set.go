package filesystem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/bobbin/bobbin/internal/hadoop/site"
	"github.com/bobbin/bobbin/login"
)

// Options are for NewSet.
type Options struct {
	// User is who acts on HDFS. Empty means CurrentUser.
	User string
	// Login, if set, stands in place of User. Without it, a site with Kerberos means the ticket cache.
	Login *login.Login
	// MaxWait is how long a call waits for a NameNode to serve it. Zero means as long as the site's retry settings say.
	MaxWait time.Duration
	// Tell, if set, gets a line when calls have waited for some seconds, and one when they go on.
	Tell func(line string)
}

// Set opens file systems by URL and remembers them. It is safe for concurrent use.
//
// Of a URL it reads the scheme, host and path. The fragment is not part of the
// file's name; a query is, since ? is an ordinary character in Hadoop's paths.
type Set struct {
	config  *site.Config
	options Options
	// direct has URLs name real file systems, whatever mount tables there are.
	direct bool
	*connections
}

type connections struct {
	mu     sync.Mutex
	opened map[string]connected
	closed bool
}

// A connected file system has connections to drop when its Set closes.
type connected interface {
	FS
	close()
}

var errClosed = errors.New("the file systems have been closed")

// NewSet connects to nothing until a file is used. Config must not change while a method runs.
func NewSet(config *site.Config, options Options) *Set {
	return &Set{config: config, options: options, connections: &connections{opened: map[string]connected{}}}
}

// Tell passes a line to Options.Tell, for a caller who waits for a file system by other means.
func (s *Set) Tell(line string) {
	if s.options.Tell != nil {
		s.options.Tell(line)
	}
}

// Close drops all connections, and so fails HDFS operations that are under way.
func (s *Set) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, system := range s.opened {
		system.close()
	}
	return nil
}

// Resolve returns u's file system, and u with its scheme, host and a clean
// absolute path. No scheme means fs.defaultFS. A relative path starts at the
// user's home on HDFS, and at the working directory otherwise. Resolve does
// not contact the file system.
//
// A path in a mount table resolves to its target, which nodes can fetch without that table.
// Only a folder with a mount point below it keeps its name.
func (s *Set) Resolve(ctx context.Context, u url.URL) (FS, url.URL, error) {
	system, u, err := s.qualify(ctx, u)
	if v, ok := system.(*view); ok {
		return v.resolve(u.Path)
	}
	return system, u, err
}

// qualify is Resolve without following links.
func (s *Set) qualify(ctx context.Context, u url.URL) (FS, url.URL, error) {
	if err := ctx.Err(); err != nil {
		return nil, url.URL{}, err
	}
	name := pathOf(u)
	if u.Scheme = strings.ToLower(u.Scheme); u.Scheme == "" {
		def, err := s.defaultFS()
		if err != nil {
			return nil, url.URL{}, err
		}
		u.Scheme, u.Host = def.Scheme, cmp.Or(u.Host, def.Host)
	}
	system, host, err := s.openNamed(u)
	if err != nil {
		return nil, url.URL{}, err
	}
	if !path.IsAbs(name) {
		dir, err := system.WorkingDir()
		if err != nil {
			return nil, url.URL{}, err
		}
		name = path.Join(dir, name)
	}
	return system, url.URL{Scheme: u.Scheme, Host: host, Path: path.Clean(name)}, nil
}

func pathOf(u url.URL) string {
	name := cmp.Or(u.Path, u.Opaque)
	if u.ForceQuery || u.RawQuery != "" {
		name += "?" + u.RawQuery
	}
	if name == "" && u.Host != "" {
		return "/"
	}
	return name
}

func (s *Set) defaultFS() (*url.URL, error) {
	const key = "fs.defaultFS"
	text, err := s.config.Trimmed(key)
	if err != nil {
		return nil, err
	}
	// Hadoop still accepts these two old forms.
	if text == "local" {
		text = "file:///"
	} else if !strings.Contains(text, "/") {
		text = "hdfs://" + text
	}
	def, err := url.Parse(text)
	if err != nil || def.Scheme == "" {
		return nil, s.config.Errorf(key, "is not a URL such as hdfs://host:8020")
	}
	return def, nil
}

// shared returns the one file system with this key, which starts with its scheme. open makes it the first time.
func (s *Set) shared(key string, open func() (connected, error)) (FS, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed
	}
	if s.opened[key] == nil {
		system, err := open()
		if err != nil {
			return nil, err
		}
		s.opened[key] = system
	}
	return s.opened[key], nil
}

// Home returns the user's home folder on the default file system, as a mount table names it. It need not exist.
func (s *Set) Home(ctx context.Context) (url.URL, error) {
	_, home, err := s.qualify(ctx, url.URL{})
	if err == nil && home.Scheme == "file" {
		home.Path, err = os.UserHomeDir()
	}
	return home, err
}

// Stat describes the file at u.
func (s *Set) Stat(ctx context.Context, u url.URL) (fs.FileInfo, error) {
	system, u, err := s.Resolve(ctx, u)
	if err != nil {
		return nil, err
	}
	return system.Stat(ctx, u.Path)
}

// Open returns a reader for the file at u that lasts no longer than ctx.
func (s *Set) Open(ctx context.Context, u url.URL) (io.ReadCloser, error) {
	system, u, err := s.Resolve(ctx, u)
	if err != nil {
		return nil, err
	}
	return system.Open(ctx, u.Path)
}

// RemoveAll removes u and all below it. A missing u is no error. It refuses the
// root and the working directory, which is what a URL left empty would name.
func (s *Set) RemoveAll(ctx context.Context, u url.URL) error {
	if name := path.Clean(pathOf(u)); name == "." || name == "/" {
		return fmt.Errorf("refusing to remove %q, which names no folder", u.Redacted())
	}
	system, u, err := s.qualify(ctx, u)
	if err != nil {
		return err
	}
	return system.RemoveAll(ctx, u.Path)
}
