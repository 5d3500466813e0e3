package conf

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// Location is a file as users name it to Spark: a path or URL, perhaps with #alias.
type Location struct {
	// URL has an unescaped path and no fragment.
	URL   url.URL
	Alias string
	// typed is the text of a local: URL.
	typed string
}

var urlPattern = regexp.MustCompile(`(?s)^([A-Za-z][A-Za-z0-9+.-]*):(?://([^/]*))?(/.*)$`)

// ParseLocation is more lenient than a URL parser: ? is a glob, and a stray % or blank is itself.
// A plain path is on this machine, and is made absolute.
func ParseLocation(text string) Location {
	var at Location
	if i := strings.LastIndexByte(text, '#'); i >= 0 && !IsFile(text) {
		text, at.Alias = text[:i], text[i+1:]
	}
	if at.Alias != "" {
		at.Alias = path.Clean(at.Alias)
	}
	m := urlPattern.FindStringSubmatch(text)
	if m == nil {
		if absolute, err := AbsolutePath(text); err == nil {
			text = absolute
		}
		at.URL = url.URL{Scheme: "file", Path: text}
		return at
	}
	at.URL = url.URL{Scheme: strings.ToLower(m[1]), Host: m[2], Path: m[3]}
	if web, err := url.Parse(text); err == nil && at.OnTheWeb() { // these have no globs, but may have a query
		at.URL = *web
		return at
	}
	if at.OnEveryNode() {
		at.typed = text
	}
	if unescaped, err := url.PathUnescape(m[3]); err == nil {
		at.URL.Path = unescaped
	}
	return at
}

// AbsolutePath names the file that the kernel would open. filepath.Abs may not: it starts from
// $PWD and drops .. as text, though a link may lead elsewhere. Links after the last .. are kept.
func AbsolutePath(name string) (string, error) {
	if !filepath.IsAbs(name) {
		dir, err := syscall.Getwd()
		if err != nil {
			return "", err
		}
		name = dir + "/" + name
	}
	up := strings.LastIndex(name+"/", "/../")
	if up < 0 {
		return filepath.Clean(name), nil
	}
	end := up + len("/..")
	if dir, err := filepath.EvalSymlinks(name[:end]); err == nil {
		name = filepath.Join(dir, name[end:])
	}
	return name, nil // if it leads nowhere, whoever opens it will say so
}

// OnEveryNode is true of local: files, which are never shipped.
func (at Location) OnEveryNode() bool { return at.URL.Scheme == "local" }

func (at Location) OnTheWeb() bool { return at.URL.Scheme == "http" || at.URL.Scheme == "https" }

func (at Location) Name() string { return path.Base(at.URL.Path) }

// Link is the file's name in a container.
func (at Location) Link() string { return cmp.Or(at.Alias, at.Name()) }

// String is for messages. It leaves out the password and query of a URL.
func (at Location) String() string {
	if at.URL.Scheme == "file" {
		return at.URL.Path
	}
	return HidePasswords(at.URL.Scheme + "://" + at.URL.Host + at.URL.Path)
}

var plainURLPattern = regexp.MustCompile(`^[\w/:.*$+=@~-]+$`)

// ListItem is a form that java.net.URI reads and that can stand in a comma-separated list.
func (at Location) ListItem() string {
	if plainURLPattern.MatchString(at.typed) && at.Alias == "" {
		return at.typed
	}
	u := at.URL
	u.Fragment = at.Alias
	text := u.String()
	if strings.Contains(u.Host, "@") { // as in abfs://container@account, which must not be escaped
		text = u.Scheme + "://" + u.Host + (&url.URL{Path: u.Path, Fragment: at.Alias}).String()
	}
	return strings.ReplaceAll(text, ",", "%2C")
}

var passwordPattern = regexp.MustCompile(`(://[^/:@\s]*):[^/\s]*@`)

// HidePasswords hides those in URLs.
func HidePasswords(text string) string {
	return passwordPattern.ReplaceAllString(text, "$1:(redacted)@")
}

// ParseDir reads the name of a folder in the cluster. Unlike a file's name, a plain path is on the default file system.
func ParseDir(text string) url.URL {
	if urlPattern.MatchString(text) {
		return ParseLocation(text).URL
	}
	return url.URL{Path: text}
}
