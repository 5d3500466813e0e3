// Package cds makes, finds and uses class-data archives, which hold classes that a JVM has already
// parsed and verified. Making one is a training. Nothing here may fail a job.
package cds

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/spark/container"
)

const (
	// leastJava is the first release with which archives are tested.
	leastJava = 17
	// archiveFormat goes into every key. A change to what an archive's folder holds needs a new one.
	archiveFormat = 2
)

// The files of an archive's folder, beside the bridge.
const (
	archiveFile   = "classes.jsa"
	classListFile = "classes.list"
	labelFile     = "label.json"
)

// label describes an archive.
type label struct {
	// MadeFor is the identity of a JVM.
	MadeFor string `json:"madeFor"`
	// MadeBy is the training's application. It makes each archive a new cache entry, whatever became of the last.
	MadeBy string `json:"madeBy,omitempty"`
	// Jars are the class path that it was made with. Without any, it says that this JVM can have no archive.
	Jars []string `json:"jars"`
	// TopNames are the first parts of its classes' file names.
	TopNames []string `json:"topNames"`
}

// classPath returns the entries to put before a class path that begins with folders.
func (a label) classPath(folders []string) []string { return append(unseen(folders...), a.Jars...) }

// unseen returns entries for folders that an archive's check does not see.
//
// A JVM accepts an archive only if its jars are the first entries that exist, but
// Spark has folders first. So each folder is named by way of a child that does not
// exist. The JVM's check passes over that entry, and the class loader, which
// shortens paths as text, finds the folder in its usual place.
func unseen(folders ...string) (entries []string) {
	for _, folder := range folders {
		entries = append(entries, strings.TrimSuffix(folder, "/")+"/__bobbin_none__/..")
	}
	return entries
}

// hides reports whether an archived class could win over a file at this path in one of the folders.
func (a label) hides(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return slices.Contains(a.TopNames, top)
}

// hidesAnyIn is hides for all that is in the folders.
func (a label) hidesAnyIn(folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		entries, _ := os.ReadDir(folder) // a JVM finds nothing in such a folder either
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return a.hides(entry.Name()) })
	})
}

// archiveOptions have a JVM use the archive in a folder, and go on in silence if it cannot.
func archiveOptions(folder string) []string {
	return []string{
		"-XX:+IgnoreUnrecognizedVMOptions", // one node's Java may be too old for the others
		// To move the archive to a random address, a JVM would make its own copy of every page.
		"-XX:+UnlockDiagnosticVMOptions", "-XX:ArchiveRelocationMode=0",
		"-Xlog:cds*=off", "-XX:SharedArchiveFile=" + path.Join(folder, archiveFile),
	}
}

// clashingOption matches options that are about archives, that make a JVM warn of one, that
// change where classes come from, or that may hide any of these. It also matches those with
// which a JVM declines our archive, since it would then go without the JDK's own as well.
var clashingOption = regexp.MustCompile(`^(@|-Xshare|-Xbootclasspath|-cp$|-classpath$|-Djava\.class\.path|-Djava\.system\.class\.loader|` +
	`-XX:(\+UseZGC|-UseCompressed(Oops|ClassPointers))|` +
	`--(class-path|patch-module|upgrade-module-path|limit-modules)|-XX:.*(Shared|Archive|AOT|DumpLoadedClassList|Flags=|VMOptionsFile))`)

// optionsAllowArchive takes all that the user tells a JVM.
func optionsAllowArchive(options []string) bool {
	return !slices.ContainsFunc(options, clashingOption.MatchString) && !slices.ContainsFunc(options, setsLargeHeap)
}

var heapOption = regexp.MustCompile(`^(?:-Xmx|-XX:MaxHeapSize=)(\d+)([kKmMgGtT]?)$`)

func setsLargeHeap(option string) bool {
	m := heapOption.FindStringSubmatch(option)
	if m == nil {
		return false
	}
	count, _ := strconv.ParseInt(m[1], 10, 64) // the largest, if it is out of range
	shift := map[string]int{"k": 10, "m": 20, "g": 30, "t": 40}[strings.ToLower(m[2])]
	return count >= max(1, int64(container.LargeHeapMB)<<20>>shift)
}

// archiveJavaHome is the JVM that a job's archive is for. "" is the NodeManagers' own.
func archiveJavaHome(r *conf.Reader) string { return r.Text("spark.executorEnv.JAVA_HOME") }

// jvm is an installed Java.
type jvm struct {
	// major is 0 if it is unknown.
	major int
	// identity covers its build, and the bridge that is archived with it.
	identity string
}

var jvmReleasePattern = regexp.MustCompile(`(?m)^JAVA_VERSION="(\d{1,3})`)

// inspectJVM starts none. It leaves out files' times, which differ between nodes.
func inspectJVM(home string) jvm {
	var found jvm
	release, _ := os.ReadFile(filepath.Join(home, "release"))
	if m := jvmReleasePattern.FindSubmatch(release); m != nil {
		found.major, _ = strconv.Atoi(string(m[1]))
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %s", release, bridgeHash())
	for _, name := range []string{"lib/modules", "lib/server/libjvm.so"} {
		if info, err := os.Stat(filepath.Join(home, name)); err == nil {
			fmt.Fprintln(hash, name, info.Size())
		}
	}
	found.identity = fmt.Sprintf("%x", hash.Sum(nil))
	return found
}

// topNames returns label.TopNames for a list of classes.
func topNames(list string) []string {
	names := map[string]bool{}
	for line := range strings.Lines(list) {
		class, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch top, _, inPackage := strings.Cut(class, "/"); {
		case class == "" || class[0] == '#' || class[0] == '@':
		case inPackage:
			names[top] = true
		default:
			names[class+".class"] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}
