package spark

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/bobbin/bobbin/internal/anyjob"
	"github.com/bobbin/bobbin/internal/control"
	"github.com/bobbin/bobbin/yarn"
)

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
func (r *reader) Supervision() anyjob.Supervision {
	s := anyjob.Supervision{
		StreamOutput: r.bool(keyStreamOutput, false) && r.bool(keyWait, true),
		StartTimeout: r.duration(keyStartTimeout, 0),
		RunKey:       r.text(keyRunKey),
		Ports:        r.ports("spark.bobbin.amPorts"),
		Timings:      r.bool("spark.bobbin.timings", false),
	}
	// A client-mode application always ends with its driver.
	if r.bool(keyKillOnExit, false) && r.bool(keyWait, true) && r.text("spark.submit.deployMode") != "client" {
		s.KillAfter = max(r.duration("spark.bobbin.killOnExit.grace", 30*time.Second), leastGrace)
	}
	return s
}

func (r *reader) ports(key string) control.Ports {
	return read(r, key, control.Ports{}, "a port or a range such as 7100-7199", control.ParsePorts)
}

func (j *Job) checkSupervision() {
	switch runKey := j.Supervision().RunKey; {
	case j.has(keyRunKey) && runKey == "":
		j.fail("the key is empty; give --key a name, or leave it out")
	case j.client && runKey != "":
		j.fail("%w", errKeyInClientMode)
	}
	if j.client || j.waiting.UntilEnd {
		return
	}
	for _, key := range j.watchKeys() {
		if j.origins[key] != "" { // a site's default must not shut out schedulers that never wait
			j.warn("%s%s does not apply, since %s is false", j.origin(key), key, keyWait)
		} else {
			j.fail("--kill-on-exit and --start-timeout need a submitter that waits, but %s is false", keyWait)
		}
	}
}

var errKeyInClientMode = errors.New("--key needs --deploy-mode cluster, since a driver on this machine cannot be attached to")

// CheckForClientMode refuses, before any of the user's code runs, what a driver on this machine cannot be given.
func (r Request) CheckForClientMode() error {
	if _, keyed := r.Settings[keyRunKey]; keyed {
		return errKeyInClientMode
	}
	return nil
}

// watchKeys returns the settings by which the job asks its submitter to watch over it.
func (j *Job) watchKeys() []string {
	var keys []string
	if j.bool(keyKillOnExit, false) && !j.client {
		keys = append(keys, keyKillOnExit)
	}
	if j.duration(keyStartTimeout, 0) > 0 {
		keys = append(keys, keyStartTimeout)
	}
	return keys
}

// refuseHandover fails for a job that relies on a promise which Spark's own spark-submit would not keep.
func (j *Job) refuseHandover(reason string) error {
	var relied []string
	if j.text(keyRunKey) != "" {
		relied = []string{keyRunKey}
	} else if j.text("spark.master") == "yarn" && j.bool("spark.bobbin.enabled", true) {
		// What a file sets for every job is for those that Bobbin runs.
		relied = slices.DeleteFunc(j.watchKeys(), func(key string) bool { return j.origins[key] != "" })
	}
	if len(relied) == 0 {
		return nil
	}
	return fmt.Errorf("%s cannot be honoured, because this job needs Spark's own spark-submit: %s; leave the setting out", relied[0], reason)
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
	// A file that is on every node is not staged, and is known only by its name.
	named := map[string][]string{"application": {j.request.File}}
	for _, key := range []string{"spark.yarn.dist.files", "spark.yarn.dist.archives", "spark.yarn.dist.jars", "spark.yarn.dist.pyFiles"} {
		named[key] = j.list(key)
	}
	for role, names := range named {
		if names = slices.DeleteFunc(names, func(name string) bool { return !parseLocation(name).onEveryNode() }); len(names) > 0 {
			identity.Settings[role] = strings.Join(names, ",")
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
