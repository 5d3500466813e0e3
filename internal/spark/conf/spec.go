// Package conf turns spark-submit's command line, Spark's files and the environment
// into one immutable [Spec], and decides whether Bobbin runs the job at all (route.go).
// settings.go lists the known settings. The package writes nothing, and asks no daemon.
package conf

import (
	"cmp"
	"context"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bobbin/bobbin/internal/application"
	"github.com/bobbin/bobbin/internal/hadoop/site"
)

// Request is a job as its user describes it.
type Request struct {
	// File is the application's jar or script.
	File  string
	Class string
	Args  []string
	// Settings win over those in files.
	Settings Settings
	// PropertiesFile is read in place of spark-defaults.conf, or before it with LoadDefaults.
	PropertiesFile string
	LoadDefaults   bool
	ProxyUser      string
	// StreamOutput is the default of spark.bobbin.streamOutput.
	StreamOutput bool
	// ClusterOnly says that the caller cannot become a driver, so a job in any other deploy mode falls back.
	ClusterOnly bool
}

// Spec is a Spark job with its settings gathered. Nothing changes it once it is made.
type Spec struct {
	// File, Class and Args are as in the Request.
	File, Class string
	Args        []string
	// ClientMode says that the driver runs on this machine.
	ClientMode bool
	// Env has SPARK_HOME, and Release is the Spark that is there.
	Env     Env
	Release Release

	// Site has the job's own spark.hadoop.* on top, and YARN is read from it.
	// A client-mode driver that is yet to start has neither, since it may never ask for YARN.
	Site application.Site
	YARN site.YARN

	// Warnings are for the user.
	Warnings []string

	settings Settings
	origins  map[string]string
	// classPath is the submitter's, for a job that has a Site.
	classPath []string
	// populateGiven and overheadGiven say that keyPopulate and keyOverhead are the job's own, and not derived.
	populateGiven, overheadGiven bool
}

const (
	keyPopulate = "spark.yarn.populateHadoopClasspath"
	keyOverhead = "spark.executor.memoryOverheadFactor"
	// keyEMROverhead is what EMR's builds call keyOverhead. EMR's defaults have it.
	keyEMROverhead = "spark.yarn.executor.memoryOverheadFactor"
)

// KeyedSettings are the settings as run keys hash them. In that format the default of keyPopulate goes by the names of Spark's jars.
func (s Spec) KeyedSettings() Settings {
	settings := maps.Clone(s.settings)
	if !s.overheadGiven {
		delete(settings, keyOverhead)
	}
	if !s.populateGiven {
		delete(settings, keyPopulate)
		if s.Release.Jar("hadoop-client-api-") == "" && s.Release.Jar("hadoop-common-") == "" {
			settings[keyPopulate] = "true"
		}
	}
	return settings
}

// NoResource in place of a jar says that the main class is on Spark's own class path.
const NoResource = "spark-internal"

// Reader returns a reader with its own copy of the settings.
func (s Spec) Reader() *Reader {
	return &Reader{Settings: maps.Clone(s.settings), Env: s.Env, origins: s.origins}
}

// With returns the same job with other settings.
func (s Spec) With(settings Settings) Spec {
	s.settings = settings
	return s
}

// IsPython reports whether the application is a Python file.
func (s Spec) IsPython() bool { return strings.HasSuffix(s.File, ".py") }

// Load gathers the settings of a job that is yet to start, and decides where it goes: to the
// cluster, to a driver on this machine, or with a *FallbackError to Spark's own spark-submit.
// env has been through [Env.WithSparkEnv].
func Load(ctx context.Context, request Request, env Env) (Spec, error) {
	home, err := FindHome(ctx, env)
	if err != nil {
		return Spec{}, err
	}
	r, runsHere, err := route(request, env.with("SPARK_HOME", home))
	if err != nil {
		return Spec{}, err
	}
	if runsHere {
		release, err := InstalledRelease(home)
		return Spec{File: request.File, ClientMode: true, Env: r.Env, Release: release, settings: r.Settings, origins: r.origins}, err
	}
	if request.StreamOutput {
		r.Settings.SetDefault(keyStreamOutput, "true")
	}
	return complete(r, request, false)
}

// FromSettings is Load for a cluster-mode job that Bobbin makes up, and whose settings are final. env has SPARK_HOME.
func FromSettings(request Request, env Env) (Spec, error) {
	return complete(&Reader{Settings: maps.Clone(request.Settings), Env: env}, request, false)
}

// complete makes the Spec of a job for YARN from its gathered settings, in either deploy mode.
func complete(r *Reader, request Request, clientMode bool) (s Spec, err error) {
	s = Spec{File: request.File, Class: request.Class, Args: request.Args, ClientMode: clientMode, Env: r.Env}
	if !clientMode {
		r.checkApplication(request)
	}
	if r.checkKeys(clientMode); r.err != nil {
		return Spec{}, r.err
	}
	if reason := r.reasonInKeys(); reason != "" {
		return Spec{}, r.fallback(reason, clientMode)
	}
	if s.Release, err = InstalledRelease(r.Env["SPARK_HOME"]); err != nil {
		return Spec{}, err
	}
	s.classPath = r.submitterClassPath(clientMode)
	if s.Site, s.YARN, err = r.site(request.ProxyUser, s.classPath, s.Resource("hive-site.xml")); err != nil {
		return Spec{}, err
	}
	if identity := s.Site.Identity; identity.Keytab != "" && identity.ProxyUser != "" {
		r.Fail("a job cannot have both a keytab and a proxy user, who would get that keytab; log in with kinit, and leave out --principal and --keytab")
	}
	_, s.populateGiven = r.Settings[keyPopulate]
	_, s.overheadGiven = r.Settings[keyOverhead]
	s.derive(r.Settings)
	r.readEMROverhead(s.Release)
	if clientMode {
		r.checkClientMode(s.YARN)
	}
	r.checkSupervision(clientMode)
	s.settings, s.origins, s.Warnings = r.Settings, r.origins, r.Warnings
	return s, r.err
}

