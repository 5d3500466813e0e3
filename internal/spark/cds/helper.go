package cds

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/store/staging"
)

// Helper is a short-lived JVM of the submitter's. Its archive is made from the classes that its first good run has loaded.
type Helper struct {
	Release conf.Release
	Java    string
	// ClassPath is the site's, without the bridge. JobsEntries follow it, and Options are the user's.
	ClassPath, JobsEntries, Options []string
	// Purpose is the same for runs that load about the same classes.
	Purpose string
	// Bridge is the bridge's jar in a folder that lasts as long as the run.
	Bridge string
	// Trainer is the program bobbin of this release. Without it, an archive is used but not made.
	Trainer string
}

// Launch returns the options to add, and the whole class path. Call succeeded if the run has done all of its work.
func (h Helper) Launch() (options, classPath []string, succeeded func()) {
	plain, nothing := slices.Concat([]string{h.Bridge}, h.ClassPath, h.JobsEntries), func() {}
	a, possible := findClientArchive(h.Purpose, h.Java, h.ClassPath, h.Options, h.Release)
	if possible && isMade(a.dir) {
		if options, classPath, ok := a.use(); ok {
			return options, append(classPath, h.JobsEntries...), nothing
		}
	} else if possible && h.Trainer != "" && staging.MayTry(infosIn(a.dir), time.Now()) {
		list := filepath.Join(filepath.Dir(h.Bridge), classListFile)
		return []string{listOption + list}, plain, func() { _ = a.trainFrom(list, h.Trainer) } // later runs are only slower for it
	}
	return nil, plain, nothing
}

// packageOrClass matches the names in a folder that could hold a class.
var packageOrClass = regexp.MustCompile(`^[^.-]+(\.class)?$`)

func mayHoldClasses(dir string) bool {
	return slices.ContainsFunc(namesIn(dir), func(name string) bool {
		return packageOrClass.MatchString(name) && (strings.HasSuffix(name, ".class") || !conf.IsFile(dir+"/"+name))
	})
}

// withLaterJars returns Spark's jars and the entries that follow them, in the JVM's order, and the jars alone.
// It stops at a folder that may hold classes, since none of an archive's may win over those.
func withLaterJars(sparkJars, later []string) (entries, jars []string) {
	entries, jars = slices.Clone(sparkJars), slices.Clone(sparkJars)
	for _, entry := range later {
		found, folders := []string{entry}, []string(nil)
		switch {
		case strings.HasSuffix(entry, "*"):
			found = inDirectoryOrder(conf.ExpandClassPath(found))
		case mayHoldClasses(entry):
			return entries, jars
		case !conf.IsFile(entry):
			found, folders = nil, found
		}
		found = slices.DeleteFunc(found, func(jar string) bool { return slices.Contains(jars, jar) })
		if !filepath.IsAbs(entry) || len(conf.JoinPaths(slices.Concat(entries, found)...)) > maxPrefix*3/4 {
			break
		}
		entries, jars = slices.Concat(entries, unseen(folders...), found), append(jars, found...)
	}
	return entries, jars
}

// trainFrom leaves a process behind that archives the classes of a list. That is short, so it begins at once.
func (a clientArchive) trainFrom(list, bobbin string) error {
	loaded, err := os.ReadFile(list)
	if err != nil || len(loaded) == 0 {
		return err
	}
	ended, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer func() { _ = ended.Close() }()
	return a.trainAfter(ended, bobbin, Recipe{Loaded: string(loaded)})
}
