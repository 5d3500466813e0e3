package spark

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/bobbin/bobbin/internal/filesystem"
	"github.com/bobbin/bobbin/internal/staging"
)

// How an ApplicationMaster uses the class-data archive that its job was submitted with. Nothing here can fail a job.

// localArchive returns the archive in this container, if there is one.
func (c *Container) localArchive() (archive classArchive, found bool) {
	label, err := os.ReadFile(filepath.Join(c.env["PWD"], classesLink, labelFile))
	found = err == nil && json.Unmarshal(label, &archive) == nil
	return archive, found
}

// fits reports whether the archive was made for the executors' JVM, as far as this machine can tell.
func (c *Container) fits(archive classArchive) bool {
	home := c.archiveJavaHome()
	if home == "" && !c.has(envPrefix("driver")+"JAVA_HOME") {
		home = c.env["JAVA_HOME"]
	}
	return home == "" || c.env["NM_HOST"] == "" || inspectJVM(home).identity == archive.MadeFor
}

// archiveForDriver returns the options and the first class path entries with which the driver uses the archive, if it can.
func (c *Container) archiveForDriver() (options, classPath []string) {
	archive, found := c.localArchive()
	folders := splitList(c.node.Value(joinPaths(slices.Clone(leadingFolders)...)), ":")
	if !found || len(archive.Jars) == 0 || !c.fits(archive) || archive.hidesAnyIn(folders) ||
		!c.mayUseArchive("driver") || !optionsAllowArchive(optionsIn(c.env)) {
		return nil, nil
	}
	return archiveOptions(path.Join(workDir, classesLink)), archive.classPath(folders)
}

// archiveForExecutors has them use the archive, or spares their nodes the download.
func (c *Container) archiveForExecutors(ctx context.Context, fileSystems *filesystem.Set, live *reader, e *executors) {
	shipped, ok := e.files[classesLink]
	if !ok {
		return
	}
	archive, found := c.localArchive()
	if !found {
		label, err := staging.Label(ctx, fileSystems, shipped)
		found = err == nil && json.Unmarshal(label, &archive) == nil
	}
	fits := found && c.fits(archive)
	if found && !fits {
		_ = staging.NoteMisfit(ctx, fileSystems, shipped) // or else the next job will
	}
	if !fits || len(archive.Jars) == 0 || !live.mayUseArchive("executor") || slices.ContainsFunc(sortedKeys(e.files), archive.hides) {
		e.files = maps.Clone(e.files)
		delete(e.files, classesLink)
		return
	}
	e.options = append(archiveOptions(path.Join(workDir, classesLink)), e.options...)
	e.env["CLASSPATH"] = joinPaths(append(archive.classPath(leadingFolders), e.env["CLASSPATH"])...)
}