func (r *Reader) readEMROverhead(release Release) {
	switch {
	case !r.Has(keyEMROverhead):
	case !strings.Contains(release.Version, "-amzn"):
		r.Warn("%s has no effect, since only EMR's builds of Spark read it; use %s", keyEMROverhead, keyOverhead)
	case !r.Has("spark.executor.memoryOverhead") && r.Factor(keyEMROverhead, 0) > 0: // a size leaves any factor unread
		r.Settings.SetDefault(keyOverhead, r.Text(keyEMROverhead))
	}
}

// derive makes the changes that spark-submit makes before a driver sees the settings.
func (s Spec) derive(settings Settings) {
	settings.SetDefault("spark.app.name", cmp.Or(s.Class, path.Base(s.File)))
	if s.IsPython() {
		settings["spark.yarn.isPython"] = "true"
	}
	if s.Release.builtWithoutHadoop() {
		settings.SetDefault(keyPopulate, "true")
	}
	if !s.ClientMode {
		delete(settings, "spark.driver.host") // the driver will be on another machine
	}
	delete(settings, "spark.authenticate.secret") // on YARN a driver makes its own
}

// clientOnlyClasses are the SQL shell and the Thrift server.
var clientOnlyClasses = []string{
	"org.apache.spark.sql.hive.thriftserver.SparkSQLCLIDriver", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2",
}

// checkApplication refuses what cannot run in cluster mode.
func (r *Reader) checkApplication(request Request) {
	switch {
	case request.File == "":
		r.Fail("no application is named: give its jar or Python file")
	case slices.Contains([]string{"spark-shell", "pyspark-shell", "sparkr-shell"}, request.File):
		r.Fail("a shell cannot run in cluster mode; use --deploy-mode client")
	case slices.Contains(clientOnlyClasses, request.Class):
		r.Fail("%s cannot run in cluster mode; use --deploy-mode client", request.Class)
	case slices.ContainsFunc(request.Args, func(arg string) bool { return strings.ContainsRune(arg, 0) }):
		r.Fail("an argument holds a NUL byte, which no program can be given")
	}
}

var commentPattern = regexp.MustCompile(`\s#\s`)

// DefaultsFile returns the path of spark-defaults.conf, which need not exist, or "" if Spark has no conf folder.
func (e Env) DefaultsFile() string {
	if e.ConfDir() == "" {
		return ""
	}
	return filepath.Join(e.ConfDir(), "spark-defaults.conf")
}

// gather merges, from strongest to weakest: the request, its properties file, spark-defaults.conf, variables, JVM options.
func gather(request Request, env Env) (*Reader, error) {
	var files []string
	if defaults := env.DefaultsFile(); IsFile(defaults) && (request.PropertiesFile == "" || request.LoadDefaults) {
		files = append(files, defaults)
	}
	if request.PropertiesFile != "" {
		files = append(files, request.PropertiesFile)
	}
	r := &Reader{Settings: Settings{}, Env: env, origins: map[string]string{}}
	for _, file := range files {
		settings, err := ReadSettings(file)
		if err != nil {
			return nil, err
		}
		for key, value := range settings {
			r.Settings[key], r.origins[key] = value, file
		}
	}
	for key, value := range request.Settings {
		r.Settings[key], r.origins[key] = value, ""
	}

	for _, key := range slices.Sorted(maps.Keys(r.Settings)) {
		if !strings.HasPrefix(key, "spark.") {
			r.Warn("%s%q is left out, since Spark reads only settings that start with \"spark.\"", r.Origin(key), key)
			delete(r.Settings, key)
		} else if r.origins[key] != "" && commentPattern.MatchString(r.Settings[key]) {
			r.Warn("%sthe # and what follows are part of %s; a comment needs a line of its own", r.Origin(key), key)
		}
	}
	for key, variable := range settingVariables {
		r.Settings.SetDefault(key, env[variable])
	}
	for key, value := range env.systemSettings() {
		if _, set := r.Settings[key]; !set {
			r.Settings[key] = value
		}
	}
	return r, nil
}

// systemSettings returns the -Dspark.* options that spark-submit's JVM would get, without the keys that it always overwrites.
func (e Env) systemSettings() Settings {
	settings := Settings{}
	for _, variable := range []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "SPARK_SUBMIT_OPTS", "_JAVA_OPTIONS"} {
		for _, option := range SplitWords(e[variable]) {
			if strings.HasPrefix(option, "-Dspark.") {
				key, value, _ := strings.Cut(strings.TrimPrefix(option, "-D"), "=")
				settings[key] = value
			}
		}
	}
	for _, key := range []string{KeyMaster, KeyDeployMode, "spark.remote", "spark.app.name"} {
		delete(settings, key)
	}
	return settings
}
