package spark

import (
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// location is a file as users name it to Spark: a path or URL, perhaps with #alias.
type location struct {
	// url has an unescaped path and no fragment.
	url   url.URL
	alias string
	// typed is the text of a local: URL.
	typed string
}

var urlPattern = regexp.MustCompile(`(?s)^([A-Za-z][A-Za-z0-9+.-]*):(?://([^/]*))?(/.*)$`)

// parseLocation is more lenient than a URL parser: ? is a glob, and a stray % or blank is itself.
// A plain path is on this machine, and is made absolute.
func parseLocation(text string) location {
	var at location
	if i := strings.LastIndexByte(text, '#'); i >= 0 && !isFile(text) {
		text, at.alias = text[:i], text[i+1:]
	}
	if at.alias != "" {
		at.alias = path.Clean(at.alias)
	}
	m := urlPattern.FindStringSubmatch(text)
	if m == nil {
		if absolute, err := absolutePath(text); err == nil {
			text = absolute
		}
		at.url = url.URL{Scheme: "file", Path: text}
		return at
	}
	at.url = url.URL{Scheme: strings.ToLower(m[1]), Host: m[2], Path: m[3]}
	if web, err := url.Parse(text); err == nil && at.onTheWeb() { // these have no globs, but may have a query
		at.url = *web
		return at
	}
	if at.onEveryNode() {
		at.typed = text
	}
	if unescaped, err := url.PathUnescape(m[3]); err == nil {
		at.url.Path = unescaped
	}
	return at
}

// absolutePath names the file that the kernel would open. filepath.Abs may not: it starts from
// $PWD and drops .. as text, though a link may lead elsewhere. Links after the last .. are kept.
func absolutePath(name string) (string, error) {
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

// onEveryNode is true of local: files, which are never shipped.
func (at location) onEveryNode() bool { return at.url.Scheme == "local" }

func (at location) onTheWeb() bool { return at.url.Scheme == "http" || at.url.Scheme == "https" }

func (at location) name() string { return path.Base(at.url.Path) }

// link is the file's name in a container.
func (at location) link() string {
	if at.alias != "" {
		return at.alias
	}
	return at.name()
}

// String is for messages. It leaves out the password and query of a URL.
func (at location) String() string {
	if at.url.Scheme == "file" {
		return at.url.Path
	}
	return hidePasswords(at.url.Scheme + "://" + at.url.Host + at.url.Path)
}

var plainURLPattern = regexp.MustCompile(`^[\w/:.*$+=@~-]+$`)

// listItem is a form that java.net.URI reads and that can stand in a comma-separated list.
func (at location) listItem() string {
	if plainURLPattern.MatchString(at.typed) && at.alias == "" {
		return at.typed
	}
	u := at.url
	u.Fragment = at.alias
	return strings.ReplaceAll(u.String(), ",", "%2C")
}
