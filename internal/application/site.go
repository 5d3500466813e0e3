package application

import (
	"net/url"

	"github.com/bobbin/bobbin/internal/hadoop/site"
	"github.com/bobbin/bobbin/internal/store/staging"
)

// Site is a cluster as a job's environment and settings describe it.
type Site struct {
	// Env is the submitter's environment.
	Env map[string]string
	// Dirs are the folders of Hadoop's site files. Hadoop is what those say, with the job's own settings on top.
	Dirs     []string
	Hadoop   *site.Config
	Identity Identity
	// StagingDir holds a folder for each user. The zero value stands for the users' homes.
	StagingDir url.URL
	// SharedCache is the administrator's, if the settings name one.
	SharedCache staging.SharedCache
	// AMDir is the folder of the ApplicationMasters' binaries, if the settings name one.
	AMDir string
	// DefaultQueue is the queue that the settings give a job which names none.
	DefaultQueue string
}
