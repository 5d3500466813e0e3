package spark

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bobbin/bobbin/internal/control"
	"github.com/bobbin/bobbin/yarn"
)

// Supervision is how a job's submitter and its ApplicationMaster look after it. Both read it.
type Supervision struct {
	// StreamOutput says that the submitter shows the driver's output, so the ApplicationMaster waits for it to connect.
	StreamOutput bool
	// KillAfter is how long the job outlives its submitter. Zero is for ever.
	KillAfter time.Duration
	// StartTimeout is how long the job may wait for its driver and first executor. Zero is for ever.
	StartTimeout time.Duration
	// RunKey names a job that is to run once, however often it is submitted.
	RunKey string
	// Ports are those that the ApplicationMaster may listen on.
	Ports control.Ports
	// Timings has the submitter say where the job's time went.
	Timings bool
}

const (
	keyStreamOutput = "spark.bobbin.streamOutput"
	keyKillOnExit   = "spark.bobbin.killOnExit"
	keyStartTimeout = "spark.bobbin.startTimeout"
	keyRunKey       = "spark.bobbin.key"
	keyWait         = "spark.yarn.submit.waitAppCompletion"

	// leastGrace leaves room for several signs of life, which are a second apart at best.
	leastGrace = 3 * time.Second
)

// Supervision reads the settings of that name.
func (r *reader) Supervision() Supervision {
	s := Supervision{
		StreamOutput: r.bool(keyStreamOutput, false) && r.bool(keyWait, true),
		StartTimeout: r.duration(keyStartTimeout, 0),
		RunKey:       r.text(keyRunKey),
		Ports:        r.ports("spark.bobbin.amPorts"),
		Timings:      r.bool("spark.bobbin.timings", false),
	}
	// A client-mode application always ends with its driver.
	if r.bool(keyKillOnExit, false) && r.text("spark.submit.deployMode") != "client" {
		s.KillAfter = max(r.duration("spark.bobbin.killOnExit.grace", 30*time.Second), leastGrace)
	}
	return s
}

func (r *reader) ports(key string) control.Ports {
	return read(r, key, control.Ports{}, "a port or a range such as 7100-7199", control.ParsePorts)
}

func (j *Job) checkSupervision() {
	switch s := j.Supervision(); {
	case j.has(keyRunKey) && s.RunKey == "":
		j.fail("the key is empty; give --key a name, or leave it out")
	case j.client && s.RunKey != "":
		j.fail("--key needs --deploy-mode cluster, since a driver on this machine cannot be attached to")
	case !j.client && !j.Waiting.UntilEnd && (s.KillAfter > 0 || s.StartTimeout > 0):
		j.fail("--kill-on-exit and --start-timeout need a submitter that waits, but %s is false", keyWait)
	}
}

// refuseHandover fails for a job that relies on a promise which Spark's own spark-submit would not keep.
func (j *Job) refuseHandover(reason string) error {
	s := j.Supervision()
	relied := map[string]bool{keyRunKey: s.RunKey != "", keyKillOnExit: s.KillAfter > 0, keyStartTimeout: s.StartTimeout > 0}
	for _, key := range sortedKeys(relied) {
		if relied[key] && (key == keyRunKey || j.text("spark.master") == "yarn") {
			return fmt.Errorf("%s cannot be honoured, because this job needs Spark's own spark-submit: %s; leave the setting out", key, reason)
		}
	}
	return nil
}

// incidentalSettings may differ between two submits of one job. They name local
// paths, whose files count by their content, or say how the job is followed.
var incidentalSettings = []string{
	"spark.bobbin.", "spark.launcher.", "spark.yarn.dist.", "spark.submit.pyFiles", "spark.yarn.tags", "spark.yarn.report.", keyWait,
}

// Identity returns a hash that two submits share if they are of the same job:
// the same class, arguments and settings, and files with the same content. The job must be staged.
func (j *Job) Identity(files map[string]yarn.LocalResource) string {
	identity := struct {
		Class           string
		Args            []string
		Settings, Files map[string]string
	}{j.request.Class, append([]string{}, j.request.Args...), map[string]string{}, map[string]string{}}
	for key, value := range j.settings {
		if !slices.ContainsFunc(incidentalSettings, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			identity.Settings[key] = value
		}
	}
	for _, file := range j.files {
		// The cache names a file by its content. One that is used in place is known by its time.
		staged := files[file.link]
		if identity.Files[file.link] = staged.URL.Path; staged.URL.Path == file.source.url.Path {
			identity.Files[file.link] += fmt.Sprint(" ", staged.Modified.UnixMilli())
		}
	}
	data, _ := json.Marshal(identity) // strings, lists and maps cannot fail
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// StagingDir returns the application's staging folder, if its submitter has named one.
func (c *Container) StagingDir() (dir url.URL, ok bool) {
	text := c.env[envStagingDir]
	if urlPattern.MatchString(text) {
		return parseLocation(text).url, true
	}
	return url.URL{Path: text}, text != ""
}

// UserDirOf undoes StagingDir.
func UserDirOf(stagingDir url.URL) url.URL {
	stagingDir.Path = path.Dir(path.Dir(stagingDir.Path))
	return stagingDir
}
