package plan

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/store/download"
	"github.com/bobbin/bobbin/internal/store/filesystem"
)

// A foreign file is on a file system that only Hadoop's own code can reach. The bridge's FileFetcher
// finds and copies all of a job's in one run, and from then on they are staged as local ones.

// foreignFile is what a name there stands for.
type foreignFile struct {
	// kind is file, folder or pattern.
	kind    string
	matches []url.URL
	// version is "" if the file system cannot tell one content from another.
	version string
	copy    localCopy
}

type foreignFiles map[url.URL]*foreignFile

type foreignFilesKey struct{}

// FetchingOnce returns a context under which the plans that are made, one after another, of one job share its foreign files.
func FetchingOnce(ctx context.Context) context.Context {
	return context.WithValue(ctx, foreignFilesKey{}, foreignFiles{})
}

func isForeign(err error) bool { return errors.As(err, new(*filesystem.UnsupportedError)) }

// namedFile is a name or pattern, and what to call its origin in messages.
type namedFile struct {
	what string
	at   conf.Location
}

// lookUp runs the helper, unless that has answered for at before.
func (f *finder) lookUp(what string, at conf.Location) (*foreignFile, error) {
	if f.foreign[at.URL] != nil {
		return f.foreign[at.URL], nil
	}
	if err := f.findPackages(); err != nil { // the connector may be one of them
		return nil, err
	}
	names := []namedFile{{what, at}}
	for _, name := range f.namedFiles() {
		_, _, err := f.fileSystems.Resolve(f.ctx, name.at.URL)
		if isForeign(err) && !name.at.OnEveryNode() && !name.at.OnTheWeb() && f.foreign[name.at.URL] == nil && name.at.URL != at.URL {
			names = append(names, name)
		}
	}
	err := f.fetchForeign(names, download.Versions())
	if errors.Is(err, errCopyLost) {
		err = f.fetchForeign(names, nil)
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		err = f.fallBackForRoom(at, err.Error())
	}
	return f.foreign[at.URL], err
}

// fallBackForRoom leaves the job to Spark, which copies straight to the cluster.
func (f *finder) fallBackForRoom(at conf.Location, cause string) error {
	return f.spec.Fallback(fmt.Sprintf("a copy of %v cannot be written in %s (%s), and TMPDIR names no folder with more room", at, os.TempDir(), cause))
}

// namedFiles are those that the steps of find will ask for.
func (f *finder) namedFiles() (names []namedFile) {
	r := f.spec.Reader()
	add := func(what string, items ...string) {
		for _, item := range items {
			names = append(names, namedFile{what, conf.ParseLocation(item)})
		}
	}
	for _, list := range fileLists {
		if add(list.yarnKey, r.List(list.yarnKey)...); !f.spec.ClientMode {
			add(list.flag, r.List(list.key)...)
		}
	}
	if archive := r.Text("spark.yarn.archive"); archive != "" {
		add("spark.yarn.archive", archive)
	} else {
		add("spark.yarn.jars", r.List("spark.yarn.jars")...)
	}
	return names
}

// foreignPatience is how long the helper may take before the user is told of it. A connector may retry for minutes.
var foreignPatience = 8 * time.Second

var errCopyLost = errors.New("a copy on this machine is damaged or gone")

// fetchForeign fills in f.foreign. kept are the versions that need no copy. It leaves no file in any folder.
func (f *finder) fetchForeign(names []namedFile, kept []string) error {
	dir, remove, err := privateFolder()
	if err != nil {
		return err
	}
	defer remove()
	var urls, code, schemes []string
	for i, name := range names {
		urls = append(urls, name.at.URL.Scheme+"://"+name.at.URL.Host+name.at.URL.Path)
		schemes = append(schemes, name.at.URL.Scheme)
		if name.what != dataList.flag && name.what != dataList.yarnKey {
			code = append(code, urls[i])
		}
	}
	if err := errors.Join(writeFields(dir, "names", urls), writeFields(dir, "code", code), writeFields(dir, "kept", kept)); err != nil {
		return err
	}
	defer time.AfterFunc(foreignPatience, func() {
		f.fileSystems.Tell(fmt.Sprintf("waiting for Hadoop's own code to find and copy the job's remote files, such as %v", names[0].at))
	}).Stop()
	slices.Sort(schemes)
	h := helper{f.spec.Reader(), f.spec, f.packages, slices.Compact(schemes)}
	if _, err := h.run(f.ctx, dir, "FileFetcher", dir, "answer"); err != nil {
		return fmt.Errorf("%s: %v needs Hadoop's own code: %w", names[0].what, names[0].at, err)
	}
	nameOf := func(field string) namedFile {
		i, _ := strconv.Atoi(field)
		return names[i]
	}
	if failure, _ := readFields(dir, "failure"); len(failure) >= 3 {
		switch name, causes := nameOf(failure[0]), strings.Join(strings.Fields(h.hide(failure[2])), " "); failure[1] {
		case "missing":
			return fmt.Errorf("%s: %v does not exist", name.what, name.at)
		case "local":
			return f.fallBackForRoom(name.at, causes)
		default:
			return fmt.Errorf("%s: %v cannot be read: %s%s", name.what, name.at, causes, adviceOn(causes))
		}
	}

	answer, err := readFields(dir, "answer")
	for row := range slices.Chunk(answer, 5) {
		u, file := nameOf(row[0]).at.URL, &foreignFile{kind: row[1], version: row[3]}
		if file.kind == "match" {
			pattern := f.foreign[u]
			u.Path, file.kind = row[2], "file"
			pattern.matches = append(pattern.matches, u)
		}
		if f.foreign[u] = file; row[4] != "" {
			if file.copy.opened, err = os.Open(filepath.Join(dir, row[4])); err != nil {
				return err
			}
		} else if file.kind == "file" {
			if file.copy.kept = download.Recall(file.version); file.copy.kept == "" {
				return errCopyLost
			}
		}
	}
	return err
}

func writeFields(dir, name string, fields []string) error {
	return os.WriteFile(filepath.Join(dir, name), []byte(strings.Join(append(fields, ""), "\x00")), 0o600)
}

func readFields(dir, name string) ([]string, error) {
	data, err := os.ReadFile(filepath.Join(dir, name))
	fields := strings.Split(string(data), "\x00")
	return fields[:len(fields)-1], err
}

var (
	noConnector = regexp.MustCompile(`No FileSystem for scheme|ClassNotFoundException|NoClassDefFoundError`)
	noLeave     = regexp.MustCompile(`AccessDenied|AccessControl|Auth|Credential|Forbidden`)
)

// adviceOn returns an ending for a line of Java's exceptions.
func adviceOn(causes string) string {
	switch {
	case noConnector.MatchString(causes):
		return "; check the scheme, or put its connector among Spark's jars or in " + conf.EnvDistClassPath
	case noLeave.MatchString(causes):
		return "; check the credentials that the job has for this file system"
	}
	return ""
}
