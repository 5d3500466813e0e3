package cds

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bobbin/bobbin/internal/hadoop/launchscript"
	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/spark/container"
	"github.com/bobbin/bobbin/internal/store/filesystem"
	"github.com/bobbin/bobbin/internal/store/staging"
)

// Shipped is the archive that a job was submitted with, if any, as its ApplicationMaster finds it.
type Shipped struct {
	// Submitted reads the job's settings, with the container's environment.
	Submitted *conf.Reader
	// Jars are Spark's, for a job that could have an archive. Some classes are in two jars, and
	// the same one must win whether or not the job has its archive today.
	Jars []string
}

// local returns the label of the archive in this container. The check of the node's files has removed one that is damaged.
func (s Shipped) local() (archive label, found bool) {
	return readLabel(filepath.Join(s.Submitted.Env["PWD"], container.ClassesLink))
}

// fits reports whether the archive was made for the executors' JVM, as far as this machine can tell.
func (s Shipped) fits(archive label) bool {
	r := s.Submitted
	home := archiveJavaHome(r)
	if home == "" && !r.Has(container.EnvPrefix("driver")+"JAVA_HOME") {
		home = r.Env["JAVA_HOME"]
	}
	return home == "" || r.Env["NM_HOST"] == "" || inspectJVM(home).identity == archive.MadeFor
}

// ForDriver returns the options with which the driver uses the archive, and its class path: the entries
// that must come first of all, and the rest. Without an archive that has the order of jars which one would bring.
func (s Shipped) ForDriver(node launchscript.Node, classPath []string) (options, first, rest []string) {
	if !mayUseArchive(s.Submitted, "driver") || !optionsAllowArchive(s.Submitted.Env.JavaOptions()) {
		return nil, nil, classPath
	}
	archive, found := s.local()
	folders := conf.SplitList(node.Value(strings.Join(container.LeadingFolders, ":")), ":")
	if !found || len(archive.Jars) == 0 || !s.fits(archive) || archive.hidesAnyIn(folders) {
		return nil, nil, s.spellOut(classPath, node.Value(container.AllSparkJars))
	}
	return archiveOptions(path.Join(container.WorkDir, container.ClassesLink)), archive.classPath(folders), classPath
}

// ForExecutors has them use the archive, or else the order of jars that it would bring. live reads the driver's settings.
func (s Shipped) ForExecutors(ctx context.Context, fileSystems *filesystem.Set, live *conf.Reader, e *container.Executors) {
	if !s.give(ctx, fileSystems, live, e) && mayUseArchive(live, "executor") {
		e.Env["CLASSPATH"] = strings.Join(s.spellOut(strings.Split(e.Env["CLASSPATH"], ":"), container.AllSparkJars), ":")
	}
}

// give reports whether executors can use the archive. If not, it spares their nodes the download.
func (s Shipped) give(ctx context.Context, fileSystems *filesystem.Set, live *conf.Reader, e *container.Executors) bool {
	shipped, ok := e.Files[container.ClassesLink]
	if !ok {
		return false
	}
	archive, found := s.local()
	if !found {
		data, err := staging.Label(ctx, fileSystems, shipped)
		found = err == nil && json.Unmarshal(data, &archive) == nil
	}
	fits := found && s.fits(archive)
	if found && !fits {
		userDir := staging.UserDirOf(conf.ParseDir(s.Submitted.Env[container.EnvStagingDir]))
		_ = staging.MarkMismatch(ctx, fileSystems, staging.CacheDir(userDir), shipped) // or else the next job will
	}
	if !fits || len(archive.Jars) == 0 || !mayUseArchive(live, "executor") || slices.ContainsFunc(slices.Sorted(maps.Keys(e.Files)), archive.hides) {
		e.Files = maps.Clone(e.Files)
		delete(e.Files, container.ClassesLink)
		return false
	}
	e.Options = append(archiveOptions(path.Join(container.WorkDir, container.ClassesLink)), e.Options...)
	e.Env["CLASSPATH"] = conf.JoinPaths(append(archive.classPath(container.LeadingFolders), e.Env["CLASSPATH"])...)
	return true
}

// spellOut puts Spark's jars, in an archive's order, before the wildcard that stands for them.
func (s Shipped) spellOut(classPath []string, wildcard string) []string {
	at, jars := slices.Index(classPath, wildcard), asShipped(s.Jars)
	if at < 0 || len(conf.JoinPaths(jars...)) >= maxPrefix {
		return classPath
	}
	return slices.Concat(classPath[:at], jars, classPath[at:])
}

// asShipped returns the paths of Spark's jars within a container.
func asShipped(jars []string) []string {
	var paths []string
	for _, jar := range jars {
		paths = append(paths, path.Join(container.LibsLink, filepath.Base(jar)))
	}
	return paths
}
