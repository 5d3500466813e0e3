package cds

import (
	"os"
	"path/filepath"
	"time"

	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/store/staging"
)

// Helper is a short-lived JVM of the submitter's. Its archive is made from the classes that its first good run has loaded.
type Helper struct {
	Release conf.Release
	Java    string
	// ClassPath lacks the bridge, and Options are the user's.
	ClassPath, Options []string
	// Purpose is the same for runs that load about the same classes.
	Purpose string
	// Bridge is the bridge's jar in a folder that lasts as long as the run.
	Bridge string
	// Trainer is the program bobbin of this release. Without it, an archive is used but not made.
	Trainer string
}

// Launch returns the options to add, and the whole class path. Call succeeded if the run has done all of its work.
func (h Helper) Launch() (options, classPath []string, succeeded func()) {
	plain, nothing := append([]string{h.Bridge}, h.ClassPath...), func() {}
	a, possible := findClientArchive(helpersArchives, h.Purpose, h.Java, h.ClassPath, h.Options, h.Release)
	if possible && isMade(a.dir) {
		if options, classPath, ok := a.use(); ok {
			return options, classPath, nothing
		}
	} else if possible && h.Trainer != "" && staging.MayTry(infosIn(a.dir), time.Now()) {
		list := filepath.Join(filepath.Dir(h.Bridge), classListFile)
		return []string{listOption + list}, plain, func() { _ = a.trainFrom(list, h.Trainer) } // later runs are only slower for it
	}
	return nil, plain, nothing
}

// trainFrom leaves a process behind that archives the classes of a list. That takes seconds, so it begins at once.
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
